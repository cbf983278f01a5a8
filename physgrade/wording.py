"""Phrases that the commands and the monitor share, so that they say the same thing in the same words."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from physgrade.scoring.names import are_known_to_differ

MOSTLY_TOO_SMOOTH = "most clips are too smooth: they may be frozen, which is clean on every axis"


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
    half = (cell_row["n_clips"] or 0) / 2
    others = {
        "most clips were measured on only some of their frames": (cell_row["n_truncated"] or 0) > half,
        MOSTLY_TOO_SMOOTH: (cell_row["n_too_smooth"] or 0) > half,
        "its clips and its ground truth were not measured alike (see reader_id), so jerk may not compare": (
            are_known_to_differ(cell_row["reader_id"], cell_row["gt_reader_id"])
        ),
    }
    return lost + unreliable + [text for text, holds in others.items() if holds]


def p_text(p: float | None) -> str:
    return "-" if p is None else "<0.0001" if p < 0.0001 else f"{p:.4f}"
