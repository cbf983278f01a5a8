"""What datasets and buckets share as sources: their raw files are downloaded once, and kept by their hashes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from physgrade.hub.client import RepoInfo
from physgrade.hub.patience import overlapped
from physgrade.hub.place import HubPlace
from physgrade.sources.hub_listing import HubListing
from physgrade.sources.inputs import Listing, RawFile, RawRun, runs_among
from physgrade.store.files import sha256
from physgrade.store.output import OutputFolder


class RemoteSource(ABC):
    def __init__(self, place: HubPlace, info: RepoInfo, out: OutputFolder) -> None:
        self.info = info
        self._place, self._out = place, out
        self._listing = HubListing()

    @abstractmethod
    def _newest_listing(self) -> HubListing: ...

    def list_runs(self) -> Listing:
        self._listing = self._newest_listing()
        files = self._files_of(self._listing)
        for superseded in set(self._out.downloads.glob("*")) - {file.path for file in files.values()}:
            superseded.unlink()
        return Listing(runs_among(files), self._listing.commit or None)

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

    def _files_of(self, listing: HubListing) -> dict[str, RawFile]:
        return {
            path: RawFile(self._out.downloads / sha256(blob.id.encode()), blob.id, blob.size)
            for path, blob in listing.files.items()
        }
