"""Clips cut into segments of a few frames, each with one value for jerk and one for rigidity."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from physgrade.scoring.axes import AXES, JERK, SEGMENT_AXES
from physgrade.scoring.severity import Band
from physgrade.scoring.table import Bools, ClipTable, Floats, Ints, Traces
from physgrade.scoring.thresholds import Thresholds

# A segment is known by one number: its clip in the bits above these, and its place in the clip below.
_PLACE_BITS = 32


@dataclass(frozen=True)
class Segments:
    """Columns with an item for each segment that a trace reaches, in the order of clips and frames."""

    clip: Ints
    first_frame: Ints  # in the video
    last_frame: Ints
    values: Floats  # SEGMENT_AXES x segments; NaN where the segment has no finite frame, or its clip no measurement
    is_measured: Bools  # SEGMENT_AXES x clips: whether any segment of the clip has a value

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """The clips of each part are numbered on from those of the part before."""
        first_clips = np.cumsum([0, *(part.is_measured.shape[1] for part in parts)])
        parts = [replace(part, clip=part.clip + first) for part, first in zip(parts, first_clips, strict=False)]
        return cls(*(np.concatenate([getattr(part, column.name) for part in parts], -1) for column in fields(cls)))


def segments_of(table: ClipTable, band: Band, thresholds: Thresholds) -> Segments:
    length = thresholds.segments["frames"]
    by_axis = [_on_axis(table.traces[AXES.index(axis)], length, is_greatest=axis is JERK) for axis in SEGMENT_AXES]
    keys = np.unique(np.concatenate([keys for keys, _ in by_axis]))
    clip, place = np.divmod(keys, 1 << _PLACE_BITS)

    values = np.full((len(SEGMENT_AXES), len(keys)), np.nan)
    for row, (axis, (axis_keys, axis_values)) in enumerate(zip(SEGMENT_AXES, by_axis, strict=True)):
        values[row, np.searchsorted(keys, axis_keys)] = axis_values
        is_unmeasured = np.isnan(table.values[AXES.index(axis)])
        if axis is JERK:
            is_unmeasured |= band.is_off_rate(table.fps, thresholds)
        values[row, is_unmeasured[clip]] = np.nan

    ends = np.max([(traces.first_frames + traces.lengths) * (traces.lengths > 0) for traces in table.traces], axis=0)
    ends = np.fmax(ends, table.n_frames_scored).astype(np.int64)
    return Segments(
        clip=clip,
        first_frame=place * length * table.strides[clip],
        last_frame=(np.minimum((place + 1) * length, ends[clip]) - 1) * table.strides[clip],
        values=values,
        is_measured=np.array([np.bincount(clip[~np.isnan(row)], minlength=len(table)) > 0 for row in values]),
    )


def _on_axis(traces: Traces, length: int, is_greatest: bool) -> tuple[Ints, Floats]:
    """Each segment's key, and the greatest or else the median of its finite frames."""
    lengths = traces.lengths
    first_places, lead_ins = np.divmod(traces.first_frames, length)
    counts = np.where(lengths > 0, (lead_ins + lengths - 1) // length + 1, 0)
    first_rows, rows = np.cumsum(counts) - counts, np.arange(counts.sum())
    keys = rows + np.repeat((np.arange(len(counts)) << _PLACE_BITS) + first_places - first_rows, counts)

    # A grid with a row for each segment. Sorting a row moves its NaN, the frames that it lacks, to the end.
    grid = np.full((len(rows), length), np.nan, traces.data.dtype)
    shifts = np.repeat(first_rows * length + lead_ins - traces.offsets[:-1], lengths)
    grid.ravel()[np.arange(len(traces.data)) + shifts] = traces.data
    grid[np.isinf(grid)] = np.nan
    grid.sort(axis=1)
    n_finite = length - np.bincount(np.flatnonzero(np.isnan(grid)) // length, minlength=len(rows))
    if is_greatest:
        return keys, grid[rows, n_finite - 1].astype(np.float64)
    return keys, (grid[rows, (n_finite - 1) // 2].astype(np.float64) + grid[rows, n_finite // 2]) / 2
