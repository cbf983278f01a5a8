"""A Hub bucket as a source. It has no commit to pin, so its listing is checked to be of one moment."""

from physgrade.errors import TransientError
from physgrade.hub.bucket import HubBucket
from physgrade.scoring.names import RUN_FILES
from physgrade.sources.hub_listing import HubListing
from physgrade.sources.inputs import runs_among
from physgrade.sources.remote import RemoteSource
from physgrade.store.output import OutputFolder

_MOST_LOOKS = 4


class BucketSource(RemoteSource):
    def __init__(self, address: str, out: OutputFolder) -> None:
        """`address` is OWNER/NAME[/PREFIX]."""
        self._bucket = HubBucket(address, out.scratch)
        super().__init__(self._bucket, self._bucket.info(), out)

    def _newest_listing(self) -> HubListing:
        """A run may be replaced between two pages, so the runs' files are asked for until two looks agree."""
        listing = HubListing().at(self._bucket, "")
        runs = runs_among(self._files_of(listing)).values()
        paths = {run.path_of(name) for run in runs for name in RUN_FILES} | listing.files.keys()
        for _ in range(_MOST_LOOKS):
            if (files := self._bucket.blobs(sorted(paths))) == listing.files:
                return listing
            listing = HubListing(files=files)
        raise TransientError(f"The runs in {self._bucket.name} keep changing. Score again once their upload is done.")
