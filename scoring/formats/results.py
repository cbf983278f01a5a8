"""results.jsonl: each record's clip, and what the record says about the cell and the side that it belongs to."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from physgrade.errors import InputError
from physgrade.limits import MAX_CLIPS
from physgrade.scoring.axes import AXES
from physgrade.scoring.formats import kinescore, kiva
from physgrade.scoring.formats.clip import Clip, FieldError, cell_named_by, location_in, path_in, states_its_video
from physgrade.scoring.formats.jsonl import Record, read_records
from physgrade.scoring.names import (
    BASELINE_METHOD,
    CELL_PARTS,
    REAL,
    REAL_WORDS,
    RESULTS,
    Side,
    is_cell_name,
    side_in,
    tidy,
)

_MEASUREMENT_KEYS = {"metrics", "violations", "status", "error", *(axis.metric for axis in AXES)}


class ForeignFileError(InputError):
    """The file has our name, but its first record is not about a clip: a training log, say."""


@dataclass(slots=True)
class Entry:
    """A record that was read. None means that the record does not say."""

    where: str  # such as "pred/results.jsonl, line 3,"
    path: str
    is_video: bool  # the path is the clip's name in the dataset already
    clip: Clip
    cell: str | None = None
    side: Side | None = None
    method: str | None = None
    n_records: int = 1  # with the earlier records of the same clip, which this one replaces


def read_entries(files: Mapping[str, bytes], folder: str) -> list[Entry]:
    name = f"{folder}/{RESULTS}"
    if RESULTS not in files:
        raise InputError(f"{name} is missing, though the folder has {min(files)}. Restore it.")
    records = read_records(io.BytesIO(files[RESULTS]), name, kiva.skim)
    if not (entries := entries_of(((f"{name}, line {line},", record) for line, record in records), name)):
        raise InputError(f"{name} has no records. Write or upload it again.")
    return entries


def entries_of(records: Iterable[tuple[str, Record]], name: str) -> list[Entry]:
    """In their order, and of repeated records only the last. Each comes with what messages call it."""
    entries: dict[tuple[str | None, ...], Entry] = {}
    locations: dict[tuple[str | None, ...], str] = {}
    shape = None
    for where, record in records:
        try:
            entry = _entry(where, record)
        except FieldError as error:
            is_foreign = not entries and _MEASUREMENT_KEYS.isdisjoint(record)
            raise (ForeignFileError if is_foreign else InputError)(f"{where} {error}") from None
        if entry.clip.shape and (shape := shape or entry.clip.shape) != entry.clip.shape:
            raise InputError(
                f"{where} is a {entry.clip.shape} record among {shape} ones, and their numbers "
                "do not compare. Measure all the clips with one scorer."
            )
        identity, location = (entry.path, entry.cell, entry.side, entry.method), tidy(location_in(record).strip())
        if locations.setdefault(identity, location) != location:
            raise InputError(
                f"{where} has another address than an earlier record, yet without host and query both are "
                f"{entry.path}. Give each record a `video` key with its path in the dataset."
            )
        if earlier := entries.pop(identity, None):
            entry.n_records += earlier.n_records
        entries[identity] = entry
        if len(entries) > MAX_CLIPS:
            raise InputError(f"{name} is over the limit of {MAX_CLIPS:,} clips. Split it.")
    return list(entries.values())


def _entry(where: str, record: Record) -> Entry:
    clip = (kiva if kiva.is_kiva(record) else kinescore).read_clip(record)
    path = path_in(record)
    entry = Entry(where, path, states_its_video(record, path), clip)
    cell, role = cell_named_by(record, path), _text(record, "role").lower()
    entry.side = REAL if role in REAL_WORDS else side_in(path, cell)
    if method := _text(record, "method"):
        entry.method = BASELINE_METHOD if method.lower() in REAL_WORDS else method
    entry.cell = cell or _cell_from_keys(record, entry)
    return entry


def _cell_from_keys(record: Record, entry: Entry) -> str | None:
    if entry.method and not (is_cell_name(entry.method) and "/" not in entry.method):
        raise FieldError(f"has `method` {entry.method!r:.40}, which cannot name a folder. Correct the record.")
    method = entry.method or (BASELINE_METHOD if entry.side == REAL else None)
    if not method or not _text(record, "embodiment"):
        return None
    embodiment, *rest = names = [_text(record, part) or "unknown" for part in CELL_PARTS[1:]]
    cell = "/".join([method, embodiment, "output", *rest])
    if not is_cell_name(cell) or any("/" in name for name in names):
        raise FieldError(f"gives the cell {cell!r:.120}, which cannot name a folder. Correct the record.")
    return cell


def _text(record: Record, key: str) -> str:
    return value.strip() if type(value := record.get(key)) is str else ""
