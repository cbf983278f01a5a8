"""`physgrade measure`"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from physgrade.cli.flags import Count, Verbose
from physgrade.cli.terminal import note, say
from physgrade.errors import SetupError, require_extra
from physgrade.wording import counted

if TYPE_CHECKING:
    from physgrade.kinematics.measured_cell import Outcome

_MOST_FAILED_CLIPS = 3  # shown for each cell


def measure(
    poses: Annotated[Path, Parameter(help="A folder with a .npz in place of each video, or a LeRobot dataset.")],
    /,
    *,
    robot: Annotated[Path | None, Parameter(help="Required: the robot's URDF, or a robot file (TOML).")] = None,
    out: Annotated[Path, Parameter(help="Where the cells go. Give this folder to `physgrade score`.")] = Path("raw"),
    gt: Annotated[Path | None, Parameter(help="The real footage's poses, if they are kept apart.")] = None,
    force: Annotated[bool, Parameter(help="Measure cells that have not changed, too.")] = False,
    workers: Annotated[Count, Parameter(help="How many processes measure. By default one a core, up to 8.")] = None,
    verbose: Verbose = False,
) -> int:
    """Turn robot poses into cells that can be scored: 31 metrics for each clip, and their traces.

    Exits with 0 if all is done, 1 if a cell failed and the rest is done, and 2 if nothing could start.
    """
    if robot is None:
        raise SetupError(
            "measure needs the robot's URDF, for the lengths of its links and the limits of its joints. Poses and "
            "LeRobot datasets do not hold one.\nAdd --robot FILE.urdf (no meshes are needed), or --robot FILE.toml for "
            "a robot file, which also states the logs' columns and units (see docs/measure.md)."
        )
    require_extra("pinocchio", "measure")
    from physgrade.cli.progress import ProgressBar
    from physgrade.kinematics.pose_cells import find_pose_cells
    from physgrade.service.supervisor import flow_process
    from physgrade.tasks.request import MeasureRequest

    poses, robot, out = poses.expanduser(), robot.expanduser(), out.expanduser()
    gt = gt and gt.expanduser()
    # These are read before Prefect starts, so that a slip is refused at once.
    find_pose_cells(poses, gt)
    _describe_robot(robot)
    request = MeasureRequest(poses=poses, robot=robot, out=out, gt=gt, force=force, workers=workers)
    with ProgressBar() as progress, flow_process("measure", progress.show, verbose) as run:
        outcomes = run(request)
    _report(outcomes, out)
    return 1 if any(outcome.error for outcome in outcomes) else 0


def _describe_robot(path: Path) -> None:
    from physgrade.kinematics.robot import load_robot
    from physgrade.kinematics.robot_file import is_bare_urdf

    robot = load_robot(path)
    if is_bare_urdf(path):
        say("A bare URDF gets these defaults. To change them, save them beside it as robot.toml, and pass that.\n")
        say(robot.settings.as_toml() + "\n")
    for remark in robot.remarks():
        note(remark)


def _report(outcomes: list["Outcome"], out: Path) -> None:
    from physgrade.kinematics.measured_cell import counts_text

    receipts = [outcome.receipt for outcome in outcomes if outcome.receipt]
    n_clips = sum(sum(receipt.n_clips.values()) for receipt in receipts)
    n_failed = sum(receipt.n_failed for receipt in receipts)
    n_real = sum(receipt.n_clips.get("gt", 0) for receipt in receipts)
    say(f"{counts_text(outcomes)}. They hold {counted(n_clips, 'clip')}, of which {n_failed:,} failed.")
    say(f"Of those clips, {n_clips - n_real:,} are generated and {n_real:,} are ground truth.")
    if any(not outcome.error for outcome in outcomes):
        say(f"To score them, run: {shlex.join(['physgrade', 'score', str(out)])}")
    for outcome in sorted(outcomes, key=lambda outcome: bool(outcome.error)):
        if lines := _setbacks(outcome):
            say("\n" + "\n".join(lines))


def _setbacks(outcome: "Outcome") -> list[str]:
    cell, receipt = outcome.cell, outcome.receipt
    if receipt is None:
        return [f"{cell} failed: {outcome.error} Any files that it has may be stale."]
    if receipt.refusal:
        return [f"{cell} failed: {receipt.refusal}"]
    lines = [f"{cell}: {text}" for text in outcome.notes]
    if failures := [failure for failures in receipt.failures.values() for failure in failures]:
        n_failed = counted(len(failures), "failed clip")
        lines.append(f"{cell} failed: {outcome.error}" if outcome.error else f"{cell} has {n_failed}:")
        lines += [f"  {failure}" for failure in failures[:_MOST_FAILED_CLIPS]]
        if len(failures) > _MOST_FAILED_CLIPS:
            lines.append(f"  The other {len(failures) - _MOST_FAILED_CLIPS:,} are in the cell's measured.json.")
    return lines
