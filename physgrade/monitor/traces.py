"""A clip's traces and those of the same episode's ground truth, from the parsed tables in the store."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from physgrade.scoring.axes import AXES
from physgrade.scoring.formats.kiva import SHAPE as KIVA
from physgrade.scoring.formats.kiva import with_cuts_applied
from physgrade.scoring.names import pairing_key
from physgrade.scoring.table import ClipTable, Floats, Ints
from physgrade.scoring.thresholds import Thresholds
from physgrade.store.clips import StoredCell
from physgrade.store.table_cache import TableCache


@dataclass(frozen=True)
class Series:
    frames: Ints  # counted in the video
    values: Floats


@dataclass(frozen=True)
class Footage:
    """One clip, generated or real."""

    series: dict[str, Series]  # by axis, for those that have a trace
    fps: float | None  # of the video, so before striding
    stride: int
    n_frames: int | None  # of the video
    n_frames_scored: int | None

    @classmethod
    def of(cls, table: ClipTable, clip: int, thresholds: Thresholds | None) -> Self:
        table = table.part(clip, clip + 1)
        # Without the cuts, such a series is in degrees or a speed, and not the 0/1 that was scored.
        lacks_cuts = table.shape == KIVA and thresholds is None
        table = with_cuts_applied(table, thresholds) if thresholds else table
        stride = int(table.strides[0])
        series = {
            axis.name: Series(
                (np.arange(len(traces.data)) + traces.first_frames[0]) * stride, traces.data.astype(float)
            )
            for axis, traces in zip(AXES, table.traces, strict=True)
            if np.isfinite(traces.data).any() and not (lacks_cuts and axis.kiva.cut)
        }
        fps, whole, scored = (float(of[0]) * stride for of in (table.fps, table.n_frames, table.n_frames_scored))
        return cls(series, fps if fps > 0 else None, stride, _count(whole), _count(scored))


@dataclass(frozen=True)
class ClipTraces:
    generated: Footage | None  # None if its table is no longer stored
    real: Footage | None
    about_real: str | None  # why there is none, or why it does not line up


def traces_of(stored: StoredCell, video: str) -> ClipTraces:
    cache = TableCache(stored.out.tables)
    table = cache.load(stored.scores.table)
    if table is None:
        return ClipTraces(None, None, None)
    generated = Footage.of(table, table.videos.index(video), stored.thresholds)
    if stored.scores.gt_table is None:
        return ClipTraces(generated, None, "This cell has no ground truth.")
    if (truth := cache.load(stored.scores.gt_table)) is None:
        return ClipTraces(generated, None, "The ground truth's traces are no longer stored. Rescore with --force.")
    key = pairing_key(video, table.cell)
    twins = [clip for clip, name in enumerate(truth.videos) if pairing_key(name, truth.cell) == key]
    if len(twins) != 1:
        found = f"{len(twins)} clips for this episode, so none is drawn" if twins else "no clip of this episode"
        return ClipTraces(generated, None, f"The ground truth has {found}.")
    real = Footage.of(truth, twins[0], stored.thresholds)
    if not real.series:
        return ClipTraces(generated, None, "The ground truth has no traces of this episode.")
    if generated.fps and real.fps and not math.isclose(generated.fps, real.fps, rel_tol=1e-3):
        rates = f"The ground truth is at {real.fps:g} fps and this clip at {generated.fps:g}"
        return ClipTraces(generated, real, f"{rates}, so the same frame is not the same moment.")
    return ClipTraces(generated, real, None)


def _count(frames: float) -> int | None:
    return int(frames) if 0 < frames < math.inf else None
