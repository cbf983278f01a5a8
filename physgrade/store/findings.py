"""What there is to say of a folder's present state, most pressing first. `status` and the overview show these."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any, Literal

from physgrade.store.records import now
from physgrade.store.status import Status, run_title, why_stale
from physgrade.wording import ago, clock, counted, duration

Kind = Literal["running", "idle", "failed", "worse", "stale", "scored"]

# Where no schedule says when a run was due, a day and a little slack stands in for it.
_A_NIGHT = timedelta(hours=26)


@dataclass(frozen=True)
class Finding:
    code: str  # stays the same when the wording changes
    kind: Kind
    title: str
    detail: str = ""
    remedy: Literal["run", "push"] | None = None  # a run, or a run that pushes to the folder's target


ALL_IS_WELL = Finding("up-to-date", "scored", "Every cell is up to date")


def findings_of(status: Status) -> list[Finding]:
    """Never empty."""
    found = [*_of_the_run(status), *_of_failures(status), *_of_the_target(status), *_of_the_scores(status)]
    return found or [ALL_IS_WELL]


def status_as_json(status: Status) -> dict[str, Any]:
    """The findings, with the facts behind them."""
    publication, unpublished = status.publication, set(status.unpublished)
    run = status.run.model_dump(mode="json", exclude={"cells", "catalog"})
    return {
        "format_version": run.pop("format_version"),
        "findings": [asdict(finding) for finding in findings_of(status)],
        "run": run,
        "publication": publication
        and publication.model_dump(mode="json", include={"destination", "revision", "url", "pushed_at"}),
        "thresholds_error": status.thresholds_error,
        "service": status.service and status.service.model_dump(mode="json", exclude={"format_version"}),
        "missed_run": status.missed_run,
        "cells": [
            cell.model_dump(mode="json", exclude={"scores"})
            | {
                "unpublished": cell.cell in unpublished,
                "scored_at": cell.scores and cell.scores.scored_at,
                "signature": cell.scores and dict(cell.scores.signature),
            }
            for cell in status.cells
        ],
    }


def _of_the_run(status: Status) -> Iterator[Finding]:
    run = status.run
    if run.outcome == "running":
        doing = f", and is {run.doing}" if run.doing else ""
        yield Finding("running", "running", run_title(run), f"It started {ago(run.started)}{doing}.")
    if status.missed_run:
        due = f"It was due at {clock(status.missed_run)}."
        yield Finding("missed-run", "idle", "Nothing ran when a run was due", due, "run")
    if run.outcome == "interrupted":
        yield Finding("run-interrupted", "failed", run_title(run), "It stopped before its end.", "run")
    elif run.error:
        yield Finding("run-failed", "failed", run_title(run), run.error, "run")


def _of_failures(status: Status) -> Iterator[Finding]:
    """Failed cells count whichever run they failed in, so that a good run on other cells does not hide them."""
    if failed := status.cells_that_are("failed"):
        yield Finding("cells-failed", "failed", f"{len(failed):,} of {counted(len(status.cells), 'cell')} failed")
    if status.thresholds_error:
        yield Finding("thresholds-invalid", "failed", "The thresholds file is invalid", status.thresholds_error)


def _of_the_target(status: Status) -> Iterator[Finding]:
    run, publication = status.run, status.publication
    if run.outcome == "running" and run.destination:
        return
    left_out = publication.left_out if publication else {}
    held_back = {cell: left_out[cell] for cell in status.unpublished if cell in left_out}
    cause = f"The push of run {run.id} failed. {run.push_error}" if run.push_error else ""
    if publication and (n_owed := len(status.unpublished) - len(held_back)):
        if not cause and run.failed_push and not run.push:
            cause = f"Run {run.failed_push} did not get to publish."
        detail = f"{publication.destination.name} lacks the current scores. {cause}".strip()
        yield Finding("unpublished", "failed" if cause else "stale", f"{_are(n_owed)} not published", detail, "push")
    elif cause:
        yield Finding("push-failed", "failed", "The push failed", cause, "push")
    if held_back:
        cell, why = next(iter(held_back.items()))
        detail = f"The push left {'it' if len(held_back) == 1 else 'them'} out. {cell}: {why}"
        yield Finding("held-back", "stale", f"{_are(len(held_back))} not published", detail)


def _of_the_scores(status: Status) -> Iterator[Finding]:
    run, is_served = status.run, status.service and status.service.is_running
    if run.regressions:
        yield Finding("regression", "worse", f"{counted(len(run.regressions), 'cell')} got worse")
    if stale := status.cells_that_are("stale"):
        causes = Counter(map(why_stale, stale))
        each = [f"{cause} ({n:,})" if len(causes) > 1 else f"{cause}" for cause, n in causes.items()]
        yield Finding("stale", "stale", f"{_are(len(stale))} stale", f"The cause: {'; '.join(each)}.", "run")
    if missing := status.cells_that_are("missing"):
        yield Finding("missing", "stale", f"{_are(len(missing))} missing")
    if run.outcome == "running":
        return
    if status.n_never_scored:
        detail = "The source has cells that no run has scored."
        yield Finding("never-scored", "stale", f"{_are(status.n_never_scored)} not scored yet", detail, "run")
    if not (is_served or status.missed_run) and now() - run.started > _A_NIGHT:
        detail = "The source may have changed since."
        yield Finding("no-recent-run", "idle", f"Nothing has run for {duration(now() - run.started)}", detail, "run")


def _are(n_cells: int) -> str:
    return f"{counted(n_cells, 'cell')} {'is' if n_cells == 1 else 'are'}"
