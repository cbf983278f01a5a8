"""How an output folder stands right now: its newest record, held against the thresholds file and the clock."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from physgrade.errors import SetupError
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.store import history
from physgrade.store.output import OutputFolder, scored_path
from physgrade.store.records import CellRecord, Change, RunRecord, now
from physgrade.store.service import ServiceRecord
from physgrade.store.settings import Settings, load_thresholds
from physgrade.versions import RULES_VERSION

_TIME_TO_START = timedelta(minutes=15)


@dataclass(frozen=True)
class Status:
    run: RunRecord  # the newest, which may be in progress
    cells: list[CellRecord]  # also stale where the thresholds were edited since
    thresholds_error: str | None
    service: ServiceRecord | None

    @classmethod
    def of(cls, out: OutputFolder) -> Self:
        run, settings = history.latest_run(out), Settings.remembered(out)
        service, thresholds, error = ServiceRecord.read(out), None, None
        try:
            thresholds = load_thresholds(settings.thresholds if settings else run.thresholds_file)
            if service and service.is_running:
                load_thresholds(service.thresholds)  # a run by hand may have named another file
        except SetupError as invalid:
            error = str(invalid)
        return cls(run, [_held_against(cell, thresholds, out) for cell in run.cells], error, service)

    @classmethod
    def if_any(cls, out: OutputFolder) -> Self | None:
        """None before the first run."""
        return cls.of(out) if next(history.runs(out), None) else None

    def cell(self, name: str) -> CellRecord | None:
        return next((cell for cell in self.cells if cell.cell == name), None)

    @property
    def missed_run(self) -> datetime | None:
        """A scheduled time at which nothing ran, with no run since."""
        times = (self.service.next_run, self.service.last_due) if self.service else ()
        return next((due for due in times if due and self.run.started < due < now() - _TIME_TO_START), None)

    @property
    def needing_attention(self) -> list[CellRecord]:
        """Failed cells, then missing ones, then those that are only stale."""
        order = {"failed": 0, "missing": 1}
        cells = [cell for cell in self.cells if cell.stale or cell.state in order]
        return sorted(cells, key=lambda cell: order.get(cell.state, 2))


def _held_against(cell: CellRecord, thresholds: ThresholdsFile | None, out: OutputFolder) -> CellRecord:
    if cell.stale or not cell.scores:
        return cell
    if cell.scores.signature.rules != RULES_VERSION:
        return cell.model_copy(update={"stale": True, "change": Change.RULES})
    if thresholds and cell.scores.signature.thresholds != thresholds.for_cell(cell.cell).hash:
        return cell.model_copy(update={"stale": True, "change": Change.THRESHOLDS})
    if not (out.root / scored_path(cell.cell)).exists():
        return cell.model_copy(update={"stale": True, "change": Change.OUTPUTS})
    return cell
