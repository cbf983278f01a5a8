"""The labels file: people's ratings of clips or segments, as a spreadsheet saves them."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from physgrade.errors import SetupError
from physgrade.limits import MAX_LABELS_BYTES
from physgrade.scoring.axes import LEVELS, VERDICTS
from physgrade.scoring.names import tidy

_COLUMNS = ("video", "rating", "start_frame", "end_frame")
_LEVEL_OF_WORD = dict(zip(VERDICTS, LEVELS, strict=True))
_LEVEL_OF_GRADE = {"good": 1, "medium": 3, "bad": 5}  # each stands for a band of levels
_WHOLE_NUMBER = re.compile(r"(\d{1,9})(?:[.,]00?)?")  # three zeros could be thousands
_SEGMENT_COLUMN = re.compile(r"(seg_|segment_)?(frame_)?(start|first|begin)(_frame)?|segment(_id|_index)?")
_MOST_LINES_TO_HEADER = 20


@dataclass(frozen=True, slots=True)
class Label:
    line: int
    video: str
    level: int | None  # None if the row's rating is empty
    is_coarse: bool  # it is Good, Medium or Bad
    frames: tuple[int, int] | None  # a segment's first and last; None for a whole clip


def read_labels(path: Path) -> list[Label]:
    try:
        if path.stat().st_size > MAX_LABELS_BYTES:
            raise SetupError(f"{path} is over the limit of {MAX_LABELS_BYTES >> 20} MiB. Is it the right file?")
        # A name or a remark in another encoding does no harm, and a video in one is listed as matching no clip.
        text = path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    try:
        labels = list(_labels(text))
    except ValueError as error:
        raise SetupError(f"{path}: {error}") from None
    if not any(label.level for label in labels):
        raise SetupError(f"{path} has no ratings below its header. Add a row for each rating.")
    return labels


def _labels(text: str) -> Iterator[Label]:
    lines = list(io.StringIO(text))
    line, delimiter, header = _header(lines)
    names, header_line = _checked_names(header), line
    # Unless it is strict, the reader lets a quote that is never closed swallow all the rows after it.
    rows = csv.reader(lines[header_line:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in rows:
            if any(cell.strip() for cell in row[len(header) :]):
                raise ValueError(f"it has more cells than the header. Put quotes around any that holds {delimiter!r}.")
            cells = dict(zip(names, map(str.strip, row), strict=False))
            if row != header and (cells.get("video") or cells.get("rating")):
                yield _label(line + 1, *(cells.get(name, "") for name in _COLUMNS))
            line = header_line + rows.line_num
    except csv.Error as error:
        raise ValueError(f"line {line + 1}: {error}. Check its quotes.") from None
    except ValueError as error:
        raise ValueError(f"line {line + 1}: {error}") from None


def _header(lines: list[str]) -> tuple[int, str, list[str]]:
    """Its line's number, the delimiter and its cells. A title may stand above it."""
    for (number, line), delimiter in product(enumerate(lines[:_MOST_LINES_TO_HEADER], 1), ",;\t|"):
        row = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True))
        if {"video", "rating"} <= set(map(_name, row)):
            return number, delimiter, row
    raise ValueError("no row has the columns video and rating. Name them so, and save the file as CSV in UTF-8.")


def _checked_names(header: list[str]) -> list[str]:
    names = list(map(_name, header))
    if repeated := [name for name in _COLUMNS if names.count(name) > 1]:
        raise ValueError(f"it has two columns called {repeated[0]}. Keep one; several raters are several rows.")
    # Ratings of segments must not pass for ratings of their whole clips.
    if "start_frame" not in names and (odd := [name for name in names if _SEGMENT_COLUMN.fullmatch(name)]):
        raise ValueError(
            f"it has the column {odd[0]}, as if it rated segments. Give their frames in columns called start_frame "
            "and end_frame, or remove that column."
        )
    return names


def _name(cell: str) -> str:
    return "_".join(re.findall(r"[^\s_-]+", cell.casefold().replace("frame", " frame")))


def _label(line: int, video: str, rating: str, start: str, end: str) -> Label:
    word = rating.casefold()
    level = _LEVEL_OF_WORD.get(word) or _LEVEL_OF_GRADE.get(word) or _whole_number(rating)
    if rating and level not in LEVELS:
        raise ValueError(
            f"the rating is {rating!r:.40}. Write 1 to 5, a verdict ({', '.join(VERDICTS)}), or Good, Medium or Bad."
        )
    frames = None
    if start or end:
        first, last = _whole_number(start), _whole_number(end)
        if first is None or last is None or first > last:
            raise ValueError(
                f"start_frame is {start!r:.40} and end_frame {end!r:.40}. "
                "Give a segment's first and last frame in plain digits, or leave both empty for a whole clip."
            )
        frames = first, last
    return Label(line, tidy(video), level, word in _LEVEL_OF_GRADE, frames)


def _whole_number(text: str) -> int | None:
    return int(found[1]) if (found := _WHOLE_NUMBER.fullmatch(text)) else None
