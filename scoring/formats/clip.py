"""What every record shape is read into, and the checks on fields that the shapes share."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from physgrade.errors import InputError
from physgrade.limits import MAX_FRAMES
from physgrade.public_text import path_without_address
from physgrade.scoring.axes import AXES, Axis
from physgrade.scoring.formats.jsonl import Record
from physgrade.scoring.names import cell_in, is_cell_name, is_like_the_datasets, is_machine_path, tidy
from physgrade.scoring.table import Culprit

NO_TRACE = np.empty(0, np.float32)


class FieldError(InputError):
    """A fault in one record. The caller knows the file and the line."""


@dataclass(slots=True)
class Clip:
    """Lists have an item for each axis. NaN means not measured or not stated."""

    failure: str | None = None
    shape: str | None = None  # a failed record holds no numbers, so it has none
    reader: str | None = None  # what measured it
    values: list[float] = field(default_factory=lambda: [math.nan] * len(AXES))
    reasons: dict[str, str] = field(default_factory=dict)
    fps: float = math.nan
    stride: int = 1
    n_frames: float = math.nan
    n_frames_scored: float = math.nan
    traces: list[NDArray[Any]] = field(default_factory=lambda: [NO_TRACE] * len(AXES))
    first_frames: list[int] = field(default_factory=lambda: [0] * len(AXES))
    culprits: dict[str, Culprit] | None = None  # by axis


def path_in(record: Record) -> str:
    return tidy(path_without_address(location_in(record)))


def location_in(record: Record) -> str:
    """The clip's path or URL as the record has it. It may hold a secret."""
    for key in ("video", "path", "source_path"):
        if type(path := record.get(key)) is str and path.strip():
            return path
    if type(path := section(record, "clip").get("path")) is str and path.strip():
        return path
    raise FieldError("names no clip. Give it a `video` key with the clip's path in the dataset.")


def states_its_video(record: Record, path: str) -> bool:
    """Whether the record's path can be published as it is."""
    return type(video := record.get("video")) is str and bool(video.strip()) and not is_machine_path(path)


def cell_named_by(record: Record, path: str) -> str | None:
    """Any machine may have a folder named `output`, and the folders around it must not be published as a cell."""
    cell = cell_in(path)
    return (
        cell if cell and is_cell_name(cell) and (states_its_video(record, path) or is_like_the_datasets(cell)) else None
    )


def error_in(record: Record) -> object:
    """Falsy for a good clip. Records that went through pandas have NaN there."""
    return error if is_stated(error := record.get("error")) else None


def section(record: Record, key: str) -> Record:
    found = record.get(key)
    if type(found) is dict:
        return found
    if found is None:
        return {}
    raise FieldError(f"has `{key}` of type {type(found).__name__}, where an object belongs. Correct the record.")


def whole_number(value: object, key: str, least: int = 0) -> int:
    # Whole floats come from records that went through pandas.
    if isinstance(value, int | float) and type(value) is not bool and least <= value <= MAX_FRAMES and value % 1 == 0:
        return int(value)
    raise FieldError(f"has `{key}` {value!r:.40}, where a whole number from {least} to {MAX_FRAMES:,} belongs.")


def is_stated(value: object) -> bool:
    return value is not None and value == value  # NaN is unequal to itself


def why_invalid(axis: Axis, value: object) -> str | None:
    """None for a value that can be scored."""
    if type(value) is not float and type(value) is not int:
        return f"no value for {axis.metric}" if value is None else f"{axis.metric} is not a number"
    if 0 <= value <= (1 if axis.is_flag else 1e300):
        return None
    if value != value or abs(value) > 1e300:
        return f"{axis.metric} is not finite"
    return f"{axis.metric} is negative" if value < 0 else f"{axis.metric} is a fraction above 1"


def reason_text(reason: object) -> str:
    """All that a record says, within a limit. It may be written out only through `public_reason`."""
    return str(reason)[:2000]
