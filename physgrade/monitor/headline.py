"""The overview's answer to "did last night work?"."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

from physgrade.monitor.rendering import ago, clock, setback
from physgrade.store.records import RunRecord, now
from physgrade.store.status import Status
from physgrade.wording import counted, duration

# Where no schedule says when a run was due, a day and a little slack stands in for it.
_A_NIGHT = timedelta(hours=26)


@dataclass(frozen=True)
class Headline:
    kind: str  # as a run's or a day's kind, or "stale"
    title: str
    detail: str


def headline_of(status: Status, tables_are_readable: bool) -> Headline:
    run = status.run
    if run.outcome == "running":
        return Headline("running", f"Run {run.id} is in progress", f"It started {ago(run.started)}.")
    last = _last_run(run)
    if status.missed_run:
        return Headline("idle", "Nothing ran when a run was due", f"It was due at {clock(status.missed_run)}. {last}")
    if trouble := _trouble(status):
        return Headline("failed", trouble, last)
    if not tables_are_readable:
        return Headline("failed", "The stored tables cannot be read", last)
    if not (status.service and status.service.is_running) and now() - run.started > _A_NIGHT:
        return Headline("idle", f"Nothing has run for {duration(now() - run.started)}", last)
    if waiting := Counter(map(setback, status.needing_attention)):
        parts = [f"{counted(n, 'cell')} {'is' if n == 1 else 'are'} {word}" for word, n in waiting.items()]
        return Headline("stale", ", and ".join(parts), last)
    if run.counts["scored"]:
        return Headline("scored", "Every cell is up to date", last)
    return Headline("unchanged", "The last run found nothing changed", f"{last} Every cell is up to date.")


def _trouble(status: Status) -> str | None:
    """Failed cells count whichever run they failed in, so that a good run on other cells does not hide them."""
    run = status.run
    if run.outcome == "interrupted":
        return f"Run {run.id} was interrupted"
    if run.error:
        return f"Run {run.id} failed"
    if n_failed := sum(cell.state == "failed" for cell in status.cells):
        return f"{n_failed} of {counted(len(status.cells), 'cell')} failed"
    if run.push and run.push.error:
        return "The push failed"
    return "The thresholds file is invalid" if status.thresholds_error else None


def _last_run(run: RunRecord) -> str:
    if run.outcome == "interrupted":
        return f"Run {run.id}, {ago(run.started)}, stopped before its end."
    return f"Run {run.id}, {ago(run.started)}: {run.error or f'{run.counts_text}.'}"
