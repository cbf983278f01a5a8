"""Levels 1 to 5 for every axis of every clip. Level 0 stands for "not measured" and never leaves the program."""

from dataclasses import dataclass

import numpy as np

from physgrade.scoring.axes import AXES, JERK_ROW, Axis
from physgrade.scoring.table import Bools, Floats, Ints
from physgrade.scoring.thresholds import Thresholds

# Inputs are float32, in which 1/50 falls just short of 0.02.
FLOAT32_SLACK = 1 + 1e-6


@dataclass(frozen=True)
class Band:
    """The ground truth's median jerk, and the frame rate at which it holds."""

    jerk_mps3: float | None = None
    fps: float | None = None

    def scale(self, axis: Axis) -> float:
        """What a value is divided by before it meets the ladder; NaN if the axis cannot be judged."""
        return (self.jerk_mps3 or np.nan) if axis.is_relative else 1.0

    def is_off_rate(self, fps: Floats, thresholds: Thresholds) -> Bools:
        """Jerk grows with the cube of the frame rate. A rate that is not stated counts as on it."""
        rate = self.fps or np.nan
        return np.asarray(np.abs(fps - rate) > thresholds.ground_truth["fps_tolerance"] * rate)


@dataclass(frozen=True)
class Grades:
    ladder_inputs: Floats  # axes x clips
    levels: Ints  # axes x clips
    severity: Ints
    headline: Ints  # a row of AXES, also for a clean clip
    is_too_smooth: Bools


def levels_of(ladder_inputs: Floats, edges: list[float]) -> Ints:
    """A value on an edge takes the higher level."""
    passed = np.searchsorted(edges, ladder_inputs * FLOAT32_SLACK, side="right")
    # Zero stays clean even where level 2 begins at zero.
    return np.where(ladder_inputs > 0, 1 + passed, ladder_inputs == 0)


def counted_levels(levels: Ints, thresholds: Thresholds) -> Ints:
    """The levels (axes x clips), with 0 on the axes that do not count towards severity."""
    return np.where([[axis.name in thresholds.severity_axes] for axis in AXES], levels, 0)


def grade(values: Floats, fps: Floats, band: Band, thresholds: Thresholds) -> Grades:
    """`values` is axes x clips."""
    inputs = values / np.array([[band.scale(axis)] for axis in AXES])
    inputs[JERK_ROW, band.is_off_rate(fps, thresholds)] = np.nan
    levels = np.array([levels_of(row, thresholds.edges(axis)) for axis, row in zip(AXES, inputs, strict=True)])
    counted = counted_levels(levels, thresholds)
    severity = counted.max(axis=0)
    excess = inputs / np.array([[thresholds.edges(axis)[-1]] for axis in AXES])
    headline = np.where(counted == severity, excess, -1).argmax(axis=0)
    return Grades(inputs, levels, severity, headline, inputs[JERK_ROW] < thresholds.ground_truth["too_smooth_ratio"])
