"""A Hub dataset as a source, read at one pinned commit."""

from contextlib import suppress

from pydantic import ValidationError

from physgrade.hub.client import HubRepo
from physgrade.sources.hub_listing import HubListing
from physgrade.sources.inputs import runs_among
from physgrade.sources.remote import RemoteSource
from physgrade.store.files import hash_of, write_atomically
from physgrade.store.output import OutputFolder

_SEARCH_VERSION = 2  # a listing from an earlier way of searching may lack runs


class HubSource(RemoteSource):
    def __init__(self, name: str, revision: str | None, out: OutputFolder) -> None:
        self.repo, self.revision = HubRepo(name, out.scratch), revision
        super().__init__(self.repo, self.repo.info(revision), out)
        self._listing = self._remembered()

    def require_access(self) -> None:
        """A gated repo can be listed, and refuses only downloads."""
        if self.info.gated:
            self.repo.with_retries(lambda: self.repo.api.auth_check(self.repo.name, repo_type="dataset"))

    def count_as_seen(self, commit: str, parent: str) -> None:
        """Our own commit changes no raw file, so it needs no listing if it sits right on the commit that was read."""
        if parent == self._listing.commit:
            self._listing = self._remember(self._listing.model_copy(update={"commit": commit}))

    def runs_changed_at(self, revision: str | None) -> set[str]:
        """The names of the runs that differ between what was read and that revision as it is now."""
        newest = self._listing_at(self.repo.info(revision).sha)
        read, now = (runs_among(self._files_of(listing)) for listing in (self._listing, newest))
        return {name for name in {*read, *now} if read.get(name) != now.get(name)}

    def _newest_listing(self) -> HubListing:
        listing = self._listing_at(self.info.sha)
        return listing if listing is self._listing else self._remember(listing)

    def _listing_at(self, commit: str) -> HubListing:
        return self._listing if commit == self._listing.commit else self._listing.at(self.repo, commit)

    def _remember(self, listing: HubListing) -> HubListing:
        content = listing.model_dump_json()
        write_atomically(self._out.store / "listing", f"{self._checksum(content)}\n{content}".encode())
        return listing

    def _remembered(self) -> HubListing:
        with suppress(OSError, UnicodeDecodeError, ValidationError):
            checksum, _, content = (self._out.store / "listing").read_text("utf-8").partition("\n")
            if checksum == self._checksum(content):
                return HubListing.model_validate_json(content)
        return HubListing()

    def _checksum(self, content: str) -> str:
        return hash_of(_SEARCH_VERSION, self.repo.name, content)
