"""From a folder's raw files to tables of clips. Each record shape has a reader of its own."""

from collections.abc import Mapping

from physgrade.scoring.formats.group import ClipGroup
from physgrade.scoring.formats.results import read_entries
from physgrade.scoring.formats.trace_files import attach_traces
from physgrade.scoring.table import ClipTable


def read_table(files: Mapping[str, bytes], cell: str, folder: str, digest: str) -> ClipTable:
    """Takes all the records as one side of `cell`, whatever they say of themselves.

    `files` holds the raw files by name, and `folder` is what messages call their folder.
    """
    group = ClipGroup(cell, folder)
    for entry in read_entries(files, folder):
        group.add(entry)
    attach_traces([group], files, folder)
    return group.table(digest)
