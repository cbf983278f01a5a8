"""Signs in one clip that its log follows a convention which the robot file does not state.

A broken clip can show the same signs, so `conventions` weighs them over the whole cell.
"""

from dataclasses import dataclass
from enum import Enum, auto

SHARE_OF_REAL = 0.25  # Real footage is never broken, but fewer odd clips than this hardly move its median.


class Weight(Enum):
    """What it takes for generated clips with a sign to be refused."""

    PLAIN = auto()  # no fault looks like this, so a cell's only clip is enough
    LIKELY = auto()  # a cell's only clip is enough, unless there is real footage without the sign
    POSSIBLE = auto()  # two clips
    FAINT = auto()  # three clips


@dataclass(frozen=True)
class Doubt:
    kind: str
    weight: Weight
    evidence: str
    remedy: str
    joint: str | None = None  # given if only the clips in which this joint is used can tell
