"""Runs in brief, for the history and the strip of recent days."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import lru_cache
from itertools import takewhile
from typing import get_args

from physgrade.store import history
from physgrade.store.findings import findings_of
from physgrade.store.output import OutputFolder
from physgrade.store.records import CellState, RunRecord, now
from physgrade.store.status import Status
from physgrade.wording import counted

DAYS_SHOWN = 14


@dataclass(frozen=True)
class Brief:
    run: RunRecord  # without its cells
    counts: Counter[CellState]
    left_as: str  # the kind of the most pressing finding at its end, whichever run was the cause
    set_back: frozenset[str]  # the cells that were failed or missing at its end
    n_cells: int
    n_recovered: int = 0  # cells that the run before had left failed or missing
    n_forgotten: int = 0

    @property
    def kind(self) -> str:
        """The outcome, with a completed run told apart by what it did."""
        if self.run.outcome != "completed":
            return self.run.outcome
        has_pushed = self.run.push and self.run.push.n_files
        deeds = {"scored": self.counts["scored"], "forgot": self.n_forgotten, "recovered": self.n_recovered}
        return next((kind for kind, count in deeds.items() if count), "published" if has_pushed else "unchanged")

    @property
    def deeds(self) -> str:
        """What the run did, and the cause if it or its push failed."""
        run = self.run
        if run.outcome == "running":
            return f"It is {run.doing or 'starting'}."
        counts = [(state, self.counts[state]) for state in get_args(CellState)]
        counts += [("recovered", self.n_recovered), ("forgotten", self.n_forgotten)]
        done = ", ".join(f"{count:,} {word}" for word, count in counts if count)
        sentences = [
            done and f"Cells: {done}.",
            run.push and run.push.n_files and not run.push_error and f"Pushed {counted(run.push.n_files, 'file')}.",
            run.push_error and f"The push failed. {run.push_error}",
            run.outcome == "interrupted" and "It stopped before its end.",
            run.error,
        ]
        return " ".join(sentence for sentence in sentences if isinstance(sentence, str) and sentence)

    @property
    def day(self) -> date:
        return self.run.started.astimezone().date()


@dataclass(frozen=True)
class Day:
    date: date
    kind: str  # a finding's kind, or "unchanged"; "idle" if nothing ran; "unknown" before the oldest record
    run: Brief | None = None


def briefs(out: OutputFolder, run_ids: Iterable[int]) -> Iterator[Brief]:
    for run_id in run_ids:
        if brief := _alone(out, run_id):
            before = _alone(out, run_id - 1)
            n_forgotten = max(0, before.n_cells - brief.n_cells) if before else 0
            n_recovered = len(before.set_back - brief.set_back) - n_forgotten if before else 0
            yield replace(brief, n_recovered=max(0, n_recovered), n_forgotten=n_forgotten)


def recent_days(out: OutputFolder, present_kind: str) -> list[Day]:
    """Oldest first. A day shows the state at its end, and today the state now."""
    today, run_ids = now().astimezone().date(), history.run_ids(out)
    dates = [today - timedelta(days) for days in reversed(range(DAYS_SHOWN))]
    recent = list(takewhile(lambda brief: brief.day >= dates[0], briefs(out, run_ids)))
    oldest = next((brief.day for brief in briefs(out, reversed(run_ids))), today)

    def tile(day: date) -> Day:
        if not (runs := [brief for brief in recent if brief.day == day]):
            return Day(day, "idle" if oldest < day < today else "unknown")
        kind = present_kind if day == today else runs[0].left_as
        was_quiet = kind == "scored" and all(brief.kind == "unchanged" for brief in runs)
        return Day(day, "unchanged" if was_quiet else kind, runs[0])

    return [tile(day) for day in dates]


def _alone(out: OutputFolder, run_id: int) -> Brief | None:
    """Without what the run before it tells."""
    try:
        stat = history.record_path(out, run_id).stat()
    except OSError:  # It has been pruned.
        return None
    brief = _cached(out, run_id, stat.st_ino, stat.st_mtime_ns)
    # Whether the newest run is still alive can change while its file does not.
    return _read(out, run_id) if brief and brief.run.outcome == "running" else brief


def _read(out: OutputFolder, run_id: int) -> Brief | None:
    if (run := history.read_run(out, run_id)) is None:
        return None
    # How long ago the run was says nothing of how it left the folder.
    kinds = [finding.kind for finding in findings_of(Status(run, run.cells)) if finding.kind != "idle"]
    # What the target held on that day is not kept, but the record knows whether a push was still owed.
    left_as = "failed" if run.failed_push and not run.push else next(iter(kinds), "scored")
    set_back = frozenset(cell.cell for cell in run.cells if cell.state in ("failed", "missing"))
    return Brief(run.model_copy(update={"cells": []}), run.counts, left_as, set_back, len(run.cells))


@lru_cache(4 * history.KEPT_RUNS)
def _cached(out: OutputFolder, run_id: int, *_version: int) -> Brief | None:
    return _read(out, run_id)
