"""A Hub dataset as a source, read at one pinned commit."""

import threading
from collections import defaultdict
from functools import partial

from pydantic import ValidationError

from physgrade.hub.client import HubRepo
from physgrade.sources.dataset_listing import HubListing
from physgrade.sources.inputs import Listing, RawFile, RawFolder, cells_among
from physgrade.store.files import sha256, write_atomically
from physgrade.store.output import OutputFolder


class HubSource:
    def __init__(self, name: str, revision: str | None, out: OutputFolder) -> None:
        self.repo = HubRepo(name, out.scratch)
        self.info = self.repo.with_retries(partial(self.repo.info, revision))
        self.revision, self._out = revision, out
        self._listing = self._remembered()
        self._downloading: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def list_cells(self) -> Listing:
        listing = self._listing.at(self.repo, str(self.info.sha))
        files = self._files_of(listing)
        if listing is not self._listing:
            self._remember(listing)
            for superseded in set(self._out.downloads.glob("*")) - {file.path for file in files.values()}:
                superseded.unlink()
        return Listing(cells_among(files), listing.commit)

    def require_access(self) -> None:
        """A gated repo can be listed, and refuses only downloads."""
        self.repo.with_retries(partial(self.repo.api.auth_check, self.repo.name, repo_type="dataset"))

    def fetch(self, folder: RawFolder) -> None:
        folder.require_within_limits(folder.role)
        for name, file in folder.files.items():
            path = f"{folder.cell}/{folder.role}/{name}"
            with self._downloading[file.key]:  # several cells borrow one ground truth
                self.repo.download(path, self._listing.commit, self._listing.files[path], file.path)

    def count_as_seen(self, commit: str, parent: str) -> None:
        """Our own commit changes no raw file, so it needs no listing if it sits right on the commit that was read."""
        if parent == self._listing.commit:
            self._remember(self._listing.model_copy(update={"commit": commit}))

    def cells_changed_at(self, revision: str | None) -> set[str]:
        """Those whose inputs, as they are at that revision now, are not the ones that were read."""
        newest = self._listing.at(self.repo, str(self.repo.once(partial(self.repo.info, revision)).sha))
        read, now = (cells_among(self._files_of(listing)) for listing in (self._listing, newest))
        return {cell for cell in {*read, *now} if read.get(cell) != now.get(cell)}

    def _files_of(self, listing: HubListing) -> dict[str, RawFile]:
        return {
            path: RawFile(self._out.downloads / sha256(blob.id.encode()), blob.id, blob.size)
            for path, blob in listing.files.items()
        }

    def _remember(self, listing: HubListing) -> None:
        self._listing, content = listing, listing.model_dump_json().encode()
        write_atomically(self._out.store / "listing", sha256(content).encode(), b"\n", content)

    def _remembered(self) -> HubListing:
        try:
            checksum, _, content = (self._out.store / "listing").read_bytes().partition(b"\n")
            listing = HubListing.model_validate_json(content)
            if checksum == sha256(content).encode() and listing.repo == self.repo.name:
                return listing
        except (OSError, ValidationError):
            pass
        return HubListing(repo=self.repo.name)
