"""Content hashes of raw files and of outputs. As in git, a file whose status is unchanged is not read again."""

import hashlib
import stat
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from isal import isal_zlib

from physgrade.limits import MAX_FILE_BYTES
from physgrade.store.memo import read_memo, write_memo
from physgrade.store.output import OutputFolder

_Status = tuple[int, int, int, int]  # size, inode, mtime and ctime; no program can set the last one back
_CHUNK_BYTES = 2**19
# A second edit within one tick of the file system's clock would leave the status as it is. So a file is trusted only
# if it was older than this when it was hashed. The coarsest clocks tick every two seconds.
SETTLED_NS = 3 * 10**9


class Hashed(NamedTuple):
    status: _Status
    sha256: str
    crc: int | None


class Hashes:
    """Those of one kind of file, as the output folder remembers them."""

    def __init__(self, out: OutputFolder, kind: Literal["raw", "output"]) -> None:
        self._out, self._memo = out, out.store / f"{kind}-hashes"

    def of(self, paths: Mapping[str, Path]) -> dict[str, Hashed]:
        """By the same names. A file that cannot be read, or is over the limit, is left out."""
        known, settled_before = self._remembered(), time.time_ns() - SETTLED_NS
        statuses = {name: _status(path) for name, path in paths.items()}
        kept = {
            name: known[name] for name, status in statuses.items() if name in known and known[name].status == status
        }
        changed = [name for name in paths if name not in kept]
        with ThreadPoolExecutor(4) as threads:
            results = threads.map(lambda name: _hash(paths[name], statuses[name]), changed)
            fresh = {name: found for name, found in zip(changed, results, strict=True) if found}
        trusted = kept | {name: found for name, found in fresh.items() if max(found.status[2:]) < settled_before}
        if trusted != known:
            self._remember(trusted)
        return kept | fresh

    def note_written(self, hashes: Mapping[str, str]) -> None:
        """Of files that this run has just put in place, by their paths in the output folder."""
        statuses = {path: _status(self._out.root / path) for path in hashes}
        noted = {path: Hashed(status, hashes[path], None) for path, status in statuses.items() if status}
        if noted:
            self._remember(self._remembered() | noted)

    def forget(self) -> None:
        self._memo.unlink(missing_ok=True)

    def _remembered(self) -> dict[str, Hashed]:
        return read_memo(self._memo, dict[str, Hashed]) or {}

    def _remember(self, hashes: dict[str, Hashed]) -> None:
        with suppress(OSError):  # Without the memo, the next run is only slower.
            write_memo(self._memo, hashes)


def _status(path: Path) -> _Status | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return (found.st_size, found.st_ino, found.st_mtime_ns, found.st_ctime_ns) if stat.S_ISREG(found.st_mode) else None


def _hash(path: Path, status: _Status | None) -> Hashed | None:
    """The status is from before the reading, so an edit meanwhile is noticed next time."""
    if status is None or status[0] > MAX_FILE_BYTES:
        return None
    digest, crc = hashlib.sha256(), 0
    try:
        with path.open("rb", buffering=0) as file:
            while chunk := file.read(_CHUNK_BYTES):
                digest.update(chunk)
                crc = isal_zlib.crc32(chunk, crc)
    except OSError:
        return None
    return Hashed(status, digest.hexdigest(), crc)
