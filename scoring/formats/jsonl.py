"""JSON Lines, one object a line."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO

from pydantic_core import from_json

from physgrade.errors import InputError
from physgrade.limits import MAX_LINE_CHARS

Record = dict[str, Any]

LFS_POINTER = b"version https://git-lfs"  # how such a file begins
IS_LFS_POINTER = "is a Git LFS pointer, not the file itself. Run `git lfs pull`."


def read_records(
    file: BinaryIO, name: str, skim: Callable[[str], Record | None] | None = None
) -> Iterator[tuple[int, Record]]:
    """Each record with its line number. `skim` is a quicker parser for the lines that it knows."""
    text = io.TextIOWrapper(file, "utf-8-sig")
    try:
        for number, line in enumerate(iter(partial(text.readline, MAX_LINE_CHARS + 1), ""), 1):
            if len(line) > MAX_LINE_CHARS:
                raise InputError(f"{name}, line {number}, is over the limit of {MAX_LINE_CHARS:,} characters.")
            if line.isspace():
                continue
            line = line.removeprefix("\ufeff")  # Files that were joined with `cat` keep a byte-order mark at each seam.
            try:
                record = (skim and skim(line)) or from_json(line, allow_inf_nan=True, cache_strings="keys")
            except ValueError as error:
                raise InputError(f"{name}, line {number}, {_problem(line, error)}") from None
            if type(record) is not dict:
                raise InputError(f"{name}, line {number}, is not a record. Write one JSON object a line.")
            yield number, record
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None


def _problem(line: str, error: ValueError) -> str:
    what, _, column = str(error).partition(" at line 1 column ")
    if line.startswith(LFS_POINTER.decode()):
        return IS_LFS_POINTER
    if line.strip() in ("{", "["):
        return "holds only a bracket, as in indented JSON. Write one whole record a line."
    if what.startswith("EOF") or not column:
        return "ends in the middle of a record. Write or upload the file again."
    return f"is not valid JSON ({what} at column {column}). Correct the line, or write the file again."
