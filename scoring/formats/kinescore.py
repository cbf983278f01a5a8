"""The kinescore shape: a record of metrics for each clip, nested or flat. Its traces are in two more files."""

import math
import re

from physgrade.limits import MAX_FRAMES
from physgrade.public_text import public_reason
from physgrade.scoring.axes import AXES, AXIS_NAMES
from physgrade.scoring.formats.clip import (
    Clip,
    FieldError,
    error_in,
    is_stated,
    reason_text,
    section,
    whole_number,
    why_invalid,
)
from physgrade.scoring.formats.jsonl import Record
from physgrade.scoring.table import Culprit

SHAPE = "kinescore"
# `physgrade measure` writes the same keys, but from other keypoints, so its numbers count as a shape of their own.
OWN_SHAPE = "physgrade"
# Culprits get published, so a name must read as a URDF's joint or as two of its links, and not as a path or an address.
_PART_NAME = re.compile(r"\w[\w.:+-]*(?:[/ ]\w[\w.:+-]*)*")


def read_clip(record: Record) -> Clip:
    own_reasons = section(record, "metrics_unavailable")
    status = record.get("status") or "ok"
    if status not in ("ok", "failed"):
        raise FieldError(f"has `status` {status!r:.40}, where 'ok' or 'failed' belongs. Correct the record.")
    error = error_in(record)
    if status == "failed" or error:
        reason = error or own_reasons.get(AXES[0].metric) or next(iter(own_reasons.values()), None)
        return Clip(failure=reason_text(reason or "the record says that it failed"))

    metrics, facts = section(record, "metrics") or record, section(record, "clip") or record
    run = run if type(run := record.get("run")) is dict else {}
    clip = Clip(shape=OWN_SHAPE if str(run.get("suite_id")).startswith(OWN_SHAPE) else SHAPE, fps=rate_in(facts))
    clip.reader = reader if type(reader := run.get("reader_id")) is str else None
    for row, axis in enumerate(AXES):
        value = metrics.get(axis.metric)
        if problem := why_invalid(axis, value):
            clip.reasons[axis.name] = public_reason(reason_text(own_reasons.get(axis.metric) or problem))
        else:
            clip.values[row] = value  # type: ignore[assignment]
    if is_stated(stride := facts.get("stride")):
        clip.stride = whole_number(stride, "stride", least=1)
    if is_stated(n_frames := facts.get("n_frames")):
        clip.n_frames = whole_number(n_frames, "n_frames")
    n_scored = (section(record, "coverage") or record).get("n_frames_scored")
    clip.n_frames_scored = whole_number(n_scored, "n_frames_scored") if is_stated(n_scored) else clip.n_frames
    if clip.shape == OWN_SHAPE:
        named = section(record, "culprits")
        clip.culprits = {axis: culprit for axis in AXIS_NAMES if (culprit := _culprit(section(named, axis)))}
    return clip


def _culprit(found: Record) -> Culprit | None:
    """It only explains a score, so one that is malformed is left out."""
    match found:
        case {"name": str(name), "by": float(by) | int(by), "unit": "rad" | "m" | "mm" as unit, "frame": int(frame)}:
            if len(name) <= 300 and _PART_NAME.fullmatch(name) and abs(by) < 1e12 and 0 <= frame <= MAX_FRAMES:
                return {"name": name, "by": by, "unit": unit, "frame": frame}
    return None


def rate_in(facts: Record) -> float:
    for key in ("fps", "dt"):
        value = facts.get(key)
        if not is_stated(value) or value == 0:  # video readers give 0 for a rate that they do not know
            continue
        if not isinstance(value, int | float) or type(value) is bool or not 0 < value < 1e6:
            raise FieldError(f"has `{key}` {value!r:.40}, where a positive number belongs. Correct the record.")
        return value if key == "fps" else 1 / value
    return math.nan
