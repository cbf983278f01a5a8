"""A clip's traces and those of the same episode's ground truth, from the parsed tables in the store."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from physgrade.scoring.axes import AXES
from physgrade.scoring.formats.kiva import SHAPE as KIVA
from physgrade.scoring.ground_truth import band_of
from physgrade.scoring.names import pairing_key
from physgrade.scoring.preparation import prepared
from physgrade.scoring.severity import grade
from physgrade.scoring.table import ClipTable, Floats
from physgrade.scoring.thresholds import Thresholds
from physgrade.store.clips import StoredCell
from physgrade.store.table_cache import TableCache


@dataclass(frozen=True)
class Series:
    frames: Floats  # counted in the video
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
        table = prepared(table, thresholds) if thresholds else table
        stride = int(table.strides[0])
        series = {
            axis.name: Series(
                (np.arange(len(traces.data), dtype=float) + traces.first_frames[0]) * stride, traces.data.astype(float)
            )
            for axis, traces in zip(AXES, table.traces, strict=True)
            if np.isfinite(traces.data).any() and not (lacks_cuts and axis.kiva.cut)
        }
        fps, whole, scored = (float(of[0]) * stride for of in (table.fps, table.n_frames, table.n_frames_scored))
        return cls(series, fps if fps > 0 else None, stride, _count(whole), _count(scored))


@dataclass(frozen=True)
class RealClip:
    """The ground truth's clip of the same episode, judged by the same thresholds."""

    cell: str  # the one that lends it
    video: str
    footage: Footage
    pace: float  # how many of its frames pass in one of the generated clip's
    values: dict[str, tuple[float, int]]  # the value and the level of each axis that has both
    severity: int | None


@dataclass(frozen=True)
class ClipTraces:
    generated: Footage | None  # None if its table is no longer stored
    real: RealClip | None = None
    about_real: str | None = None  # why there is none, or how it is lined up


def traces_of(stored: StoredCell, video: str) -> ClipTraces:
    cache = TableCache(stored.out.tables)
    table = cache.load(stored.scores.table)
    if table is None:
        return ClipTraces(None)
    generated = Footage.of(table, table.videos.index(video), stored.thresholds)
    if stored.scores.gt_table is None:
        return ClipTraces(generated, None, "This cell has no ground truth.")
    if (truth := cache.load(stored.scores.gt_table)) is None:
        return ClipTraces(generated, None, "The ground truth's traces are no longer stored. Rescore with `--force`.")
    key = pairing_key(video, table.cell)
    twins = [clip for clip, name in enumerate(truth.videos) if pairing_key(name, truth.cell) == key]
    if len(twins) != 1:
        found = f"{len(twins)} clips for this episode, so none is shown" if twins else "no clip of this episode"
        return ClipTraces(generated, None, f"The ground truth has {found}.")
    real = _real_clip(truth, twins[0], stored.thresholds, generated.fps)
    if not math.isclose(real.pace, 1, rel_tol=1e-3):
        rates = f"The real clip is at {real.footage.fps:g} fps and this one at {generated.fps:g}"
        return ClipTraces(generated, real, f"{rates}, so they are lined up by time.")
    return ClipTraces(generated, real, None if real.footage.series else "The real clip has no traces.")


def _real_clip(truth: ClipTable, clip: int, thresholds: Thresholds | None, generated_fps: float | None) -> RealClip:
    footage, values, severity = Footage.of(truth, clip, thresholds), {}, None
    if thresholds:
        truth = prepared(truth, thresholds)
        grades = grade(truth.values, truth.fps, band_of(truth, thresholds), thresholds)
        measured = zip(AXES, truth.values[:, clip].tolist(), grades.levels[:, clip].tolist(), strict=True)
        values = {axis.name: (value, level) for axis, value, level in measured if level}
        severity = int(grades.severity[clip]) or None
    pace = footage.fps / generated_fps if footage.fps and generated_fps else 1
    return RealClip(truth.cell, truth.videos[clip], footage, pace, values, severity)


def _count(frames: float) -> int | None:
    return int(frames) if 0 < frames < math.inf else None
