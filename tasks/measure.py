"""The Prefect task that measures a cell, and the run that such tasks share."""

import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from prefect import task
from prefect.cache_policies import NO_CACHE
from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from physgrade.errors import InputError, PhysgradeError, cause_of
from physgrade.kinematics.measured_cell import CellFolder, Receipt
from physgrade.kinematics.pose_cells import find_pose_cells
from physgrade.kinematics.robot import load_robot
from physgrade.kinematics.work import blank_receipt, stage_cell
from physgrade.store.output import OutputFolder
from physgrade.tasks.fan_out import Observer
from physgrade.workers import Workers, open_workers


class MeasureRequest(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    poses: Path
    robot: Path
    out: Path
    force: bool = False
    workers: int | None = None
    observer: SkipJsonSchema[Observer] = Field(default_factory=Observer, exclude=True, repr=False)


@dataclass(frozen=True)
class Outcome:
    cell: str
    state: Literal["measured", "reused", "failed"]
    receipt: Receipt | None  # None if nothing was written
    error: str | None = None


class Measuring:
    """One run on one output folder. Within `opened`: `measure_cell` for each cell of `to_measure`."""

    _workers: Workers

    def __init__(self, request: MeasureRequest) -> None:
        self._request, self._out = request, OutputFolder(request.out)
        self._robot, self._cells = load_robot(request.robot), find_pose_cells(request.poses)
        self._outcomes: dict[str, Outcome] = {}
        self.to_measure: dict[str, Receipt] = {}

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Takes the folder's lock, finds what changed, and has workers ready for it."""
        self._out.acquire(self._request.observer.waiting)
        try:
            self._plan()
            with closing(open_workers(len(self.to_measure), self._request.workers)) as self._workers:
                yield
        finally:
            self._out.release()

    @property
    def outcomes(self) -> list[Outcome]:
        return [self._outcomes.get(cell) or Outcome(cell, "failed", None, "its task was lost.") for cell in self._cells]

    def measure_cell(self, cell: str) -> None:
        staged = self._out.scratch / uuid.uuid4().hex
        try:
            with self._out.writing():
                job = self._workers.submit(stage_cell, self._cells[cell], self._robot, self.to_measure[cell], staged)
                CellFolder(self._out.root / cell).land(staged, receipt := job.result())
        except Exception as error:
            cause = str(error) if isinstance(error, PhysgradeError) else cause_of(error)
            self._outcomes[cell] = Outcome(cell, "failed", None, cause)
            raise
        finally:
            self._request.observer.done(cell)
        self._conclude(cell, "measured", receipt)
        if receipt.error:
            raise InputError(receipt.error)

    def _plan(self) -> None:
        for cell, files in self._cells.items():
            folder, wanted = CellFolder(self._out.root / cell), blank_receipt(files, self._robot)
            found = folder.receipt()
            if found and found.signature == wanted.signature and not self._request.force and folder.holds(found):
                self._conclude(cell, "reused", found)
            else:
                self.to_measure[cell] = wanted
        if self.to_measure:
            self._request.observer.planned(len(self.to_measure))

    def _conclude(self, cell: str, state: Literal["measured", "reused"], receipt: Receipt) -> None:
        self._outcomes[cell] = Outcome(cell, "failed" if receipt.error else state, receipt, receipt.error)


@task(task_run_name="{cell}", cache_policy=NO_CACHE, persist_result=False)
def measure_cell(run: Measuring, cell: str) -> None:
    run.measure_cell(cell)


def counts_text(outcomes: list[Outcome]) -> str:
    states = [outcome.state for outcome in outcomes]
    return (
        f"Cells: {states.count('measured')} measured, {states.count('reused')} reused, {states.count('failed')} failed"
    )
