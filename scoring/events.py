"""The frames that go wrong: runs in the traces, found for all clips at once."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from physgrade.errors import InputError
from physgrade.limits import MAX_CELL_EVENTS, MAX_TRACE_EVENTS
from physgrade.scoring.axes import AXES, Axis
from physgrade.scoring.severity import FLOAT32_SLACK, Band, Grades, levels_of
from physgrade.scoring.table import Bools, ClipTable, Floats, Ints
from physgrade.scoring.thresholds import Thresholds


@dataclass(frozen=True)
class Events:
    """Columns with an item for each event. Frames are counted in the video."""

    clip: Ints
    axis: Ints  # a row of AXES
    first_frame: Ints
    last_frame: Ints
    peak_frame: Ints
    peak_val: Floats
    severity: Ints
    excess: Floats  # as a multiple of the level-5 edge
    size: Floats  # what is held against the ground truth: the peak, or on a 0/1 axis the length in frames

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(cls)))

    def worst_first(self) -> "Events":
        """By clip, and within one by severity, excess, first frame and axis."""
        order = np.argsort(-self.excess)
        group = (self.clip * 8 - self.severity + 7).astype(np.min_scalar_type(self.clip.max(initial=0) * 8 + 7))
        # Two passes, the second a radix sort, cost a fifth of one lexsort. Only ties need the other keys.
        order = order[np.argsort(group[order], kind="stable")]
        excess, group = self.excess[order], group[order]
        ties_with_next = (excess[1:] == excess[:-1]) & (group[1:] == group[:-1])
        places = np.flatnonzero(np.append(ties_with_next, False) | np.append(False, ties_with_next))
        tied = order[places]
        order[places] = tied[np.lexsort((self.axis[tied], self.first_frame[tied], -excess[places], group[places]))]
        return Events(*(getattr(self, column.name)[order] for column in fields(self)))


def traced_axes(table: ClipTable, grades: Grades) -> Bools:
    """Axes x clips: whether events can be looked for. A trace without a finite frame shows nothing."""
    traced: Bools = (grades.levels > 0) & np.array([traces.lengths > 0 for traces in table.traces])
    for row, traces in enumerate(table.traces):
        if not (finite := np.isfinite(traces.data)).all():
            traced[row] &= np.diff(np.concatenate([[0], np.cumsum(finite)])[traces.offsets]) > 0
    return traced


def find_events(table: ClipTable, traced: Bools, band: Band, thresholds: Thresholds) -> Events:
    return Events.join([_on_axis(row, table, traced[row], band, thresholds) for row in range(len(AXES))])


def require_few_events(table: ClipTable, band: Band, thresholds: Thresholds, folder: str) -> None:
    """An event takes about a kilobyte until it is written, so they are counted before any is made."""
    # Two events have a frame between them, which spares ordinary cells the count.
    longest = max(traces.lengths.max(initial=0) for traces in table.traces)
    n_frames = sum(len(traces.data) + len(table) for traces in table.traces)
    if longest < 2 * MAX_TRACE_EVENTS and n_frames < 2 * MAX_CELL_EVENTS:
        return
    n_events = 0
    for axis, traces in zip(AXES, table.traces, strict=True):
        for clip in np.flatnonzero(traces.lengths).tolist():
            is_hot = traces.of(clip) > _floor(axis, thresholds) * band.scale(axis)
            n_events += (n_in_trace := int(is_hot[0] + np.count_nonzero(is_hot[1:] > is_hot[:-1])))
            if n_in_trace > MAX_TRACE_EVENTS:
                raise InputError(
                    f"{folder}: the {axis.name} trace of {table.videos[clip]} is over the limit of "
                    f"{MAX_TRACE_EVENTS:,} events. Check that it is a trace, or cut the clip into shorter ones."
                )
            if n_events > MAX_CELL_EVENTS:
                raise InputError(
                    f"{folder} is over the limit of {MAX_CELL_EVENTS:,} events. "
                    "Split the cell, or raise `min_level` under [events] in the thresholds."
                )


def _floor(axis: Axis, thresholds: Thresholds) -> float:
    """The ladder's input at which an event begins."""
    return 0 if axis.is_flag else float(thresholds.edges(axis)[thresholds.events["min_level"] - 2])


def _on_axis(row: int, table: ClipTable, traced: Bools, band: Band, thresholds: Thresholds) -> Events:
    axis, traces = AXES[row], table.traces[row]
    edges, scale = thresholds.edges(axis), band.scale(axis)
    floor = _floor(axis, thresholds)

    # A cheap, generous pass over all frames leaves few for the exact test in float64.
    hot = np.flatnonzero(traces.data > floor * scale * 0.999)
    heights = traces.data[hot].astype(np.float64)
    clip = np.repeat(np.arange(len(table)), np.diff(np.searchsorted(hot, traces.offsets)))
    keep = (heights / scale * FLOAT32_SLACK >= floor) & (heights < np.inf) & traced[clip]
    hot, heights, clip = hot[keep], heights[keep], clip[keep]

    # Adding the clip's number opens a gap between two clips, so that no run crosses them.
    starts = np.flatnonzero(np.diff(hot + clip, prepend=-2) != 1)
    lengths = np.diff(starts, append=len(hot))
    clip = clip[starts]
    if axis.is_flag:
        peaks, peak_positions = lengths / traces.lengths[clip], starts
    else:
        peaks = np.maximum.reduceat(heights, starts)
        at_a_peak = np.flatnonzero(heights == np.repeat(peaks, lengths))
        peak_positions = at_a_peak[np.searchsorted(at_a_peak, starts)]

    shift, stride = (traces.first_frames - traces.offsets[:-1])[clip], table.strides[clip]
    first = (hot[starts] + shift) * stride
    last = first + (lengths - 1) * stride
    return Events(
        clip=clip,
        axis=np.full(len(clip), row),
        first_frame=first,
        last_frame=last,
        peak_frame=(hot[peak_positions] + shift) * stride,
        peak_val=peaks,
        severity=levels_of(peaks / scale, edges),
        excess=peaks / scale / edges[-1],
        size=(last - first + 1).astype(np.float64) if axis.is_flag else peaks,
    )
