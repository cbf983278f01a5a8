"""The geometry of a clip's charts. Every position is in percent of the chart, from its top left."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from physgrade.figures import figure
from physgrade.monitor.traces import ClipTraces, RealClip, Series
from physgrade.reading import AXIS_NAMED, Event, Reading
from physgrade.scoring.axes import LEVELS, Axis
from physgrade.scoring.table import Floats

_MOST_POINTS = 2400
_MOST_FRAMES_FROM_A_PEAK = 6
_ROOM_FOR_A_LABEL = 6.5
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


def chart_of(axis: Axis, reading: Reading, traces: ClipTraces, n_frames: int) -> Chart:
    own = traces.generated.series.get(axis.name) if traces.generated else None
    truth = _lined_up(traces.real, axis, n_frames) if traces.real and own else None
    # An axis that was not judged gets no edges, or its trace would seem to have a level.
    edges = reading.ladders.edges(axis) if reading.level(axis) else []
    if own is None:
        return Chart(axis, None, None, [], edges)
    y_of: Callable[[Floats], Floats]
    if axis.is_flag:
        y_of, marks = _flag_heights, [Mark(_FLAG_ON, "yes"), Mark(_FLAG_OFF, "no")]
    else:
        y_of, marks = _log_scale(np.concatenate([series.values for series in (own, truth) if series]), edges)
    line, real_line = (_path(series, y_of, n_frames, axis.is_flag) if series else None for series in (own, truth))
    return Chart(axis, line, real_line, marks, edges)


def loop_of(event: Event, stride: int) -> tuple[int, int]:
    """The first and last frame of a loop that shows the event: around its peak, if it is long.

    Jerk and teleport compare a frame with those before it, so the glitch itself can come before the event does.
    """
    (first, last), peak, reach = event["frames"], event["peak_frame"], _MOST_FRAMES_FROM_A_PEAK * stride
    lead = (AXIS_NAMED[event["metric"]].first_frame + 1) * stride
    return max(0, max(first, peak - reach) - lead), min(last, peak + reach) + stride


def _lined_up(real: RealClip, axis: Axis, n_frames: int) -> Series | None:
    """The real clip's trace, in the frames of the generated one."""
    if (series := real.footage.series.get(axis.name)) is None:
        return None
    shown = (frames := series.frames / real.pace) < n_frames
    return Series(frames[shown], series.values[shown]) if shown.any() else None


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
            (f"M{x - half:.3f} {y:.0f}" if after_gap else f"V{y:.0f}") + f"H{x + half:.3f}"
            for x, y, after_gap in points
        )
    return "".join(f"M{x:.3f} {y:.1f}h0" if after_gap else f"L{x:.3f} {y:.1f}" for x, y, after_gap in points)


def _extremes(y: Floats) -> list[int]:
    """The points to draw. A very long trace keeps the highest and lowest of each stretch, so no spike is lost."""
    if len(y) <= _MOST_POINTS:
        return list(range(len(y)))
    stretches = np.array_split(np.arange(len(y)), _MOST_POINTS // 2)
    return sorted({int(part[pick(y[part])]) for part in stretches for pick in (np.argmin, np.argmax)})
