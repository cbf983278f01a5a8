"""Which clips moved between two sets of scores, and why."""

from functools import cache

import numpy as np

from physgrade.analysis.cells import Cells, ScoredCell
from physgrade.analysis.diff.causes import axes_reached, causes_of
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


def aligned(cell: ScoredCell, videos: list[str]) -> tuple[Ints, Floats, Floats]:
    """Its levels (severity first), values and rates for those videos: 0 and NaN where it has no scored clip."""
    levels, values, fps = np.vstack([cell.severity, cell.levels]), cell.clips.values, cell.clips.fps
    if videos == cell.clips.videos:
        return levels, values, fps
    position = {video: clip for clip, video in enumerate(cell.clips.videos)}
    clips = np.array([position.get(video, -1) for video in videos])
    found = clips >= 0
    return levels[:, clips] * found, np.where(found, values[:, clips], np.nan), np.where(found, fps[clips], np.nan)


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
    )


def _moved(old: ScoredCell, new: ScoredCell, causes: list[Cause]) -> list[MovedClip]:
    videos = videos_of(old, new)
    (before, old_values, old_fps), (after, new_values, new_fps) = aligned(old, videos), aligned(new, videos)
    moved = before[1:] != after[1:]
    remeasured = _differ(old_values, new_values)
    remeasured[JERK_ROW] |= _differ(old_fps, new_fps)
    blamed = np.zeros(len(videos), np.int64)  # a bit for each cause
    for bit, cause in enumerate(causes):
        reach = remeasured if cause.kind == "inputs" else np.array(axes_reached(cause, old, new))[:, None]
        blamed |= (moved & reach).any(axis=0) << bit
    # A record that came, went or failed has no level for a ladder or a band to move.
    if causes[0].kind == "inputs":
        blamed[(before[0] == 0) | (after[0] == 0)] = 1

    @cache
    def kinds(bits: int) -> tuple[CauseKind, ...]:
        return tuple(cause.kind for bit, cause in enumerate(causes) if bits >> bit & 1 or not bits)

    clips = np.flatnonzero(moved.any(axis=0))
    clips = clips[np.argsort(-np.abs(after[0] - before[0])[clips], kind="stable")]
    columns = (clips, before[:, clips].T, after[:, clips].T, blamed[clips])
    return [
        MovedClip(
            videos[clip],
            was[0] or None,
            now[0] or None,
            {axis: (was[row] or None, now[row] or None) for row, axis in _AXIS_ROWS if was[row] != now[row]},
            kinds(bits),
        )
        for clip, was, now, bits in zip(*(column.tolist() for column in columns), strict=True)
    ]


def _differ(old: Floats, new: Floats) -> Bools:
    return np.asarray((old != new) & ~(np.isnan(old) & np.isnan(new)))
