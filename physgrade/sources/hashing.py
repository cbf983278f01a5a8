"""Content hashes of a folder's raw files. As in git, a file whose status is unchanged is not read again."""

import hashlib
import stat
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from isal import isal_zlib

from physgrade.limits import MAX_FILE_BYTES
from physgrade.sources.inputs import UNREAD, RawFile
from physgrade.sources.memo import read_memo, write_memo
from physgrade.store.output import OutputFolder

_Status = tuple[int, int, int, int]  # size, inode, mtime and ctime; no program can set the last one back
_Hashed = tuple[_Status, str, int]  # with the SHA-256 and the CRC
_CHUNK_BYTES = 2**19
# A second edit within one tick of the file system's clock would leave the status as it is. So a file is trusted only
# if it was older than this when it was hashed. The coarsest clocks tick every two seconds.
SETTLED_NS = 3 * 10**9


def hashed(paths: Mapping[str, Path], out: OutputFolder) -> dict[str, RawFile]:
    """A file that cannot be read gets the key UNREAD, and fails its cells when it is parsed."""
    known = read_memo(_memo_path(out), dict[str, _Hashed]) or {}
    settled_before = time.time_ns() - SETTLED_NS
    statuses = {name: _status(path) for name, path in paths.items()}
    hashes = {name: known[name] for name, status in statuses.items() if name in known and known[name][0] == status}
    changed = [name for name in paths if name not in hashes]
    with ThreadPoolExecutor(4) as threads:
        fresh = threads.map(lambda name: _hash(paths[name], statuses[name]), changed)
        hashes |= {name: found for name, found in zip(changed, fresh, strict=True) if found}
    trusted = {name: found for name, found in hashes.items() if max(found[0][2:]) < settled_before}
    if trusted != known:
        with out.writing():
            write_memo(_memo_path(out), trusted)

    def raw_file(name: str) -> RawFile:
        status, (_, key, crc) = statuses[name], hashes.get(name, (None, UNREAD, None))
        return RawFile(paths[name], key, status[0] if status else 0, crc)

    return {name: raw_file(name) for name in paths}


def forget_hashes(out: OutputFolder) -> None:
    """The next listing reads every file."""
    _memo_path(out).unlink(missing_ok=True)


def _memo_path(out: OutputFolder) -> Path:
    return out.store / "hashes"


def _status(path: Path) -> _Status | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return (found.st_size, found.st_ino, found.st_mtime_ns, found.st_ctime_ns) if stat.S_ISREG(found.st_mode) else None


def _hash(path: Path, status: _Status | None) -> _Hashed | None:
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
    return status, digest.hexdigest(), crc
