"""The tasks that turn poses into raw files."""

import uuid
from collections.abc import Mapping
from pathlib import Path

from physgrade.errors import InputError, PhysgradeError, cause_of
from physgrade.kinematics.measured_cell import CellFolder, Outcome, Receipt
from physgrade.kinematics.notes import with_notes
from physgrade.kinematics.pose_cells import find_pose_cells
from physgrade.kinematics.pose_files import PoseFile
from physgrade.kinematics.robot import Robot, load_robot
from physgrade.kinematics.work import blank_receipt, stage_cell
from physgrade.progress import Stage, Step, announce
from physgrade.store.output import OutputFolder
from physgrade.tasks.common import log, step
from physgrade.tasks.request import MeasureRequest
from physgrade.values import Value
from physgrade.wording import counted
from physgrade.workers import Workers

__all__ = ["MeasureRequest", "measure_cell", "plan_measuring", "write_measured"]


class MeasureJob(Value, frozen=True):
    cell: str
    files: list[PoseFile]
    robot: Robot
    receipt: Receipt  # signed, but still blank
    out: OutputFolder


class MeasurePlan(Value, frozen=True):
    out: OutputFolder
    reused: list[Outcome]
    jobs: list[MeasureJob]


class MeasuredCell(Value, frozen=True):
    receipt: Receipt
    staged: Path  # It mirrors the output folder.
    replaced: list[str]  # our earlier files, by their paths in the output folder


class NoGoodClipError(InputError):
    """The cell's task fails, but its files are still written, since their records say why each clip failed."""

    def __init__(self, measured: MeasuredCell) -> None:
        super().__init__(measured.receipt.error)
        self.measured = measured


@step("plan")
def plan_measuring(request: MeasureRequest) -> MeasurePlan:
    robot, plan = load_robot(request.robot), MeasurePlan(OutputFolder(request.out), [], [])
    for cell, files in find_pose_cells(request.poses, request.gt).items():
        folder, wanted = CellFolder(plan.out.root / cell), blank_receipt(files, robot)
        found = folder.receipt()
        if found and found.signature == wanted.signature and not request.force and folder.holds(found):
            plan.reused.append(Outcome.of(cell, "reused", found))
        else:
            plan.jobs.append(MeasureJob(cell, files, robot, wanted, plan.out))
    announce(Stage(f"measuring {counted(len(plan.jobs), 'cell')}", len(plan.jobs)))
    return plan


@step("{job.cell}")
def measure_cell(job: MeasureJob, workers: Workers) -> MeasuredCell:
    staged = job.out.scratch / uuid.uuid4().hex
    try:
        with job.out.writing():
            receipt = workers.run(stage_cell, job.files, job.robot, job.receipt, staged / job.cell)
            replaced = CellFolder(job.out.root / job.cell).replaceable(receipt)
            CellFolder(staged / job.cell).write(receipt)
    finally:
        announce(Step())
    measured = MeasuredCell(receipt, staged, [f"{job.cell}/{path}" for path in replaced])
    if receipt.error:
        raise NoGoodClipError(measured)
    log(f"{job.cell}: measured {counted(sum(receipt.n_clips.values()), 'clip')}.")
    return measured


@step("write")
def write_measured(plan: MeasurePlan, cells: Mapping[str, MeasuredCell | Exception]) -> list[Outcome]:
    outcomes = list(plan.reused)
    for cell, result in cells.items():
        measured = result.measured if isinstance(result, NoGoodClipError) else result
        if isinstance(measured, MeasuredCell):
            with plan.out.writing():
                plan.out.put_in_place(measured.staged, remove=measured.replaced)
            outcomes.append(Outcome.of(cell, "measured", measured.receipt))
        else:
            cause = str(measured) if isinstance(measured, PhysgradeError) else cause_of(measured)
            outcomes.append(Outcome(cell, "failed", None, cause))
    return with_notes(sorted(outcomes, key=lambda outcome: outcome.cell))
