"""What real footage sets for a cell: the jerk band, and how far its own events reach."""

from collections import Counter

import numpy as np

from physgrade.scoring.axes import JERK_ROW
from physgrade.scoring.events import Events
from physgrade.scoring.severity import Band
from physgrade.scoring.table import Bools, ClipTable, Floats
from physgrade.scoring.thresholds import Thresholds

_FAR_ROUGHER = 3


def commonest_rate(fps: Floats) -> float | None:
    """The lower one on a tie."""
    counts = Counter(fps[~np.isnan(fps)].tolist())
    return max(sorted(counts), key=counts.__getitem__, default=None)


def band_of(real: ClipTable, thresholds: Thresholds) -> Band:
    jerk = real.values[JERK_ROW]
    measured = ~np.isnan(jerk)
    rate = Band(fps=commonest_rate(real.fps[measured]))
    in_band = np.sort(jerk[measured & ~rate.is_off_rate(real.fps, thresholds)])
    return Band(median(in_band), rate.fps)


def median(ordered: Floats) -> float | None:
    count = len(ordered)
    return float(ordered[(count - 1) // 2] + ordered[count // 2]) / 2 if count else None


def jerk_gap(smoothest_generated: float, roughest_real: float) -> float | None:
    """How many times as rough the generated clips are, if they are so far apart as to suggest two estimators."""
    is_far = 0 < _FAR_ROUGHER * roughest_real < smoothest_generated
    return round(smoothest_generated / roughest_real, 1) if is_far else None


def marks_of(events: Events, traced: Bools, thresholds: Thresholds) -> Floats:
    """For each axis, the size above which an event is beyond the ground truth; NaN where that has no trace."""
    highest = np.zeros(traced.shape)
    np.maximum.at(highest.ravel(), events.axis * traced.shape[1] + events.clip, events.size)
    percentile = thresholds.events["gt_percentile"]
    return np.array(
        [
            np.percentile(sizes[has_trace], percentile, method="higher") if has_trace.any() else np.nan
            for sizes, has_trace in zip(highest, traced, strict=True)
        ]
    )
