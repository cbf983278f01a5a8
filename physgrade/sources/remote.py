"""What datasets and buckets share as sources: their raw files are downloaded once, and kept by their hashes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from physgrade.hub.client import RepoInfo
from physgrade.hub.patience import overlapped
from physgrade.hub.place import HubPlace
from physgrade.sources.hub_listing import HubListing
from physgrade.sources.inputs import (
    ROLES,
    Listing,
    RawFile,
    RawFolder,
    RawRun,
    RunListing,
    cells_among,
    runs_among,
)
from physgrade.store.files import sha256
from physgrade.store.output import OutputFolder


class RemoteSource(ABC):
    def __init__(self, place: HubPlace, info: RepoInfo, out: OutputFolder) -> None:
        self.info = info
        self._place, self._out = place, out
        self._listing = HubListing()

    @abstractmethod
    def _newest_listing(self) -> HubListing: ...

    def list_runs(self) -> RunListing:
        self._listing = self._newest_listing()
        files = self._files_of(self._listing)
        for superseded in set(self._out.downloads.glob("*")) - {file.path for file in files.values()}:
            superseded.unlink()
        return RunListing(runs_among(files), self._listing.commit or None)

    def require_access(self) -> None:  # noqa: B027 - only a dataset can be gated
        """Whoever can list a bucket can read it."""

    def fetch_run(self, run: RawRun) -> None:
        def download(name: str) -> None:
            path = run.path_of(name)
            self._place.download(path, self._listing.commit, self._listing.files[path], run.files[name].path)

        run.require_within_limits()
        overlapped(download, run.files)

    def some_paths(self) -> Iterator[str]:
        entries = self._place.entries("", self._listing.commit, recursive=True)
        return (entry["path"] for entry in entries if entry["type"] == "file")

    def list_cells(self) -> Listing:
        commit = self.list_runs().commit
        return Listing(self._cells_of(self._listing), commit)

    def fetch(self, folder: RawFolder) -> None:
        folder.require_within_limits(folder.role)
        self.fetch_run(RawRun(f"{folder.cell}/{folder.role}", folder.files))

    def _cells_of(self, listing: HubListing):  # type: ignore[no-untyped-def]
        files = self._files_of(listing).items()
        return cells_among({p: file for p, file in files if p.count("/") > 1 and p.split("/")[-2] in ROLES})

    def _files_of(self, listing: HubListing) -> dict[str, RawFile]:
        return {
            path: RawFile(self._out.downloads / sha256(blob.id.encode()), blob.id, blob.size)
            for path, blob in listing.files.items()
        }
