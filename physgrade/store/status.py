"""How an output folder stands right now: its newest record, held against the thresholds file, the target and the clock.

Whether a cell's scores are current, and why not, is decided and worded here for every command and page.
"""

import re
import shlex
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal, Self

from physgrade.errors import SetupError
from physgrade.scoring.names import matches
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.store import history
from physgrade.store.output import OutputFolder, scored_path
from physgrade.store.publications import Publication, publications
from physgrade.store.records import CellRecord, Change, RunRecord, now
from physgrade.store.service import ServiceRecord
from physgrade.store.settings import Settings, load_thresholds
from physgrade.versions import RULES_VERSION

Setback = Literal["failed", "missing", "stale", "scoring"]

_TIME_TO_START = timedelta(minutes=15)
# A run's warnings about these go out of date. Whether they still hold is worked out afresh.
_PASSING_WARNING = re.compile(r"The last valid thresholds were used|The push of run|.* not published\. To publish")


def setback(cell: CellRecord) -> Setback | None:
    """The word for a cell of a `Status` that is not simply up to date."""
    if cell.pending:
        return "scoring"
    return cell.state if cell.state in ("failed", "missing") else "stale" if cell.stale else None


def why_stale(cell: CellRecord) -> str | None:
    """A clause that says why the cell's stored scores are out of date; None if they are current."""
    if not cell.stale:
        return None
    causes = {"failed": "it failed when it was last scored", "missing": "it is no longer in the source"}
    cause = causes.get(cell.state) or str(cell.change or "it needs scoring again")
    return f"{cause}, and it is being scored again" if cell.pending else cause


def explanation(cell: CellRecord) -> str:
    """The cause of a cell's setback in full, as it follows a colon."""
    return cell.error if cell.error and not cell.pending else f"{why_stale(cell) or 'it is being scored'}."


@dataclass(frozen=True)
class Status:
    run: RunRecord  # the newest that scored or tried to, which may be in progress
    cells: list[CellRecord]  # also stale where the thresholds were edited since, and pending only while a run is alive
    thresholds_error: str | None = None
    service: ServiceRecord | None = None
    publication: Publication | None = None  # of the target that was asked for last

    @classmethod
    def of(cls, out: OutputFolder) -> Self:
        return cls._after(history.latest_run(out), out)

    @classmethod
    def if_any(cls, out: OutputFolder) -> Self | None:
        """None before the first run."""
        return cls._after(run, out) if (run := next(history.runs(out), None)) else None

    @classmethod
    def _after(cls, run: RunRecord, out: OutputFolder) -> Self:
        run = _before_forgetting(run, out)
        settings, service, thresholds, error = Settings.remembered(out), ServiceRecord.read(out), None, None
        try:
            thresholds = load_thresholds(settings.thresholds if settings else run.thresholds_file)
            if service and service.is_running:
                load_thresholds(service.thresholds)  # A run by hand may have named another file.
        except SetupError as invalid:
            error = str(invalid)
        cells = _marked_pending([_held_against(cell, thresholds, out) for cell in run.cells], run)
        return cls(run, cells, error, service, next(iter(publications(out)), None))

    def cell(self, name: str) -> CellRecord | None:
        return next((cell for cell in self.cells if cell.cell == name), None)

    def cells_that_are(self, *words: Setback | None) -> list[CellRecord]:
        """In the order of the words. None stands for up to date."""
        return [cell for word in words for cell in self.cells if setback(cell) == word]

    @cached_property
    def unpublished(self) -> list[str]:
        """The cells with current scores that the target is not known to hold."""
        return self.publication.unpublished(self.cells) if self.publication else []

    @property
    def n_never_scored(self) -> int:
        """Cells in the source that every run so far has left out."""
        return max(0, self.run.n_listed - sum(cell.state != "missing" for cell in self.cells))

    @property
    def missed_run(self) -> datetime | None:
        """A scheduled time at which nothing ran, with no run since."""
        times = (self.service.next_run, self.service.last_due) if self.service else ()
        return next((due for due in times if due and self.run.started < due < now() - _TIME_TO_START), None)

    @property
    def warnings(self) -> list[str]:
        """Those of the last run that still hold."""
        return [warning for warning in self.run.warnings if not _PASSING_WARNING.match(warning)]

    @property
    def push_flags(self) -> list[str]:
        """What a command needs to repeat the last run's push, or an earlier one that is still owed."""
        was_pushing = self.run.destination or self.run.push or self.run.failed_push
        return shlex.split(self.publication.destination.flags) if self.publication and was_pushing else []

    @property
    def forget_flags(self) -> list[str]:
        """What `physgrade forget` needs to drop a cell from the target too, if a push has ever reached it."""
        return ["--push"] if self.publication and self.publication.revision else []

    @property
    def notes(self) -> list[str]:
        """What a reader should know before trusting the folder's scores as a whole."""
        run, notes = self.run, []
        if run.outcome in ("running", "interrupted") or run.error:
            notes.append(f"{run_title(run)}. These are the last scores that were completed.")
        if self.thresholds_error:
            notes.append("The thresholds file is invalid, so these scores may be stale. `physgrade status` says more.")
        return notes


def run_title(run: RunRecord) -> str:
    outcome = {"running": "is in progress", "interrupted": "was interrupted"}.get(run.outcome, run.outcome)
    return f"Run {run.id} {outcome}"


def _before_forgetting(newest: RunRecord, out: OutputFolder) -> RunRecord:
    """Forgetting mends no failed or missed run. So the run before it still counts, without the cells that went."""
    if newest.trigger != history.FORGETTING:
        return newest
    run = next((run for run in history.runs(out) if run.id < newest.id and run.trigger != history.FORGETTING), newest)
    kept = {cell.cell for cell in newest.cells}
    cells = [cell for cell in run.cells if cell.cell in kept]
    return run.model_copy(update={"cells": cells, "catalog": newest.catalog, "regressions": newest.regressions})


def _held_against(cell: CellRecord, thresholds: ThresholdsFile | None, out: OutputFolder) -> CellRecord:
    if cell.stale or not cell.scores:
        return cell
    if cell.scores.signature.rules != RULES_VERSION:
        change = Change.RULES
    elif thresholds and cell.scores.signature.thresholds != thresholds.for_cell(cell.cell).hash:
        change = Change.THRESHOLDS
    elif not (out.root / scored_path(cell.cell)).exists():
        change = Change.OUTPUTS
    else:
        return cell
    return cell.model_copy(update={"stale": True, "change": change})


def _marked_pending(cells: list[CellRecord], run: RunRecord) -> list[CellRecord]:
    """Until a run has made its plan, this is a forecast from the cells that it selects. A dead run scores nothing."""
    has_planned = any(cell.pending or cell.selected for cell in cells)
    to_be_scored = ("stale", "failed") if run.trigger == "retry" else ("stale",)

    def is_pending(cell: CellRecord) -> bool:
        if run.outcome != "running":
            return False
        is_selected = not run.selection or matches(cell.cell, run.selection)
        return cell.pending if has_planned else setback(cell) in to_be_scored and is_selected

    return [
        cell.model_copy(update={"pending": not cell.pending}) if is_pending(cell) != cell.pending else cell
        for cell in cells
    ]
