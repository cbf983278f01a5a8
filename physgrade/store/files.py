"""Whole-file writes and content hashes."""

import hashlib
import uuid
from pathlib import Path

import orjson


def write_atomically(path: Path, *chunks: bytes | memoryview) -> None:
    """A reader sees the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines(chunks)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def hash_of(*values: object) -> str:
    return sha256(orjson.dumps(values, option=orjson.OPT_SORT_KEYS))


def file_hash(path: Path) -> str | None:
    """None for a file that cannot be read."""
    try:
        with path.open("rb", buffering=0) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
