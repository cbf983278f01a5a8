"""Files and commits, with the ids that the Hub gives them."""

from __future__ import annotations

import hashlib
import time
from collections import defaultdict
from fnmatch import fnmatchcase
from functools import cached_property

from tests.standin_hub.web import Json
from tests.standin_hub.xet import xet_hash

LARGE_BYTES = 10 * 2**20
DEFAULT_ATTRIBUTES = b"".join(b"*.%s filter=lfs diff=lfs merge=lfs -text\n" % s for s in (b"mp4", b"npz", b"parquet"))


def git_id(kind: str, data: bytes) -> str:
    return hashlib.sha1(f"{kind} {len(data)}\0".encode() + data).hexdigest()


def is_large(path: str, size: int, files: dict[str, Blob]) -> bool:
    """Whether a file is kept outside git, by its size or by the .gitattributes among `files`."""
    attributes = files[".gitattributes"].data if ".gitattributes" in files else DEFAULT_ATTRIBUTES
    is_marked = False
    for pattern, *settings in filter(None, map(str.split, attributes.decode().splitlines())):
        if fnmatchcase(path if "/" in pattern else path.rpartition("/")[2], pattern.lstrip("/")):
            is_marked = "filter=lfs" in settings or (is_marked and "-filter" not in settings)
    return size > 0 and (is_marked or size > LARGE_BYTES)


class Blob:
    """`storage` is 0 for a file in git, and else the repo's storage version. Version 2 tells no SHA-256."""

    def __init__(self, data: bytes, storage: int = 0) -> None:
        self.data, self.storage = data, storage
        self.xet_hash = xet_hash(data) if storage else ""
        self.sha256 = hashlib.sha256(data).hexdigest() if storage == 1 else ""
        oid = f"sha256:{self.sha256}" if storage == 1 else f"xet:{self.xet_hash}"
        pointer = f"version https://git-lfs.github.com/spec/v1\noid {oid}\nsize {len(data)}\n".encode()
        self.meta: Json = {"type": "file", "oid": git_id("blob", pointer if storage else data), "size": len(data)}
        if storage:
            self.meta["xetHash"] = self.xet_hash
        if storage == 1:
            self.meta["lfs"] = {"oid": self.sha256, "size": len(data), "pointerSize": len(pointer)}
        self.etag: str = self.sha256 or self.xet_hash or self.meta["oid"]


class Commit:
    def __init__(self, parent: Commit | None, files: dict[str, Blob], title: str, message: str = "") -> None:
        self.parent, self.files, self.title, self.message = parent, files, title, message
        self.date = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())
        self.sha: str = git_id("commit", f"{parent and parent.sha}{title}{time.time_ns()}".encode())

    @cached_property
    def entries(self) -> dict[str, Json]:
        """Every file and folder by path; folders carry real git tree ids."""
        out: dict[str, Json] = {path: blob.meta for path, blob in self.files.items()}
        children: dict[str, set[str]] = defaultdict(set)
        for path in self.files:
            while path:
                folder = path.rpartition("/")[0]
                children[folder].add(path)
                path = folder
        for folder in sorted(filter(None, children), key=len, reverse=True):
            raw = b"".join(
                f"{40000 if p in children else 100644} {p.rpartition('/')[2]}\0".encode() + bytes.fromhex(out[p]["oid"])
                for p in sorted(children[folder], key=lambda p: p + "/" * (p in children))
            )
            out[folder] = {"type": "directory", "oid": git_id("tree", raw), "size": 0}
        return out

    @cached_property
    def paths(self) -> list[str]:
        return sorted(self.entries)
