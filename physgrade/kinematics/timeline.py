"""From timestamps to evenly spaced frames, of which some may be missing."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from physgrade.errors import InputError
from physgrade.kinematics.series import roughness, unbroken_runs
from physgrade.limits import MAX_POSE_FRAMES
from physgrade.scoring.table import Floats, Ints

FPS_RANGE = (1, 10_000)  # below it, the number is more likely a time step
_SAME_RATE = 0.05  # a clock this close to `fps` only drifts, and its clip must still compare with the others
_DRIFT_FRAMES = 6
_LEAST_AGREEMENT = 0.3  # Times that keep no beat at all reach about 0.2 by chance.
_EVEN_ENOUGH = 1e-3  # of a frame
_CLEARLY_SMOOTHER = 0.8


@dataclass(frozen=True)
class Timeline:
    fps: float
    rows: Ints  # of the log, without those that repeat a timestamp
    frames: Ints  # the frame of each of those rows
    ticks: Floats  # the time of each, in frames

    def place(self, series: Floats) -> Floats:
        """Frames without a row are NaN."""
        placed, ticks = (np.full((self.frames[-1] + 1, *shape), np.nan) for shape in (series.shape[1:], ()))
        placed[self.frames], ticks[self.frames] = series[self.rows], self.ticks
        if np.abs(np.diff(self.ticks) - np.diff(self.frames)).max(initial=0) < _EVEN_ENOUGH:
            return placed
        # Uneven timestamps mean uneven sampling, or even sampling that was stamped late. The wrong reading adds jerk.
        resampled = _resampled(placed, ticks)
        return resampled if roughness(resampled).sum() < _CLEARLY_SMOOTHER * roughness(placed).sum() else placed


def timeline_of(timestamps: Floats, fps: float | None) -> Timeline:
    rows = np.flatnonzero(np.isfinite(timestamps))
    steps = np.diff(timestamps[rows])
    if (steps < 0).any():
        row = rows[(steps < 0).argmax() + 1]
        raise InputError(f"has a `timestamp` that goes back at row {row}. Sort the rows, or split the clip there.")
    rows = rows[np.diff(timestamps[rows], prepend=-np.inf) > 0]
    if len(timestamps) == len(rows) == 1 and fps:
        return Timeline(fps, rows, rows, np.zeros(1))
    if len(rows) < max(2, len(timestamps) / 10):
        raise InputError(
            f"has only {len(rows)} different values of `timestamp` in {len(timestamps)} rows. "
            "Save the seconds since the clip began, in float32 or float64."
        )
    seconds = timestamps[rows] - timestamps[rows[0]]
    if fps:
        seconds = seconds / _ticks_a_second(float(np.quantile(np.diff(seconds), 0.25, method="lower")), fps)
    frames = _frames(seconds, fps)
    rate = 1 / np.polyfit(frames, seconds, 1)[0]
    if not fps or abs(rate / fps - 1) > _SAME_RATE:
        fps = float(round(rate)) if abs(rate - round(rate)) < 0.01 * rate else float(f"{rate:.3g}")
    if not FPS_RANGE[0] <= fps <= FPS_RANGE[1]:
        raise InputError(f"has {rate:.3g} frames a second by its `timestamp`. Save that in seconds.")
    return Timeline(fps, rows, frames, seconds * rate)


def _ticks_a_second(step: float, fps: float) -> float:
    """Beside `fps`, the unit is plain: seconds, milli-, micro- or nanoseconds, or a count of frames."""
    if step == 1 and fps > 2:
        return fps
    return float(1000 ** np.clip(np.round(np.log10(step * fps) / 3), 0, 3))


def _frames(seconds: Floats, fps: float | None) -> Ints:
    """Rounds each time to a beat that follows the clock's drift, so that neither drift nor jitter looks like a gap."""
    intervals, rows = np.diff(seconds), np.arange(len(seconds))
    periods = [_period(intervals, fps)]
    slope, intercept = np.polyfit(rows, seconds, 1)
    is_on_a_line = np.abs((seconds - intercept) / slope - rows).max() < 0.6 and intervals.max() < 1.9 * periods[0]
    if is_on_a_line or np.abs(intervals / periods[0] - 1).max() < 0.4:
        return rows  # Nothing is missing, however uneven the rows are.
    if fps and abs(periods[0] * fps - 1) < 0.25:
        periods.append(1 / fps)
    ticks = max((seconds / period for period in periods), key=lambda ticks: np.abs(_beat(ticks)).mean())
    if np.abs(_beat(ticks)).mean() < _LEAST_AGREEMENT or ticks[-1] > 100 * len(rows):
        raise InputError(
            f"has a `timestamp` too uneven to tell missing frames from jitter: its steps run from "
            f"{intervals.min():.2g} to {intervals.max():.2g} s. Leave it out if the frames are evenly spaced, or else "
            "resample or split them."
        )
    if ticks[-1] >= MAX_POSE_FRAMES:
        raise InputError(f"spans over {MAX_POSE_FRAMES:,} frames by its `timestamp`. Split the clip at its pauses.")
    nearest = np.round(ticks - np.unwrap(np.angle(_beat(ticks))) / (2 * np.pi))
    steps = np.where(np.diff(ticks) < 1.25, 1, np.maximum(np.diff(nearest), 1))
    return np.concatenate([[0], np.cumsum(steps)]).astype(np.int64)


def _period(steps: Floats, fps: float | None) -> float:
    """The mean of the steps that skip no frame."""
    period = float(np.quantile(steps, 0.5, method="lower"))
    if fps and period * fps > 1.25 and (steps * fps < 1.1).mean() > 0.15:
        return 1 / fps  # Many steps skip a frame.
    return float(steps[np.round(steps / period) == 1].mean())


def _beat(ticks: Floats) -> NDArray[np.complex128]:
    """Its angle is how late the rows nearby are, and its size is how well they agree on that."""
    return gaussian_filter1d(np.exp(2j * np.pi * ticks), _DRIFT_FRAMES)


def _resampled(series: Floats, ticks: Floats) -> Floats:
    even = series.copy()
    for run in unbroken_runs(series):
        if len(times := ticks[run]) > 2:
            spline = CubicSpline(times, series[run])
            values = spline(np.linspace(times[0], times[-1], len(times)))
            # A spline overshoots, which would push a joint that rests on its limit past it.
            even[run] = np.clip(values, series[run].min(axis=0), series[run].max(axis=0))
    return even
