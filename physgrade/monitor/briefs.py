"""Runs in brief, for the history and the strip of recent days."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from itertools import takewhile

from physgrade.store import history
from physgrade.store.output import OutputFolder
from physgrade.store.records import CellState, RunRecord, now

DAYS_SHOWN = 14


@dataclass(frozen=True)
class Brief:
    run: RunRecord  # without its cells
    counts: Counter[CellState]
    counts_text: str

    @property
    def kind(self) -> str:
        """The outcome, with a completed run told apart by whether it found anything to do."""
        if self.run.outcome != "completed":
            return self.run.outcome
        return "scored" if self.counts["scored"] else "unchanged"

    @property
    def day(self) -> date:
        return self.run.started.astimezone().date()


@dataclass(frozen=True)
class Day:
    date: date
    kind: str  # a run's kind; "idle" if nothing ran; "unknown" before the oldest record, and today until a run
    run: Brief | None = None


def brief_of(run: RunRecord) -> Brief:
    return Brief(run.model_copy(update={"cells": []}), run.counts, run.counts_text)


def briefs(out: OutputFolder, run_ids: Iterable[int]) -> Iterator[Brief]:
    for run_id in run_ids:
        try:
            stat = history.record_path(out, run_id).stat()
        except OSError:  # pruned meanwhile
            continue
        brief = _cached(out, run_id, stat.st_ino, stat.st_mtime_ns)
        # Whether an unfinished run is still alive can change while its file does not.
        if brief and not brief.run.finished:
            brief = _read(out, run_id)
        if brief:
            yield brief


def recent_days(out: OutputFolder) -> list[Day]:
    """Oldest first. A day goes by its last run, except that one with nothing to do does not hide one that scored."""
    today, run_ids = now().astimezone().date(), history.run_ids(out)
    dates = [today - timedelta(days) for days in reversed(range(DAYS_SHOWN))]
    by_day: dict[date, Brief] = {}
    for brief in takewhile(lambda brief: brief.day >= dates[0], briefs(out, run_ids)):
        if brief.day not in by_day or by_day[brief.day].kind == "unchanged" != brief.kind:
            by_day[brief.day] = brief
    oldest = next((brief.day for brief in briefs(out, reversed(run_ids))), today)
    return [
        Day(day, by_day[day].kind, by_day[day])
        if day in by_day
        else Day(day, "idle" if oldest < day < today else "unknown")
        for day in dates
    ]


def _read(out: OutputFolder, run_id: int) -> Brief | None:
    run = history.read_run(out, run_id)
    return brief_of(run) if run else None


@lru_cache(4 * history.KEPT_RUNS)
def _cached(out: OutputFolder, run_id: int, *_version: int) -> Brief | None:
    return _read(out, run_id)
