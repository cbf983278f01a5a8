"""Metrics of the joints. Those in radians leave out the joints that slide, since metres do not add to them."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from physgrade.kinematics.motion import Motion, Unavailable, above
from physgrade.kinematics.series import unbroken_runs
from physgrade.scoring.table import Bools, Floats

_SMOOTHING_SIGMA_FRAMES = 1
_SMOOTHING_REACH_FRAMES = 4


def _columns(series: Floats, chosen: Bools, what: str) -> Floats:
    if not chosen.any():
        raise Unavailable(f"missing_input:{what}")
    return series[:, chosen]


def _angles_with_limits(motion: Motion, series: Floats) -> Floats:
    return _columns(series, motion.robot.has_limits & motion.robot.turns, "a revolute joint with limits")


def _angles(motion: Motion, series: Floats) -> Floats:
    return _columns(series, motion.robot.turns, "a joint that turns")


def _shares_of_effort(motion: Motion, series: Floats) -> Floats:
    limits = motion.robot.effort_limits
    return _columns(np.abs(series) / limits, np.isfinite(limits), "effort limits in the URDF")


def limit_violations(motion: Motion) -> Floats:
    return above(_columns(motion.limit_excess, motion.robot.has_limits, "joint limits in the URDF").sum(axis=1), 0)


def limit_excess(motion: Motion) -> Floats:
    return _angles_with_limits(motion, motion.limit_excess).sum(axis=1)  # type: ignore[no-any-return]


def limit_headroom(motion: Motion) -> Floats:
    room = np.minimum(motion.q - motion.robot.lower, motion.robot.upper - motion.q)
    return _angles_with_limits(motion, room).min(axis=1)  # type: ignore[no-any-return]


def speed(motion: Motion) -> Floats:
    return np.abs(_angles(motion, motion.joint_speeds))


def acceleration(motion: Motion) -> Floats:
    return np.abs(_angles(motion, motion.joint_accelerations))


def speed_violations(motion: Motion) -> Floats:
    limits = motion.robot.speed_limits
    return _columns(above(np.abs(motion.joint_speeds), limits), np.isfinite(limits), "speed limits in the URDF")


def effort(motion: Motion) -> Floats:
    return _shares_of_effort(motion, motion.joint_accelerations).sum(axis=1)  # type: ignore[no-any-return]


def torque_percent(motion: Motion) -> Floats:
    """Of the joint that is nearest its rating, for frames 1 to T - 2."""
    q, fps = motion.q, motion.poses.fps
    if reason := motion.robot.body.why_no_torques():
        raise Unavailable(reason)
    torques = np.full(q[1:-1].shape, np.nan)
    for run in unbroken_runs(q):
        if run.stop - run.start >= 3:
            smooth = _smoothed(q[run])
            speeds, accelerations = (smooth[2:] - smooth[:-2]) * fps / 2, np.diff(smooth, 2, axis=0) * fps**2
            torques[run.start : run.stop - 2] = motion.robot.body.torques(smooth[1:-1], speeds, accelerations)
    return 100 * _shares_of_effort(motion, torques).max(axis=1)  # type: ignore[no-any-return]


def _smoothed(q: Floats) -> Floats:
    """The ends are continued at their speed. Held still, they would seem to brake hard."""
    reach = _SMOOTHING_REACH_FRAMES
    padded = np.pad(q, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
    return gaussian_filter1d(padded, _SMOOTHING_SIGMA_FRAMES, axis=0, radius=reach)[reach:-reach]
