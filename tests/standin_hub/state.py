"""What the stand-in holds, and how tests look at it and change it."""

import threading
import uuid
from collections import Counter, defaultdict
from http.server import ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from tests.standin_hub.faults import Faults
from tests.standin_hub.git import Blob, Commit, is_large
from tests.standin_hub.web import Handler, Request, error
from tests.standin_hub.xet import XetStore


class HubState(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, folder: Path, repo: str = "lab/rollouts", port: int = 0, storage_version: int = 1) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.url, self.source, self.user = f"http://127.0.0.1:{self.server_port}", repo, repo.split("/")[0]
        self.lock, self.faults = threading.Lock(), Faults()
        self.stats: dict[str, Counter[str]] = defaultdict(Counter)
        self.refs: dict[str, dict[str, Commit]] = {repo: {}}
        self.private: set[str] = set()  # repos that only the signed-in user sees
        self.gated: set[str] = set()  # repos whose gate the signed-in user has passed
        self.history: dict[tuple[str, str], Commit] = {}
        self.titles: dict[tuple[str, int], str] = {}  # of pull requests
        self.listings: dict[tuple[str, str, bool], list[str]] = {}
        found = {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
        self.storage_version, self.xet = storage_version, XetStore()
        # The client remembers what it has uploaded to an address, and a later stand-in may get the same port.
        self.xet_url = f"{self.url}/_xet/{uuid.uuid4().hex}"
        self.buckets: dict[str, dict[str, bytes]] = {repo: found}  # tests change these in place
        self.large_blobs: dict[tuple[bytes, int], Blob] = {}
        self.land(repo, "refs/heads/main", Commit(None, self.blobs(found, {}), "initial commit"))

    def large(self, data: bytes) -> Blob:
        if (key := (data, self.storage_version)) not in self.large_blobs:
            self.large_blobs[key] = blob = Blob(*key)
            self.xet.add(blob.xet_hash, data)
        return self.large_blobs[key]

    def blobs(self, contents: dict[str, bytes], beside: dict[str, Blob]) -> dict[str, Blob]:
        return {p: self.large(data) if is_large(p, len(data), beside) else Blob(data) for p, data in contents.items()}

    def use_storage_version(self, version: int) -> None:
        """For every repo from now on. The source's files are stored again, in a commit."""
        self.storage_version = version
        self.edit(dict(self.files()))

    def land(self, repo: str, ref: str, commit: Commit) -> Commit:
        self.refs[repo][ref] = self.history[repo, commit.sha] = commit
        return commit

    def at(self, repo: str, rev: str) -> Commit:
        for ref in (rev, f"refs/heads/{rev}", f"refs/tags/{rev}"):
            if ref in self.refs[repo]:
                return self.refs[repo][ref]
        if (repo, rev) not in self.history:
            raise error(404, f"Invalid rev id: {rev}", "RevisionNotFound")
        return self.history[repo, rev]

    def files(self, repo: str | None = None, rev: str = "main") -> dict[str, bytes]:
        return {path: blob.data for path, blob in self.at(repo or self.source, rev).files.items()}

    def log(self, repo: str | None = None, rev: str = "main") -> list[Commit]:
        """Newest first."""
        commits = [self.at(repo or self.source, rev)]
        while commits[-1].parent:
            commits.append(commits[-1].parent)
        return commits

    def edit(self, changes: dict[str, bytes | None], repo: str | None = None) -> None:
        """Someone else's commit on main. None deletes a file."""
        head = self.at(repo := repo or self.source, "main")
        files = {path: blob for path, blob in head.files.items() if path not in changes}
        files |= self.blobs({path: data for path, data in changes.items() if data is not None}, head.files)
        self.land(repo, "refs/heads/main", Commit(head, files, "Someone else's commit"))

    def n_requests(self, *kinds: str) -> int:
        return sum(counts["requests"] for kind, counts in self.stats.items() if not kinds or kind in kinds)

    def spend(self, fault: str) -> bool:
        left: int = getattr(self.faults, fault)
        setattr(self.faults, fault, max(left - 1, 0))
        return left > 0

    def set_faults(self, faults: Faults) -> None:
        self.faults, head = faults, self.at(self.source, "main")
        if faults.phantom_mp4:
            cells = sorted(p.removesuffix("results.jsonl") for p in head.files if p.endswith("results.jsonl")) or [""]
            video, first = self.large(bytes(1024)), len(head.files)
            new = {f"{cells[i % len(cells)]}videos/{first + i:07}.mp4": video for i in range(faults.phantom_mp4)}
            self.land(self.source, "refs/heads/main", Commit(head, head.files | new, "Add videos"))

    def page(self, r: Request, items: list[Any], size: int) -> tuple[list[Any], dict[str, str]]:
        start = int(r.query.get("cursor", 0))
        link = f'<{self.url}{r.url}?{urlencode(r.query | {"cursor": str(start + size)})}>; rel="next"'
        return items[start : start + size], {"Link": link} if start + size < len(items) else {}
