"""How coarsely a log's numbers were stored."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from physgrade.kinematics.series import roughness, without_gaps
from physgrade.scoring.table import Floats

SERVO_TICK_RAD = 2 * np.pi / 2**12
_LEAST_LEVELS = 4  # fewer different values than this lie on some grid by chance
_OFF_GRID = 0.02  # of a step, for decimals that were then stored in float32
_DECIMAL_STEPS = (0.1, 0.01, 0.001, 0.0001)
_MOST_STEPS = 20  # across a wider gap, the error in the step adds up


def quanta_of(series: Floats) -> Floats:
    """For each column of frames x columns, the step between the values that it can hold; 0 if too fine to tell."""
    values = without_gaps(series)
    if len(values) < _LEAST_LEVELS:
        return np.zeros(values.shape[1])
    gaps = np.diff(np.sort(values, axis=0), axis=0)
    gaps[gaps < 1e-12] = 0
    steps = np.maximum(_grid_steps(gaps), _decimal_step(values, gaps))
    # A joint at an even speed is on a grid too, but with no roughness.
    return np.maximum(steps * (roughness(series) > 1e-3 * steps), _float_steps(values))  # type: ignore[no-any-return]


def is_cut_short(series: Floats) -> bool:
    """Whether it was saved in float16 or to a few decimals. Whole numbers are more likely a count of encoder ticks."""
    values = without_gaps(series)
    if (values == values.round()).all():
        return False
    return _fits_type(values, np.float16) or _fits_decimals(values, _DECIMAL_STEPS[-1])


def _fits_type(values: Floats, kind: type[np.floating]) -> bool:
    with np.errstate(over="ignore"):
        return bool((values.astype(kind) == values).all())


def _fits_decimals(values: Floats, step: float) -> bool:
    return bool(np.abs(values / step - np.round(values / step)).max() < _OFF_GRID)


def _float_steps(values: Floats) -> Floats:
    """Going by the values and not by their type, since arrays are often widened again after they were narrowed."""
    for kind in (np.float16, np.float32):
        if _fits_type(values, kind):
            return np.spacing(np.abs(values.astype(kind))).mean(axis=0, dtype=np.float64)  # type: ignore[no-any-return]
    return np.zeros(values.shape[1])


def _decimal_step(values: Floats, gaps: Floats) -> float:
    if (gaps > 0).sum(axis=0).max() < 2 * _LEAST_LEVELS or not _fits_decimals(values, _DECIMAL_STEPS[-1]):
        return 0
    return next(step for step in _DECIMAL_STEPS if _fits_decimals(values, step))


def _grid_steps(gaps: Floats) -> Floats:
    """For steps of any size, such as an encoder's ticks. `gaps` lie between each column's sorted values."""
    smallest = np.where(gaps > 0, gaps, np.inf).min(axis=0)
    in_steps = gaps / smallest
    is_near = in_steps <= _MOST_STEPS
    is_on_grid = ((np.abs(in_steps - np.round(in_steps)) <= _OFF_GRID) | ~is_near).all(axis=0)
    # The more of the gaps are too wide to check, the more of the others it takes to rule out chance.
    least = (~is_near).sum(axis=0).clip(_LEAST_LEVELS - 1, 2 * _LEAST_LEVELS)
    is_rounded = is_on_grid & (((gaps > 0) & is_near).sum(axis=0) >= least)
    # A column that hardly moves has too few values to tell, but shares the step of the others.
    is_rounded |= np.isclose(smallest[:, None], smallest[is_rounded], rtol=_OFF_GRID, atol=0).any(axis=1)
    return np.where(is_rounded, smallest, 0)


def rounding_errors(series: Floats, quanta: Floats) -> Floats:
    """Errors of the size that rounding gives, the same each time. A value that stands still has none that vary."""
    changes = np.abs(np.diff(series, axis=0, prepend=series[:1])) > 0
    is_moving = maximum_filter1d(changes, 3, axis=0)
    return np.random.default_rng(0).uniform(-0.5, 0.5, series.shape) * quanta * is_moving
