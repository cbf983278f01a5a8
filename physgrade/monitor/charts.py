"""The geometry of a clip's charts. Every position is in percent of the chart, from its top left."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from physgrade.monitor.traces import Footage, Series
from physgrade.reading import Reading, figure
from physgrade.scoring.axes import LEVELS, Axis
from physgrade.scoring.table import Floats

_MOST_POINTS = 2400
_ROOM_FOR_A_LABEL = 5.5
_FLAG_OFF, _FLAG_ON = 84.0, 30.0


@dataclass(frozen=True)
class Mark:
    y: float
    label: str | None  # None where it would collide with the one above
    level: int | None = None  # the one that begins here


@dataclass(frozen=True)
class Chart:
    axis: Axis
    line: str | None  # an SVG path
    real_line: str | None
    marks: list[Mark]
    edges: list[float]  # in the trace's unit; none if they are not known


def chart_of(axis: Axis, reading: Reading, generated: Footage | None, real: Footage | None, n_frames: int) -> Chart:
    own = generated.series.get(axis.name) if generated else None
    truth = real.series.get(axis.name) if real and own else None
    if truth:
        shown = truth.frames < n_frames
        truth = Series(truth.frames[shown], truth.values[shown]) if shown.any() else None
    edges = _edges(axis, reading)
    if own is None:
        return Chart(axis, None, None, [], edges)
    y_of: Callable[[Floats], Floats]
    if axis.is_flag:
        y_of, marks = _flag_heights, [Mark(_FLAG_ON, "yes"), Mark(_FLAG_OFF, "no")]
    else:
        y_of, marks = _log_scale(np.concatenate([series.values for series in (own, truth) if series]), edges)
    line, real_line = (_path(series, y_of, n_frames, axis.is_flag) if series else None for series in (own, truth))
    return Chart(axis, line, real_line, marks, edges)


def frame_ticks(n_frames: int) -> range:
    steps = (digit * 10**power for power in range(20) for digit in (1, 2, 5))
    return range(0, n_frames, next(step for step in steps if n_frames / step <= 10))


def _edges(axis: Axis, reading: Reading) -> list[float]:
    """An axis that was not judged gets none, or its trace would seem to have a level."""
    if not reading.thresholds or not reading.level(axis):
        return []
    scale = reading.band if axis.is_relative and reading.band else 1
    return [edge * scale for edge in reading.thresholds.edges(axis)]


def _flag_heights(values: Floats) -> Floats:
    return np.where(values > 0, _FLAG_ON, _FLAG_OFF)


def _log_scale(values: Floats, edges: list[float]) -> tuple[Callable[[Floats], Floats], list[Mark]]:
    """Logarithmic, since one spike would otherwise press the four edges into a line."""
    positive = values[np.isfinite(values) & (values > 0)]
    landmarks = [edge for edge in edges if edge > 0] or [float(np.median(positive)) if len(positive) else 1.0]
    high = max(float(positive.max(initial=0)), 1.4 * landmarks[-1])
    low = float(np.clip(positive.min(initial=math.inf), landmarks[0] / 5, landmarks[0] / 2))

    def y_of(heights: Floats) -> Floats:
        rise = (np.log(np.maximum(heights, low)) - math.log(low)) / (math.log(high) - math.log(low))
        return np.asarray(95 - 84 * rise)

    levels = [(edge, figure(edge), level) for level, edge in zip(LEVELS[1:], edges, strict=False)]
    marks: list[Mark] = []
    last_label = -math.inf
    for value, label, level in [(high, figure(high), None), *reversed(levels), (low, f"≤ {figure(low)}", None)]:
        y = float(y_of(np.array(value)))
        # An edge's label comes before that of the scale's top.
        if level and len(marks) == 1 and y - last_label < _ROOM_FOR_A_LABEL:
            marks, last_label = [], -math.inf
        has_room = y - last_label >= _ROOM_FOR_A_LABEL
        marks.append(Mark(y, label if has_room else None, level))
        last_label = y if has_room else last_label
    return y_of, marks


def _path(series: Series, y_of: Callable[[Floats], Floats], n_frames: int, as_steps: bool) -> str:
    """A frame that is not finite leaves a gap."""
    finite = np.isfinite(series.values)
    gaps_before = np.cumsum(~finite)[finite]
    x, y = 100 * (series.frames[finite] + 0.5) / n_frames, y_of(series.values[finite])
    kept = _extremes(y)
    points = zip(x[kept].tolist(), y[kept].tolist(), np.diff(gaps_before[kept], prepend=-1).tolist(), strict=True)
    if as_steps:
        half = 50 * (series.frames[1] - series.frames[0] if len(series.frames) > 1 else 1) / n_frames
        return "".join(
            (f"M{x - half:.2f} {y:.0f}" if after_gap else f"V{y:.0f}") + f"H{x + half:.2f}"
            for x, y, after_gap in points
        )
    return "".join(f"M{x:.2f} {y:.1f}h0" if after_gap else f"L{x:.2f} {y:.1f}" for x, y, after_gap in points)


def _extremes(y: Floats) -> list[int]:
    """The points to draw. A very long trace keeps the highest and lowest of each stretch, so no spike is lost."""
    if len(y) <= _MOST_POINTS:
        return list(range(len(y)))
    stretches = np.array_split(np.arange(len(y)), _MOST_POINTS // 2)
    return sorted({int(part[pick(y[part])]) for part in stretches for pick in (np.argmin, np.argmax)})
