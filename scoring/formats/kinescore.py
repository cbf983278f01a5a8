"""The kinescore shape: a record of metrics for each clip, nested or flat, with its traces in two more files."""

import io
import math

from physgrade.errors import InputError
from physgrade.scoring.axes import AXES
from physgrade.scoring.formats.clip import (
    Clip,
    FieldError,
    VideoNames,
    is_stated,
    reason_text,
    section,
    whole_number,
    why_invalid,
)
from physgrade.scoring.formats.jsonl import Record, read_records
from physgrade.scoring.formats.npz import Archive

SHAPE = "kinescore"
# `physgrade measure` writes the same keys, but from other keypoints, so its numbers count as a shape of their own.
OWN_SHAPE = "physgrade"


def read_clip(record: Record) -> Clip:
    own_reasons = section(record, "metrics_unavailable")
    status = record.get("status") or "ok"
    if status not in ("ok", "failed"):
        raise FieldError(f"has `status` {status!r:.40}, where 'ok' or 'failed' belongs. Correct the record.")
    error = record.get("error") if is_stated(record.get("error")) else None
    if status == "failed" or error:
        reason = error or own_reasons.get(AXES[0].metric) or next(iter(own_reasons.values()), None)
        return Clip(failure=reason_text(reason or "the record says that it failed"))

    metrics, facts = section(record, "metrics") or record, section(record, "clip") or record
    run = run if type(run := record.get("run")) is dict else {}
    clip = Clip(shape=OWN_SHAPE if str(run.get("suite_id")).startswith(OWN_SHAPE) else SHAPE, fps=_rate(facts))
    clip.reader = reader if type(reader := run.get("reader_id")) is str else None
    for row, axis in enumerate(AXES):
        value = metrics.get(axis.metric)
        if problem := why_invalid(axis, value):
            clip.reasons[axis.name] = reason_text(own_reasons.get(axis.metric) or problem)
        else:
            clip.values[row] = value  # type: ignore[assignment]
    if is_stated(stride := facts.get("stride")):
        clip.stride = whole_number(stride, "stride", least=1)
    if is_stated(n_frames := facts.get("n_frames")):
        clip.n_frames = whole_number(n_frames, "n_frames")
    n_scored = (section(record, "coverage") or record).get("n_frames_scored")
    clip.n_frames_scored = whole_number(n_scored, "n_frames_scored") if is_stated(n_scored) else clip.n_frames
    return clip


def _rate(facts: Record) -> float:
    for key in ("fps", "dt"):
        value = facts.get(key)
        if not is_stated(value) or value == 0:  # video readers give 0 for a rate that they do not know
            continue
        if not isinstance(value, int | float) or type(value) is bool or not 0 < value < 1e6:
            raise FieldError(f"has `{key}` {value!r:.40}, where a positive number belongs. Correct the record.")
        return value if key == "fps" else 1 / value
    return math.nan


def attach_traces(clips: dict[str, Clip], cell: str, index: bytes, index_name: str, archive: Archive) -> None:
    names = VideoNames(cell)
    entries: dict[str, tuple[int, Record]] = {}
    owners: dict[str, str] = {}
    line = 0
    try:
        for line, entry in read_records(io.BytesIO(index), index_name):
            entries[names.of(entry)] = line, entry
        if (entries or archive.has_members("")) and clips.keys().isdisjoint(entries):
            raise InputError(f"{index_name} names none of the clips in results.jsonl. Use the files of one run.")
        for video, (line, entry) in entries.items():  # noqa: B007 - the handler below reads `line`
            if type(entry.get("clip_id")) not in (str, int):
                raise FieldError("has no `clip_id`. Write the index again.")
            clip_id = str(entry["clip_id"])
            if owners.setdefault(clip_id, video) != video:
                raise FieldError(f"gives the `clip_id` {clip_id} to a second clip. Write the traces again.")
            if (clip := clips.get(video)) and not clip.failure:
                _attach(clip, clip_id, entry, archive)
    except FieldError as error:
        raise InputError(f"{index_name}, line {line}, {error}") from None


def _attach(clip: Clip, clip_id: str, entry: Record, archive: Archive) -> None:
    listed = section(entry, "traces")
    frames = 0
    for row, axis in enumerate(AXES):
        key = f"{clip_id}/{axis.metric}"
        if (trace := archive.get(key)) is None:
            if axis.metric in listed:
                raise FieldError(f"lists {key}, which {archive.name} lacks. Use the files of one run.")
            continue
        about = section(listed, axis.metric)
        if (length := about.get("length", len(trace))) != len(trace):
            raise FieldError(
                f"says that {key} has {length!r:.40} frames, but in {archive.name} it has {len(trace)}. "
                "Use the files of one run."
            )
        first = about.get("first_frame_index", axis.first_frame)
        clip.traces[row] = trace
        clip.first_frames[row] = first = (
            first if first is axis.first_frame else whole_number(first, "first_frame_index")
        )
        frames = max(frames, first + len(trace))
    if not frames and not listed and not archive.has_members(f"{clip_id}/"):
        raise FieldError(f"has the `clip_id` {clip_id}, which {archive.name} lacks. Use the files of one run.")
    if math.isnan(clip.fps):
        clip.fps = _rate(entry)
    if frames and math.isnan(clip.n_frames_scored):
        clip.n_frames_scored = frames
