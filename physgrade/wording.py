"""Phrases that the commands and the monitor share, so that they say the same thing in the same words."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from physgrade.scoring.names import CELL_PARTS, are_known_to_differ, parts_of

MOSTLY_TOO_SMOOTH = "most clips are too smooth: they may be frozen, which is clean on every axis"
_MOST_NAMED = 3
_CODES = {
    "missing_input": "the scorer lacked ",
    "too_few_frames": "too few frames: ",
    "unobservable": "it cannot be observed: ",
    "degenerate_input": "the input is degenerate: ",
    "error": "the scorer failed: ",
}
_CODED_REASON = re.compile(rf"(?<![\w/])({'|'.join(_CODES)}):(\S+)")


def without_codes(text: str) -> str:
    """Puts the scorer's reasons, such as `missing_input:joint_limits`, into words. A path keeps its underscores."""
    return _CODED_REASON.sub(
        lambda found: _CODES[found[1]] + (found[2] if "/" in found[2] else found[2].replace("_", " ")), text
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def share(part: float | None, whole: int | None, decimals: int = 0) -> str:
    """A dash where nothing was measured. Rounding never turns some into none, or most into all."""
    if not whole or part is None:
        return "-"
    rounded, step = f"{part / whole:.{decimals}%}", 10**-decimals
    if 0 < part < whole:
        return {0.0: f"<{step:g}%", 100.0: f">{100 - step:g}%"}.get(float(rounded.removesuffix("%")), rounded)
    return rounded


def percent(pct: float | None, decimals: int = 0) -> str:
    """As `share`, for a number from 0 to 100."""
    return share(pct, 100, decimals)


def duration(span: timedelta) -> str:
    seconds = abs(span.total_seconds())
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


def clock(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M %Z}"


def ago(time: datetime) -> str:
    """Also for a time to come."""
    span = datetime.now(UTC) - time
    return f"{duration(span)} ago" if span >= timedelta() else f"in {duration(span)}"


def caveats(cell_row: Mapping[str, Any]) -> list[str]:
    """Why a cell's scores cannot be taken at face value, from its row of cells.parquet."""
    lost = [
        f"{lost['axis']} is not measured in most clips: {without_codes(lost['reason'])}"
        for lost in cell_row["lost_axes"] or []
        if lost["axis"] not in (cell_row.get("absent_axes") or [])
    ]
    unreliable = [
        f"{axis} is unreliable: {_why_unreliable(axis, cell_row)}" for axis in cell_row["unreliable_axes"] or []
    ]
    half = (cell_row["n_clips"] or 0) / 2
    others = {
        "most clips were measured on only some of their frames": (cell_row["n_truncated"] or 0) > half,
        MOSTLY_TOO_SMOOTH: (cell_row["n_too_smooth"] or 0) > half,
        "its clips and its ground truth were not measured alike (see reader_id), so jerk may not compare": (
            are_known_to_differ(cell_row["reader_id"], cell_row["gt_reader_id"])
        ),
    }
    if gap := cell_row.get("jerk_gap"):
        unreliable.append(two_estimators(gap))
    return lost + unreliable + [text for text, holds in others.items() if holds] + _flagged_caveats(cell_row)


def two_estimators(jerk_gap: float) -> str:
    return (
        f"even its smoothest generated clip has {jerk_gap:,.0f} times the jerk of the roughest real one. The likely "
        "cause is two estimators, such as encoder logs for the real footage and a pose estimator for the generated "
        "clips; jerk then measures the estimator's noise. If so, read the real videos with the same estimator"
    )


def _why_unreliable(axis: str, cell_row: Mapping[str, Any]) -> str:
    if axis == "joint_limit" and (joint := cell_row.get("gt_past_limit")):
        return (
            f"in real footage too, {joint['name']} goes up to {abs(joint['by']):.2g} {joint['unit']} past the limit "
            f"in the URDF. Raise limit_margin_{joint['unit']} in the robot file by more than that, and measure again"
        )
    return (
        "real footage scores badly on it too, so the pose reader is at fault. "
        "To fit the thresholds to that reader, run: physgrade calibrate"
    )


def _flagged_caveats(cell_row: Mapping[str, Any]) -> list[str]:
    if cell_row.get("pct_flagged") is None:
        return []
    found = [
        f"the flagged share leaves out {axis}, on which there is too little real footage to fit a cut"
        for axis in cell_row["segment_axes"]
        if cell_row["segment_cuts"][axis] is None and axis not in cell_row["absent_axes"]
    ]
    if 2 * cell_row["n_segmented"] < cell_row["n_clips"]:
        found.append("most clips lack a trace or an axis, and are left out of the flagged share")
    return found


def absent_axes_notes(cell_rows: Iterable[Mapping[str, Any]]) -> list[str]:
    """The axes that the scorer does not measure at all, said once for these cells. `caveats` leaves them out."""
    rows = [row for row in cell_rows if row["n_clips"]]
    by_axes: dict[tuple[str, ...], list[str]] = {}
    for row in rows:
        if axes := row.get("absent_axes"):
            by_axes.setdefault(tuple(axes), []).append(row["cell"])
    return [
        f"The records{_among(cells, [row['cell'] for row in rows])} have no {listed(axes, 'or')} values, "
        "so severity rests on the other axes."
        for axes, cells in by_axes.items()
    ]


def listed(names: Iterable[str], last_word: str = "and") -> str:
    *others, last = names
    return f"{', '.join(others)} {last_word} {last}" if others else last


def _among(cells: list[str], every_cell: list[str]) -> str:
    """Names some of the cells as briefly as their paths allow."""
    if len(cells) == len(every_cell):
        return ""
    for part in CELL_PARTS:
        names = {parts_of(cell)[part] for cell in cells}
        if None not in names and sum(parts_of(cell)[part] in names for cell in every_cell) == len(cells):
            return f" of {listed(sorted(map(str, names)))}"
    more = [counted(len(cells) - _MOST_NAMED, "more cell")] if len(cells) > _MOST_NAMED else []
    return f" of {listed(cells[:_MOST_NAMED] + more)}"


def p_text(p: float | None) -> str:
    return "-" if p is None else "<0.0001" if p < 0.0001 else f"{p:.4f}"
