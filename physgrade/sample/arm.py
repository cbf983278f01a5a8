"""A made-up arm of two bones, and the ways in which a world model gets it wrong."""

from typing import Literal

import numpy as np

from physgrade.scoring.table import Floats

Motion = Literal["smooth", "jump", "stretch"]

FRAMES, FPS = 80, 10.0
_UPPER_M, _FOREARM_M = 0.4, 0.3


def keypoints(motion: Motion) -> Floats:
    """The base, the elbow and the hand in each frame, in metres."""
    frames = np.arange(FRAMES)
    shoulder = 1.2 + 0.35 * np.sin(frames / 14)
    elbow = shoulder - 1.2 + 0.3 * np.cos(frames / 10)
    forearm = np.full(FRAMES, _FOREARM_M)
    if motion == "jump":  # The whole arm is somewhere else for six frames.
        shoulder[40:46] += 0.7
        elbow[40:46] += 0.7
    if motion == "stretch":  # The forearm grows by half, and shrinks back.
        forearm += 0.15 * np.exp(-(((frames - 30) / 9) ** 2))
    upper = _UPPER_M * _direction(shoulder)
    return np.stack([np.zeros_like(upper), upper, upper + forearm[:, None] * _direction(elbow)], axis=1)


def _direction(angle: Floats) -> Floats:
    return np.column_stack([np.cos(angle), np.zeros_like(angle), np.sin(angle)])
