"""Measured values as text. A value is never rounded across the edge of its level."""

import math
from dataclasses import dataclass

from physgrade.scoring.axes import VERDICTS, Axis
from physgrade.scoring.thresholds import Thresholds

_DIGITS = range(3, 9)


def figure(value: float, low: float = -math.inf, high: float = math.inf) -> str:
    """Three significant digits, or as many more as it takes to stay at or above `low` and below `high`."""
    texts = (f"{value:,.{digits - 3}f}" if 999 < abs(value) < 1e9 else f"{value:.{digits}g}" for digits in _DIGITS)
    return next((text for text in texts if low <= float(text.replace(",", "")) < high), f"{value:.3g}")


def level_text(level: int | None) -> str:
    return f"{level} {VERDICTS[level - 1]}" if level else "not measured"


@dataclass(frozen=True)
class Ladders:
    """The edges by which one cell was scored."""

    thresholds: Thresholds | None  # None if they are no longer stored
    band: float | None  # the ground truth's median jerk

    def edges(self, axis: Axis) -> list[float]:
        """Where levels 2 to 5 begin, in the axis's own unit. Empty if they are not known."""
        scale = self.band if axis.is_relative else 1
        return [edge * scale for edge in self.thresholds.edges(axis)] if self.thresholds and scale else []

    def amount(self, axis: Axis, value: float, level: int) -> str:
        """For example `32 m/s³` or `72% of frames`."""
        return self.brief(axis, value, level) + " of frames" if axis.is_flag else self._in_unit(axis, value, level)

    def brief(self, axis: Axis, value: float, level: int) -> str:
        """For a table: `3.2×`, `12 mm` or `72%`."""  # noqa: RUF002
        if axis.is_relative:
            return self.ratio(axis, value, level) + "\N{MULTIPLICATION SIGN}"
        return self._scaled(axis, value, level, 100) + "%" if axis.is_flag else self._in_unit(axis, value, level)

    def ratio(self, axis: Axis, value: float, level: int) -> str:
        assert self.band
        return self._scaled(axis, value, level, 1 / self.band)

    def times_its_edge(self, axis: Axis, value: float, level: int) -> float | None:
        """The value as a multiple of the edge at which its level begins; None if the edges are not known.

        No multiple of zero exists, so a level that begins there is measured by how near the value is to the next one.
        """
        if not (edges := self.edges(axis)):
            return None
        if level == 1:
            return value / edges[0] if edges[0] else 0
        return value / edges[level - 2] if edges[level - 2] else 1 + value / edges[level - 1]

    def _in_unit(self, axis: Axis, value: float, level: int) -> str:
        return f"{self._scaled(axis, value, level, 1)} {axis.unit}"

    def _scaled(self, axis: Axis, value: float, level: int, factor: float) -> str:
        # Rounded, since 0.07 * 100 is a hair above 7.
        edges = [float(f"{edge * factor:.12g}") for edge in self.edges(axis)]
        return figure(value * factor, *[-math.inf, *edges, math.inf][level - 1 : level + 1] if edges else ())
