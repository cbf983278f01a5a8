"""Phrases that the commands and the monitor share, so that they say the same thing in the same words."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def share(part: int | None, whole: int | None) -> str:
    """A dash where nothing was measured. Rounding never turns some into none, or most into all."""
    if not whole or part is None:
        return "-"
    rounded = f"{part / whole:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(rounded, rounded) if 0 < part < whole else rounded


def duration(span: timedelta) -> str:
    seconds = abs(span.total_seconds())
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


def caveats(cell_row: Mapping[str, Any]) -> list[str]:
    """Why a cell's scores cannot be taken at face value, from its row of cells.parquet."""
    lost = [f"{lost['axis']} is not measured in most clips: {lost['reason']}" for lost in cell_row["lost_axes"] or []]
    unreliable = [
        f"{axis} is unreliable: real footage scores badly on it too, so the pose reader is at fault"
        for axis in cell_row["unreliable_axes"] or []
    ]
    return lost + unreliable
