"""The four axes, described once. Their order here breaks ties."""

from dataclasses import dataclass

VERDICTS = ("clean", "minor", "noticeable", "severe", "broken")
LEVELS = range(1, len(VERDICTS) + 1)
SEVERE = 4


@dataclass(frozen=True)
class KivaSeries:
    """How a KIVA record's `per_frame` becomes our trace."""

    units: str
    padding_front: int = 0  # also the trace's first frame
    padding_back: int = 0
    divisor: float = 1
    cut: str | None = None  # the key under [kiva] above which a frame counts as 1


@dataclass(frozen=True)
class Axis:
    name: str
    metric: str  # its key in results.jsonl and traces.npz
    value_key: str  # its key under `values` in scored.jsonl
    unit: str
    first_frame: int  # where the index does not say
    kiva: KivaSeries
    is_flag: bool = False  # its trace is 0/1, and its value a share of frames
    is_relative: bool = False  # judged as a multiple of the ground truth's band


JERK = Axis("jerk", "mean_jerk_mps3", "jerk_mps3", "m/s³", 3, KivaSeries("mm/s^3", 2, 1, 1000), is_relative=True)
RIGIDITY = Axis("rigidity", "rigidity_worst_bone_mm", "rigidity_worst_bone_mm", "mm", 0, KivaSeries("mm"))
AXES = (
    JERK,
    RIGIDITY,
    Axis(
        "joint_limit",
        "limit_violation_frac",
        "limit_violation_frac",
        "share of frames",
        0,
        KivaSeries("deg", cut="joint_limit_deg"),
        is_flag=True,
    ),
    Axis(
        "teleport",
        "no_teleport_frac",
        "no_teleport_frac",
        "share of frames",
        1,
        KivaSeries("mm/s", 1, cut="teleport_mm_per_s"),
        is_flag=True,
    ),
)
AXIS_NAMES = tuple(axis.name for axis in AXES)
JERK_ROW = AXES.index(JERK)
SEGMENT_AXES = (JERK, RIGIDITY)  # those on which a segment can be flagged
SEGMENT_AXIS_NAMES = tuple(axis.name for axis in SEGMENT_AXES)
