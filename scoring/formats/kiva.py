"""The KIVA shape: one file, whose records hold their own per-frame series."""

import math
from dataclasses import replace
from typing import Any, TypedDict

import msgspec
import numpy as np

from physgrade.limits import MAX_FRAMES
from physgrade.scoring.axes import AXES, AXIS_NAMES, Axis
from physgrade.scoring.formats.clip import Clip, FieldError, error_in, reason_text, section, why_invalid
from physgrade.scoring.formats.jsonl import Record
from physgrade.scoring.names import CELL_PARTS
from physgrade.scoring.table import ClipTable, Floats
from physgrade.scoring.thresholds import Thresholds

SHAPE = "KIVA"
_NUMBER_OR_NULL = {float, int, type(None)}


class _Detector(TypedDict, total=False):
    units: str
    per_frame: list[float]


_Detectors = TypedDict("_Detectors", dict.fromkeys(AXIS_NAMES, _Detector), total=False)  # type: ignore[misc]
_KEYS_READ = ("video", "path", "source_path", "clip", "error", "metrics", "role", *CELL_PARTS)
_Record = TypedDict("_Record", dict.fromkeys(_KEYS_READ, Any) | {"violations": _Detectors}, total=False)  # type: ignore[misc]
_DECODER = msgspec.json.Decoder(_Record)


def skim(line: str) -> Record | None:
    """A well-formed KIVA record without its `segments` and `intervals`, which are most of it and are never used.

    None for any other line, which then has to be parsed in full.
    """
    if '"violations"' not in line:
        return None
    try:
        record: Record = _DECODER.decode(line)  # type: ignore[assignment]
    except (msgspec.DecodeError, RecursionError):
        return None
    if not is_kiva(record):
        return None
    for detector in record["violations"].values():
        if (series := detector.get("per_frame")) is not None:
            detector["per_frame"] = np.fromiter(series, np.float64, len(series))
    return record


def is_kiva(record: Record) -> bool:
    return "violations" in record and "metrics" not in record


def read_clip(record: Record) -> Clip:
    if error := error_in(record):
        return Clip(failure=reason_text(error))
    clip, detectors, frames = Clip(shape=SHAPE), section(record, "violations"), 0
    for row, axis in enumerate(AXES):
        detector = section(detectors, axis.name)
        series = detector.get("per_frame")
        if detector.get("units", axis.kiva.units) != axis.kiva.units:
            raise FieldError(f"gives {axis.name} in {detector['units']!r:.40}, where {axis.kiva.units} is expected.")
        if not isinstance(series, list | np.ndarray):
            clip.reasons[axis.name] = f"the record has no {axis.name} series"
            continue
        if len(series) > MAX_FRAMES:
            raise FieldError(f"has a {axis.name} series over the limit of {MAX_FRAMES:,} frames.")
        frames = max(frames, len(series))
        trace = _trace(axis, series)
        if problem := _why_unmeasured(axis, trace):
            clip.reasons[axis.name] = problem
            continue
        clip.traces[row], clip.first_frames[row] = trace, axis.kiva.padding_front
        if not axis.kiva.cut:
            clip.values[row] = float(trace.mean())
    clip.n_frames = clip.n_frames_scored = frames or math.nan
    return clip


def _trace(axis: Axis, series: list[object] | Floats) -> Floats:
    inner = series[axis.kiva.padding_front : len(series) - axis.kiva.padding_back]
    # NumPy would read "1" and true as numbers.
    if type(inner) is list and not _NUMBER_OR_NULL.issuperset(map(type, inner)):
        return np.full(len(inner), np.nan)
    try:
        return np.asarray(inner, np.float64) / axis.kiva.divisor
    except OverflowError:
        return np.full(len(inner), np.inf)


def _why_unmeasured(axis: Axis, trace: Floats) -> str | None:
    if not len(trace):
        return f"the {axis.name} series is too short"
    if not np.isfinite(trace).all():
        return f"the {axis.name} series has frames that are not finite numbers"
    return None if axis.kiva.cut else why_invalid(axis, float(trace.mean()))


def with_cuts_applied(table: ClipTable, thresholds: Thresholds) -> ClipTable:
    """Turns degrees and speeds into 0/1. It is a step of its own so that a stored table suits any thresholds."""
    if table.shape != SHAPE:
        return table
    values, traces = table.values.copy(), list(table.traces)
    for row, axis in enumerate(AXES):
        if axis.kiva.cut:
            raw = traces[row]
            flags = raw.data > thresholds.sections["kiva"][axis.kiva.cut]
            counts = np.diff(np.concatenate([[0], np.cumsum(flags)])[raw.offsets])
            np.divide(counts, raw.lengths, out=values[row], where=raw.lengths > 0)
            traces[row] = replace(raw, data=flags.astype(np.float32))
    return replace(table, values=values, traces=tuple(traces))
