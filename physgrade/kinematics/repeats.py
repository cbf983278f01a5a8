"""Frames that repeat the one before while the robot is moving, as when a log is faster than its sensor."""

import numpy as np

from physgrade.kinematics.series import runs_of
from physgrade.scoring.table import Floats

_STILL = 0.05  # of the steps before and after; compression keeps a repeated image from giving quite the same pose
_LONGEST_HOLD_S = 0.5
_BRISK = 0.25  # of the upper quartile of the steps
_LEAST_TICKS = 2.5  # a slow joint stands on each tick of its encoder for some frames, which is no repeat


def find_holds(series: Floats, fps: float, quantum: float) -> tuple[list[slice], int]:
    """The runs of repeated frames in the midst of motion, and the number of steps in which there is such motion."""
    steps = np.abs(np.diff(series, axis=0)).max(axis=tuple(range(1, series.ndim)), initial=0)
    if not (steps > 0).any():
        return [], 0
    least = _LEAST_TICKS * quantum
    brisk = max(_BRISK * np.quantile(steps[steps > 0], 0.75, method="higher"), least)
    beside, holds = np.pad(steps, 1, constant_values=steps[steps > 0].mean()), {}
    # An exact repeat shows in any motion. A near one shows only between brisk steps.
    for run in runs_of(steps == 0) + runs_of(steps <= brisk):
        if run.stop - run.start <= max(_LONGEST_HOLD_S * fps, 1):
            around = np.minimum(beside[run.start], beside[run.stop + 1])
            if around > least and steps[run].max() < _STILL * around:
                holds[run.start] = slice(run.start + 1, run.stop + 1)
    return [holds[start] for start in sorted(holds)], int((steps > least).sum())
