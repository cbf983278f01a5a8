"""Records that a program hands over, without any file."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from physgrade.errors import InputError
from physgrade.limits import MAX_FRAMES
from physgrade.scoring.axes import AXES
from physgrade.scoring.formats.clip import FieldError, cell_named_by, path_in, states_its_video
from physgrade.scoring.formats.group import ClipGroup
from physgrade.scoring.formats.jsonl import Record
from physgrade.scoring.formats.results import Entry, entries_of
from physgrade.scoring.names import video_from_machine_path
from physgrade.scoring.table import ClipTable

_NAMING_KEYS = ("video", "path", "source_path")


def table_of_records(records: Sequence[Mapping[str, Any]], cell: str, called: str) -> ClipTable:
    """`records` are as in results.jsonl, and `called` is what messages call the list.

    One of the kinescore shape may hold its `traces`, an array for each metric. One that names no clip is named
    after its position, as `clip_000003`.
    """
    plain = {f"{called}[{row}]": _plain(record, row, called) for row, record in enumerate(records)}
    if not plain:
        raise InputError(f"{called} is empty. Give at least one clip.")
    group = ClipGroup(cell, called, is_on_disk=False)
    for entry in entries_of(plain.items(), called):
        group.add(entry)
        if not entry.clip.failure and (traces := plain[entry.where].get("traces")) is not None:
            _attach(entry, traces)
    return group.table(digest="")


def video_of(record: object, row: int, called: str) -> str:
    """The `video` that the record would have in scored.jsonl."""
    try:
        path = path_in(plain := _plain(record, row, called))
    except FieldError as error:
        raise InputError(f"{called}[{row}] {error}") from None
    if states_its_video(plain, path):
        return path
    return video_from_machine_path(path, cell_named_by(plain, path) or called)


def _plain(record: object, row: int, called: str) -> Record:
    if not isinstance(record, Mapping):
        raise InputError(f"{called}[{row}] is a {type(record).__name__}, where a record (a dict) belongs.")
    plain = _with_python_numbers(record)
    is_named = any(plain.get(key) for key in _NAMING_KEYS) or (
        type(plain.get("clip")) is dict and "path" in plain["clip"]
    )
    return plain if is_named else plain | {"video": f"clip_{row:06}"}


def _with_python_numbers(record: Mapping[str, Any]) -> Record:
    def plain(value: object) -> object:
        if isinstance(value, Mapping):
            return _with_python_numbers(value)
        return value.item() if isinstance(value, np.generic) else value

    return {key: plain(value) for key, value in record.items()}


def _attach(entry: Entry, traces: object) -> None:
    if not isinstance(traces, dict):
        raise InputError(f"{entry.where} has `traces` that are no dict. Give an array for each metric.")
    for row, axis in enumerate(AXES):
        if (given := traces.get(axis.metric)) is None:
            continue
        try:
            trace = np.asarray(given)
        except ValueError:  # The rows differ in length.
            trace = np.empty((0, 0))
        if trace.ndim != 1 or trace.dtype.kind not in "fiub" or len(trace) > MAX_FRAMES:
            raise InputError(
                f"{entry.where} has a {axis.metric} trace that is not a 1-D array of up to {MAX_FRAMES:,} numbers."
            )
        entry.clip.traces[row], entry.clip.first_frames[row] = trace, axis.first_frame
