"""How smoothly the end effectors move. Both measures need a path without gaps, so they take its longest part."""

import math
from collections.abc import Iterator

import numpy as np

from physgrade.kinematics.motion import Motion, Unavailable
from physgrade.kinematics.robot import norms
from physgrade.kinematics.series import unbroken_runs
from physgrade.scoring.table import Floats

SPARC_LEAST_FRAMES, JERK_LEAST_FRAMES = 9, 8
_PADDING_DOUBLINGS = 4
_CUT_OFF_HZ = 10
_LEAST_AMPLITUDE = 0.05
_STILL_M = 1e-9  # below this and the next, there are only rounding errors to measure
_NO_JERK = 1e-9


def sparc(motion: Motion) -> float:
    fps = motion.poses.fps
    speeds = (norms(motion.rate_of(path)) for path in _moving_paths(motion, SPARC_LEAST_FRAMES))
    return float(np.mean([spectral_arc_length(speed, fps) for speed in speeds]))


def spectral_arc_length(speed: Floats, fps: float) -> float:
    size = 2 ** (math.ceil(math.log2(len(speed))) + _PADDING_DOUBLINGS)
    # The real transform ends at the Nyquist frequency. Past it there is only a mirror image.
    spectrum = np.abs(np.fft.rfft(speed, size)[: int(_CUT_OFF_HZ * size / fps) + 1])
    spectrum /= spectrum.max()
    last = np.flatnonzero(spectrum >= _LEAST_AMPLITUDE)[-1]
    if not last:
        raise Unavailable("degenerate_input:the clip is too brief for a spectrum below 10 Hz")
    return -float(np.hypot(1 / last, np.diff(spectrum[: last + 1])).sum())


def log_dimensionless_jerk(motion: Motion) -> float:
    logs = []
    for path in _moving_paths(motion, JERK_LEAST_FRAMES):
        # Counted in frames, since the powers of the time step cancel.
        length = norms(np.diff(path, axis=0)).sum()
        jerk = (len(path) - 1) ** 5 / length**2 * (np.diff(path, 3, axis=0) ** 2).sum()
        if jerk < _NO_JERK:
            raise Unavailable("degenerate_input:an end effector moves without any jerk")
        logs.append(-math.log(jerk))
    return float(np.mean(logs))


def _moving_paths(motion: Motion, least_frames: int) -> Iterator[Floats]:
    if not (links := motion.robot.settings.end_effectors):
        raise Unavailable("missing_input:end effectors")
    moved = False
    for path in map(motion.path_of, links):
        longest = max((path[run] for run in unbroken_runs(path)), key=len, default=path[:0])
        if len(longest) < least_frames:
            raise Unavailable(f"too_few_frames:needs {least_frames} in a row without NaN, has {len(longest)}")
        if np.ptp(longest, axis=0).max() > _STILL_M:
            moved = True
            yield longest
    if not moved:
        raise Unavailable("degenerate_input:no end effector moves")
