"""Which clips moved between two sets of scores, and why."""

from functools import cache
from typing import NamedTuple

import numpy as np

from physgrade.analysis.cells import Cells, ScoredCell
from physgrade.analysis.diff.causes import causes_of, reach_of
from physgrade.analysis.diff.changes import Cause, CauseKind, CellChange, MovedClip
from physgrade.scoring.axes import AXIS_NAMES, JERK_ROW
from physgrade.scoring.table import Bools, Floats, Ints
from physgrade.wording import caveats

_AXIS_ROWS = list(enumerate(AXIS_NAMES, 1))


def diff(old: Cells, new: Cells) -> list[CellChange]:
    """The cells with the most moved clips come first."""
    found = []
    for name in sorted({*old, *new}):
        before, after = old.get(name), new.get(name)
        if (before and before.signature) != (after and after.signature):
            found.append(_change(name, before, after))
    return sorted(found, key=lambda cell: -len(cell.clips))


class Aligned(NamedTuple):
    """A cell's scores for a list of videos: 0 or NaN where it has no scored clip."""

    levels: Ints  # severity, and then each axis
    values: Floats
    fps: Floats
    pct_flagged: Floats


def aligned(cell: ScoredCell, videos: list[str]) -> Aligned:
    own = Aligned(np.vstack([cell.severity, cell.levels]), cell.clips.values, cell.clips.fps, cell.pct_flagged)
    if videos == cell.clips.videos:
        return own
    position = {video: clip for clip, video in enumerate(cell.clips.videos)}
    clips = np.array([position.get(video, -1) for video in videos])
    found = clips >= 0
    return Aligned(own.levels[:, clips] * found, *(np.where(found, part[..., clips], np.nan) for part in own[1:]))


def videos_of(old: ScoredCell, new: ScoredCell) -> list[str]:
    return old.clips.videos if old.clips.videos == new.clips.videos else sorted({*old.clips.videos, *new.clips.videos})


def _change(name: str, old: ScoredCell | None, new: ScoredCell | None) -> CellChange:
    if old and new:
        causes = causes_of(old, new)
        clips = _moved(old, new, causes)
    else:
        causes, clips = [Cause("inputs", "it had no scores before" if new else "it has no scores any more")], []
    steps = [clip.new - clip.old for clip in clips if clip.old and clip.new]
    return CellChange(
        cell=name,
        change="changed" if old and new else "added" if new else "removed",
        causes=causes,
        old_n_clips=old.row["n_clips"] if old else None,
        new_n_clips=new.row["n_clips"] if new else None,
        old_n_severe=old.row["n_severe"] if old else None,
        new_n_severe=new.row["n_severe"] if new else None,
        n_worse=sum(step > 0 for step in steps),
        n_better=sum(step < 0 for step in steps),
        clips=clips,
        caveats=list(dict.fromkeys(text for side in (new, old) if side for text in caveats(side.row))),
        old_pct_flagged=old.row["pct_flagged"] if old else None,
        new_pct_flagged=new.row["pct_flagged"] if new else None,
        old_gt_pct_flagged=old.row["gt_pct_flagged"] if old else None,
        new_gt_pct_flagged=new.row["gt_pct_flagged"] if new else None,
    )


def _moved(old: ScoredCell, new: ScoredCell, causes: list[Cause]) -> list[MovedClip]:
    videos = videos_of(old, new)
    earlier, later = aligned(old, videos), aligned(new, videos)
    before, after = earlier.levels, later.levels
    # Format 1 has no flagged share, and gaining one is no move.
    both_have_shares = all(side.row["n_segmented"] is not None for side in (old, new))
    # These rows are those of `reach_of`.
    moved = np.vstack([before != after, _differ(earlier.pct_flagged, later.pct_flagged) & both_have_shares])
    remeasured = _differ(earlier.values, later.values)
    remeasured[JERK_ROW] |= _differ(earlier.fps, later.fps)
    remeasured = np.vstack([np.zeros(len(videos), bool), remeasured, remeasured.any(axis=0)])
    blamed = np.zeros(len(videos), np.int64)  # a bit for each cause
    for bit, cause in enumerate(causes):
        reach = remeasured if cause.kind == "inputs" else np.array(reach_of(cause, old, new))[:, None]
        blamed |= (moved & reach).any(axis=0) << bit
    # A record that came, went or failed has no level for a ladder or a band to move.
    if causes[0].kind == "inputs":
        blamed[(before[0] == 0) | (after[0] == 0)] = 1

    @cache
    def kinds(bits: int) -> tuple[CauseKind, ...]:
        return tuple(cause.kind for bit, cause in enumerate(causes) if bits >> bit & 1 or not bits)

    clips = np.flatnonzero(moved.any(axis=0))
    share_steps = np.nan_to_num(np.abs(later.pct_flagged - earlier.pct_flagged))
    clips = clips[np.lexsort((-share_steps[clips], -np.abs(after[0] - before[0])[clips]))]
    shares = np.array([earlier.pct_flagged[clips], later.pct_flagged[clips]]).T
    columns = (
        clips,
        before[:, clips].T,
        after[:, clips].T,
        blamed[clips],
        np.where(np.isnan(shares), np.array(None), shares),
    )
    return [
        MovedClip(
            videos[clip],
            was[0] or None,
            now[0] or None,
            {axis: (was[row] or None, now[row] or None) for row, axis in _AXIS_ROWS if was[row] != now[row]},
            kinds(bits),
            *pct_flagged,
        )
        for clip, was, now, bits, pct_flagged in zip(*(column.tolist() for column in columns), strict=True)
    ]


def _differ(old: Floats, new: Floats) -> Bools:
    return np.asarray((old != new) & ~(np.isnan(old) & np.isnan(new)))
