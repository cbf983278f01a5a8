"""Series with frames on their first axis. A frame that is missing is NaN throughout."""

import numpy as np

from physgrade.scoring.table import Bools, Floats


def has_value(series: Floats) -> Bools:
    """For each frame."""
    return ~np.isnan(series[(slice(None),) + (0,) * (series.ndim - 1)])


def without_gaps(series: Floats) -> Floats:
    return series if (whole := has_value(series)).all() else series[whole]


def runs_of(holds: Bools) -> list[slice]:
    edges = np.flatnonzero(np.diff(holds, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def unbroken_runs(series: Floats) -> list[slice]:
    return runs_of(has_value(series))


def roughness(series: Floats) -> Floats:
    """The mean size of each column's third difference; 0 if no four frames in a row are there."""
    third = without_gaps(np.diff(series, 3, axis=0))
    return np.abs(third).sum(axis=0) / max(len(third), 1)  # type: ignore[no-any-return]
