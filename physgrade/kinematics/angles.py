"""Angles that a log wraps into 0 to 2 pi or into -pi to pi. A whole turn changes no pose, so undoing it is certain."""

import numpy as np

from physgrade.kinematics.robot import Robot
from physgrade.kinematics.series import has_value
from physgrade.scoring.table import Bools, Floats

TURN = 2 * np.pi
_WINDOWS = ((0, TURN), (-np.pi, np.pi))
_WINDOW_SLACK_RAD = 0.05  # for rounding and noise that came after the wrapping
_NEARLY_WITHIN_RAD = 0.1
_LONGEST_STEP_RAD = 1  # a step that is a whole turn, give or take this, crosses the window's edge


def unwrapped(q: Floats, robot: Robot) -> Floats:
    """Values outside both windows were never wrapped, and stay as they are: they may be a fault to be scored."""
    whole = has_value(q)
    if not whole.any() or not robot.turns.any():
        return q
    values = q[whole]
    in_window = [
        (values.min(axis=0) >= low - _WINDOW_SLACK_RAD) & (values.max(axis=0) <= high + _WINDOW_SLACK_RAD)
        for low, high in _WINDOWS
    ]
    steps = np.abs(np.diff(values, axis=0))
    crossings: Bools = steps > TURN - _LONGEST_STEP_RAD
    crosses = crossings.any(axis=0) & np.any(in_window, axis=0)
    # A joint that never crosses the edge can still be a turn off, but only if the whole clip keeps to one window.
    may_be_off = any(fits[robot.turns].all() for fits in in_window) & robot.excess(values).any(axis=0)
    for joint in np.flatnonzero(robot.turns & (crosses | may_be_off)):
        angles, lower, upper = values[:, joint], robot.lower[joint], robot.upper[joint]
        if crosses[joint] and (robot.spans[joint] <= TURN + _WINDOW_SLACK_RAD):
            # Where the limits allow one reading of an angle at most, each frame is read on its own.
            is_outside = (angles < lower) | (angles > upper)
            angles = angles - TURN * np.round((angles - (lower + upper) / 2) / TURN) * is_outside
        else:
            if crosses[joint] and (crossings[:, joint] == (steps[:, joint] > np.pi)).all():
                angles = np.unwrap(angles)
            angles = angles + TURN * _turns_off(angles, lower, upper, crosses[joint])
        values[:, joint] = angles
    result = q.copy()
    result[whole] = values
    return result


def _turns_off(angles: Floats, lower: float, upper: float, was_wrapped: bool) -> int:
    """The whole turns that bring a joint's angles within its limits, or as near as can be."""
    turns = np.array([0, -1, 1, -2, 2])
    readings = angles + TURN * turns[:, None]
    excess = np.abs(readings - np.clip(readings, lower, upper))
    best = excess.sum(axis=1).argmin()
    # A joint that moves from within its limits to beyond them is at fault, unless another reading fits throughout.
    fits = not excess[best].any() or (excess[0].all() and np.median(excess[best]) < _NEARLY_WITHIN_RAD)
    return int(turns[best]) if was_wrapped or fits else 0
