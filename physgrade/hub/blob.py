"""A file's content as the Hub knows it, and whether a local file has that content."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from physgrade.store.files import file_hash


@dataclass(frozen=True)
class Blob:
    id: str  # git's id for it; in a bucket, its Xet hash
    size: int
    lfs_hash: str | None = None  # the SHA-256 of a large file, which only repos of storage version 1 tell
    xet_hash: str | None = None

    @classmethod
    def of(cls, entry: dict[str, Any]) -> Self:
        """`entry` is a file in a listing of a dataset or of a bucket."""
        xet_hash = entry.get("xetHash")
        return cls(entry.get("oid") or entry["xetHash"], entry["size"], (entry.get("lfs") or {}).get("oid"), xet_hash)

    def is_content_of(self, path: Path) -> bool:
        if not path.is_file() or path.stat().st_size != self.size:
            return False
        if not self.size:
            return True
        if self.lfs_hash:
            return file_hash(path) == self.lfs_hash
        if self.xet_hash:
            import hf_xet  # importing it starts a log file, so it waits until it is needed

            return bool(hf_xet.hash_files([str(path)])[0].hash == self.xet_hash)
        git_id = hashlib.new("sha1" if len(self.id) == 40 else "sha256", b"blob %d\0" % self.size)
        git_id.update(path.read_bytes())
        return git_id.hexdigest() == self.id
