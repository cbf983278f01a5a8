"""Opening whichever kind of source the settings name."""

from pathlib import Path

from physgrade.errors import SetupError
from physgrade.scoring.names import RESULTS
from physgrade.sources.folder import FolderSource
from physgrade.sources.inputs import Listing, Source
from physgrade.store.output import OutputFolder
from physgrade.store.settings import Settings


def open_source(settings: Settings, out: OutputFolder, known: list[str]) -> Source:
    if settings.bucket:
        from physgrade.sources.bucket import BucketSource  # the Hub's client is slow to import

        return BucketSource(settings.bucket, out)
    if not settings.repo:
        return FolderSource(Path(settings.source), settings.gt, out.root, known)
    from physgrade.sources.dataset import HubSource

    return HubSource(settings.repo, settings.revision, out)


def require_cells(listing: Listing, source: str) -> None:
    if not listing.cells:
        if lone := next(Path(source).glob(f"pred/*/{RESULTS}"), None):
            raise SetupError(
                f"{source} holds lone folders, which are scored one at a time. Name one, such as {lone.parent}."
            )
        raise SetupError(
            f"{source} has no cells: no folder in it holds pred/results.jsonl.\n"
            "The raw files may be kept apart from the videos. Name the repo or folder that has them; "
            "copy a Hub bucket to a folder first, with `hf buckets sync hf://buckets/OWNER/NAME FOLDER`."
        )
