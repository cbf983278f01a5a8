"""A Hub dataset as a source, read at one pinned commit."""

from dataclasses import replace

from physgrade.hub.client import HubRepo
from physgrade.sources.hub_listing import HubListing
from physgrade.sources.inputs import runs_among
from physgrade.sources.remote import RemoteSource
from physgrade.store.memo import read_memo, write_memo
from physgrade.store.output import OutputFolder


class HubSource(RemoteSource):
    def __init__(self, name: str, revision: str | None, out: OutputFolder) -> None:
        self.repo, self.revision = HubRepo(name, out.scratch), revision
        super().__init__(self.repo, self.repo.info(revision), out)
        remembered = read_memo(out.store / "listing", dict[str, HubListing]) or {}
        self._listing = remembered.get(name, HubListing())

    def require_access(self) -> None:
        """A gated repo can be listed, and refuses only downloads."""
        if self.info.gated:
            self.repo.with_retries(lambda: self.repo.api.auth_check(self.repo.name, repo_type="dataset"))

    def count_as_seen(self, commit: str, parent: str) -> None:
        """Our own commit changes no raw file, so it needs no listing if it sits right on the commit that was read."""
        if parent == self._listing.commit:
            self._listing = self._remember(replace(self._listing, commit=commit))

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
        write_memo(self._out.store / "listing", {self.repo.name: listing})
        return listing
