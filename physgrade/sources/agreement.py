"""Whether a run's files agree with each other. Those of an unfinished copy, or of two runs, do not."""

from collections.abc import Sequence

import numpy as np

from physgrade.errors import InputError
from physgrade.scoring.axes import AXES
from physgrade.scoring.formats.clip import NO_TRACE
from physgrade.scoring.formats.group import ClipGroup
from physgrade.scoring.formats.trace_files import IndexCoverage
from physgrade.scoring.names import ARCHIVE, INDEX, RESULTS, SUMMARY
from physgrade.scoring.table import Bools, ClipTable
from physgrade.sources.run_summary import RunSummary
from physgrade.wording import counted

_ADVICE = "Wait until the run is written in full, or use the files of one run."
# The scorer defines these metrics as the means of their traces. That of the joint limits may count joints instead.
_MEAN_ROWS = [row for row, axis in enumerate(AXES) if axis.name != "joint_limit"]
# They leave room for 16-bit traces, and for metrics that were rounded to two decimals.
_RELATIVE_SLACK, _ABSOLUTE_SLACK = 2e-3, 5.1e-3


def is_over_a_tenth(part: int, whole: int) -> bool:
    return 10 * part > whole


def require_counts_to_agree(groups: Sequence[ClipGroup], index: IndexCoverage, summary: RunSummary) -> None:
    folder, clips = groups[0].folder, [clip for group in groups for clip in group.clips.values()]
    n_good = sum(not clip.failure for clip in clips)
    if is_over_a_tenth(index.n_without_record, index.n_listed):
        raise InputError(
            f"{folder}/{RESULTS} lacks {index.n_without_record} of the {index.n_listed} clips in {INDEX}. {_ADVICE}"
        )
    if is_over_a_tenth(index.n_left_out, n_good):
        raise InputError(
            f"{folder}/{INDEX} lacks {index.n_left_out} of the {n_good} clips, "
            f"though {ARCHIVE} has their traces. {_ADVICE}"
        )
    # A summary may or may not count the failed clips.
    if (stated := summary.n_clips) is not None and (
        is_over_a_tenth(stated - len(clips), stated) or is_over_a_tenth(n_good - stated, n_good)
    ):
        raise InputError(
            f"{folder}/{RESULTS} has {counted(len(clips), 'clip')}, but {SUMMARY} counts {stated}. {_ADVICE}"
        )


def table_with_own_traces(group: ClipGroup, digest: str) -> ClipTable:
    """A trace whose mean is not its metric is another run's. A few such clips lose their traces; more are an error."""
    table = group.table(digest)
    if not group.has_trace_files:
        return table
    is_foreign = np.any([_mean_differs(table, row) for row in _MEAN_ROWS], axis=0)
    videos = [table.videos[clip] for clip in np.flatnonzero(is_foreign)]
    if not videos:
        return table
    if is_over_a_tenth(len(videos), n_traced := table.n_traced):
        raise InputError(
            f"{group.folder}/{ARCHIVE} does not belong with {RESULTS}: in {len(videos)} of {n_traced} clips, such as "
            f"{videos[0]}, the mean of a trace is not its metric. {_ADVICE}"
        )
    for video in videos:
        group.clips[video].traces = [NO_TRACE] * len(AXES)
    return group.table(digest)


def _mean_differs(table: ClipTable, row: int) -> Bools:
    traces, means = table.traces[row], np.full(len(table), np.nan)
    has_trace, finite = traces.lengths > 0, np.isfinite(traces.data)
    starts = traces.offsets[:-1][has_trace]
    with np.errstate(all="ignore"):  # A trace without a finite frame has no mean, and contradicts nothing.
        if finite.all():
            means[has_trace] = np.add.reduceat(traces.data, starts) / traces.lengths[has_trace]
        else:
            sums = np.add.reduceat(np.where(finite, traces.data, 0), starts)
            means[has_trace] = sums / np.add.reduceat(finite, starts, dtype=np.int64)
        return np.asarray(abs(means - table.values[row]) > _ABSOLUTE_SLACK + _RELATIVE_SLACK * table.values[row])
