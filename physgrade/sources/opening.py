"""Opening whichever kind of source the settings name."""

from pathlib import Path

from physgrade.sources.folder import FolderSource
from physgrade.sources.inputs import Source
from physgrade.store.output import OutputFolder
from physgrade.store.settings import Settings


def open_source(settings: Settings, out: OutputFolder) -> Source:
    if settings.bucket:
        from physgrade.sources.bucket import BucketSource  # the Hub's client is slow to import

        return BucketSource(settings.bucket, out)
    if not settings.repo:
        return FolderSource(Path(settings.source), settings.gt, out)
    from physgrade.sources.dataset import HubSource

    return HubSource(settings.repo, settings.revision, out)
