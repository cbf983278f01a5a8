"""How much of a clip's jerk comes from the rounding of its poses."""

from dataclasses import dataclass, replace

import numpy as np

from physgrade.kinematics.motion import Motion
from physgrade.kinematics.poses import Poses
from physgrade.kinematics.robot import norms
from physgrade.kinematics.rounding import SERVO_TICK_RAD, rounding_errors

# Shares of a clip's jerk. On real motion, rounding has raised the jerk by a tenth or more, and by about half.
_NOTICEABLE, _MOSTLY = 0.4, 0.6
# From a 16-bit encoder's tick to a 12-bit one's, with room for a `scale` that is only roughly known.
_TICKS_RAD = (SERVO_TICK_RAD / 16, 1.3 * SERVO_TICK_RAD)


@dataclass(frozen=True)
class Rounding:
    jerk_mps3: float  # what the rounding alone would give
    sets_the_jerk: bool
    evidence: str


def is_in_ticks(poses: Poses) -> bool:
    """Whether the positions come from angles in the ticks of an encoder with 12 bits or more."""
    if poses.positions_from != "q" or poses.is_cut_short:
        return False
    robot, (finest, coarsest) = poses.robot, _TICKS_RAD
    steps = poses.quanta["q"][robot.turns & ~robot.is_gripper]
    steps = steps[steps >= finest]
    return bool(steps.size and np.median(steps) <= coarsest)


def rounding_of(poses: Poses, jerk_mps3: float | None) -> Rounding | None:
    """None where rounding hardly adds to the clip's jerk."""
    key, settings = poses.positions_from, poses.robot.settings
    series, quanta = poses.given[key], poses.quanta[key]
    if settings.accept_rounding or not jerk_mps3 or not quanta.any():
        return None
    shifts_m = quanta * poses.robot.levers_m if key == "q" else quanta.max(axis=1)
    if 4 * shifts_m.sum() * poses.fps**3 < jerk_mps3:  # This spares most clips the forward kinematics below.
        return None
    disturbed = replace(poses, given={key: series + rounding_errors(series, quanta)})
    errors_m = Motion(disturbed).keypoints - Motion(poses).keypoints
    own_jerk = float(np.nanmean(norms(np.diff(errors_m, 3, axis=0))) * poses.fps**3)
    if own_jerk < _NOTICEABLE * jerk_mps3:
        return None
    worst = int(shifts_m.argmax())
    name, step = (settings.joints if key == "q" else settings.keypoints)[worst], quanta[worst].max()
    cause = "to an encoder's ticks" if is_in_ticks(poses) else "as in float16, or to few decimals"
    evidence = (
        f"`{key}` is rounded so coarsely ({cause}) that this raises the jerk: {name} moves in steps of {step:.2g}, "
        f"at {poses.fps:g} fps"
    )
    return Rounding(own_jerk, own_jerk >= _MOSTLY * jerk_mps3, evidence)
