"""Files in which one run leaves notes for the next. Losing one costs only time."""

from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from physgrade.store.files import sha256, write_atomically

T = TypeVar("T")


def read_memo(path: Path, kind: type[T]) -> T | None:
    """None if the file is absent, damaged or of another kind."""
    with suppress(OSError, msgspec.DecodeError):
        checksum, _, content = path.read_bytes().partition(b"\n")
        if checksum == sha256(content).encode():
            return msgspec.json.decode(content, type=kind)
    return None


def write_memo(path: Path, value: object) -> None:
    content = msgspec.json.encode(value)
    write_atomically(path, sha256(content).encode(), b"\n", content)
