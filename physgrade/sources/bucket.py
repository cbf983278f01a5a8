"""A Hub bucket as a source. It has no commit to pin, so its listing is checked to be of one moment."""

from collections.abc import Iterable
from dataclasses import replace

from physgrade.errors import TransientError
from physgrade.hub.bucket import HubBucket
from physgrade.scoring.names import RUN_FILES
from physgrade.sources.hub_listing import HubListing
from physgrade.sources.inputs import Listing, runs_among
from physgrade.sources.layout import depth_of, missing_ground_truth
from physgrade.sources.remote import RemoteSource
from physgrade.store.output import OutputFolder

_MOST_LOOKS = 4


class BucketSource(RemoteSource):
    """A prefix inside a tree or sweep names its runs from the root of that, and borrows real footage from the rest."""

    def __init__(self, address: str, out: OutputFolder) -> None:
        """`address` is OWNER/NAME[/PREFIX]."""
        self._address, self._bucket = address, HubBucket(address, out.scratch)
        self._lenders: list[str] = []
        super().__init__(self._bucket, self._bucket.info(), out)

    def list_runs(self) -> Listing:
        listing = super().list_runs()
        return replace(listing, lenders=frozenset(listing.runs.keys() & self._lenders))

    def _newest_listing(self) -> HubListing:
        """A run may be replaced between two pages, so the runs' files are asked for until two looks agree."""
        found = HubListing().at(self._bucket, "")
        root, part = self._root_and_part(runs_among(self._files_of(found)))
        listing = HubListing(files={part + path: blob for path, blob in found.files.items()})
        runs = runs_among(self._files_of(listing))
        self._place = HubBucket(root, self._out.scratch)
        self._lenders = [name for name in missing_ground_truth(runs) if not f"{name}/".startswith(part)]
        paths = {f"{run}/{name}".lstrip("/") for run in (*runs, *self._lenders) for name in RUN_FILES}
        for _ in range(_MOST_LOOKS):
            if (files := self._place.blobs(sorted(paths))) == listing.files:
                return listing
            listing = HubListing(files=files)
        raise TransientError(f"The runs in {self._bucket.name} keep changing. Score again once their upload is done.")

    def _root_and_part(self, runs: Iterable[str]) -> tuple[str, str]:
        """The address of the layout's root, and the prefix's path below it, such as `svg1/`, or else ""."""
        owner, name, *prefix = self._address.split("/")
        below = [run.split("/") if run else [] for run in runs]
        n_above = max((depth_of("/".join(prefix + folders)) - len(folders) for folders in below), default=0)
        cut = max(len(prefix) - n_above, 0)
        return "/".join([owner, name, *prefix[:cut]]), "".join(f"{folder}/" for folder in prefix[cut:])
