"""The source of a run, as a push needs to know it."""

import socket
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from physgrade.hub.client import RepoInfo
from physgrade.sources.dataset import HubSource
from physgrade.sources.remote import RemoteSource
from physgrade.store.files import hash_of
from physgrade.store.settings import Settings


@dataclass(frozen=True)
class SourceIdentity:
    """Two runs of the same `id` read the same files, so the later one has the newer. Two copies have no such order."""

    id: str
    public_name: str
    info: RepoInfo | None = None  # None for a folder
    dataset: HubSource | None = None
    branch: str | None = None  # of a dataset, if not main. A tag or a commit counts as an old state of main.

    @classmethod
    def of(cls, settings: Settings, source: object) -> Self:
        name = settings.source
        if not isinstance(source, RemoteSource):
            # With other ground truth, the same folder gives other scores, and neither are the newer.
            folders = (str(Path(folder).resolve()) for folder in (name, settings.gt) if folder)
            return cls(_short_hash(socket.gethostname(), *folders), "a local folder")
        if not isinstance(source, HubSource):
            return cls(_short_hash(name), name, source.info)
        branch = source.revision if _reads_a_side_branch(source) else None
        return cls(_short_hash(name.lower(), branch), source.repo.name, source.info, source, branch)

    @property
    def revision(self) -> str | None:
        return self.dataset.revision if self.dataset else None

    @property
    def is_pinned(self) -> bool:
        return self.revision not in (None, "main", self.branch)

    @property
    def is_main_of_a_dataset(self) -> bool:
        return bool(self.dataset and not self.branch)

    def is_dataset(self, name: str) -> bool:
        return bool(self.dataset and self.dataset.repo.name.lower() == name.lower())

    def runs_changed_since_read(self) -> set[str]:
        """Only a dataset can be read at anything but its present state."""
        return self.dataset.runs_changed_at(self.branch) if self.dataset else set()

    def note_own_commit(self, repo_name: str, ref: str, commit: str, parent: str) -> None:
        if self.dataset and self.is_dataset(repo_name) and ref == (self.revision or "main"):
            self.dataset.count_as_seen(commit, parent)


def _short_hash(*values: str | None) -> str:
    return hash_of(*values)[:16]


def _reads_a_side_branch(source: HubSource) -> bool:
    repo, revision = source.repo, source.revision
    if revision is None or revision == "main":
        return False
    if revision.startswith("refs/pr/"):
        return True
    refs = repo.with_retries(lambda: repo.api.list_repo_refs(repo.name, repo_type="dataset"))
    return any(branch.name == revision for branch in refs.branches)
