"""What a commit must hold for a dataset to show this run's results, and everyone else's as they are."""

import tempfile
from collections.abc import Callable
from itertools import chain
from pathlib import Path

import pyarrow as pa

from physgrade.errors import PhysgradeError
from physgrade.hub.client import Blob, HubRepo
from physgrade.store.catalog import Catalog
from physgrade.store.files import write_atomically
from physgrade.store.output import (
    CATALOG_FILES,
    CATALOG_FOLDER,
    CELLS,
    CLIPS,
    MANIFEST,
    OutputFolder,
    read_versioned,
    scored_path,
    summary_path,
    thresholds_path,
)
from physgrade.store.records import CellRecord, RunRecord
from physgrade.store.settings import HUB_PREFIX
from physgrade.versions import RULES_VERSION

_CARD, _ATTRIBUTES = "README.md", ".gitattributes"
# Large files that are not marked so travel inside the commit's request, which has a minute to arrive.
_LFS_RULE = b"scored.jsonl filter=lfs diff=lfs merge=lfs -text\n"


class Revision:
    """The target at one commit."""

    def __init__(self, repo: HubRepo, commit: str, out: OutputFolder) -> None:
        self._repo, self._commit, self._out = repo, commit, out
        self._scratch = Path(tempfile.mkdtemp(dir=out.scratch))
        self._blobs: dict[str, Blob] = {}
        self.left_alone: set[str] = set()

    def changes(
        self, record: RunRecord, catalog: Catalog, with_card: bool, outdated: Callable[[], set[str]]
    ) -> dict[str, Path]:
        """The files that differ, by their path in the dataset. Only cells that the run selected and checked count.

        `outdated` gives the cells whose inputs have changed since they were read. It costs requests.
        """
        cells = [cell for cell in record.cells if cell.selected]
        paths = {
            cell.cell: (
                scored_path(cell.cell),
                summary_path(cell.cell),
                thresholds_path(cell.scores.signature.thresholds),
            )
            for cell in cells
            if cell.scores and not cell.error
        }
        tables = [f"{CATALOG_FOLDER}/{name}" for name in CATALOG_FILES]
        self._blobs = self._repo.blobs({*chain(*paths.values()), *tables, _CARD, _ATTRIBUTES}, self._commit)
        theirs = self._their_catalog(replaced=set(paths))

        # Scores from other inputs than ours may be the newer ones.
        contested = {cell.cell for cell in cells if _has_other_inputs(theirs, cell)}
        self.left_alone = contested and contested & outdated()
        good = [cell for cell in paths if cell not in self.left_alone]
        files = {path: self._out.root / path for cell in good for path in paths[cell]}
        merged = theirs.with_scores_from(catalog, good).with_states([c for c in cells if c.cell not in self.left_alone])
        # Equal tables are left alone, since another version of pyarrow would write them in other bytes.
        is_same = merged.cells == theirs.cells and merged.clips.equals(theirs.clips)
        for name, content in ({MANIFEST: merged.manifest()} if is_same else merged.files()).items():
            files |= self._made(f"{CATALOG_FOLDER}/{name}", content)
        if with_card and _CARD not in self._blobs:
            files |= self._made(_CARD, _card(record))
            attributes = self._fetched(_ATTRIBUTES)
            rules = attributes.read_bytes().rstrip(b"\n") + b"\n" if attributes else b""
            files |= self._made(_ATTRIBUTES, rules.lstrip(b"\n") + _LFS_RULE)
        return self._differing(files)

    def require_files(self, files: dict[str, Path]) -> None:
        self._blobs = self._repo.blobs(files, self._commit)
        if lost := list(self._differing(files)):
            raise PhysgradeError(
                f"Commit {self._commit} of {self._repo.name} lacks {len(lost)} of our files, such as {lost[0]}. "
                "Check the dataset's .gitignore."
            )

    def _differing(self, files: dict[str, Path]) -> dict[str, Path]:
        blobs = self._blobs
        return {path: file for path, file in files.items() if path not in blobs or not blobs[path].is_content_of(file)}

    def _their_catalog(self, replaced: set[str]) -> Catalog:
        manifest, cells, clips = (self._fetched(f"{CATALOG_FOLDER}/{name}") for name in (MANIFEST, CELLS, CLIPS))
        listed = (manifest and read_versioned(manifest, f"{MANIFEST} in {self._repo.name}")) or {}
        try:
            catalog = Catalog.from_bytes(cells.read_bytes(), clips.read_bytes()) if cells and clips else Catalog()
        except (pa.ArrowException, KeyError, OSError):
            catalog = Catalog()
        scored_there = {cell for cell, entry in listed.get("cells", {}).items() if entry.get("signature")}
        if dropped := sorted(scored_there - catalog.cells.keys() - replaced):
            raise PhysgradeError(
                f"The tables in {self._repo.name}/{CATALOG_FOLDER} are gone or damaged, and this run cannot make the "
                f"rows of {dropped[0]}. Restore them from the dataset's history, or push every cell."
            )
        return catalog

    def _fetched(self, path: str) -> Path | None:
        """None if the target has no such file."""
        if (blob := self._blobs.get(path)) is None:
            return None
        if blob.is_content_of(ours := self._out.root / path):
            return ours
        self._repo.download(path, self._commit, blob, file := self._scratch / f"their-{Path(path).name}")
        return file

    def _made(self, path: str, content: bytes) -> dict[str, Path]:
        write_atomically(self._scratch / path, content)
        return {path: self._scratch / path}


def _has_other_inputs(theirs: Catalog, cell: CellRecord) -> bool:
    ours = cell.scores.signature.inputs if cell.scores and not cell.error else None
    published = theirs.cells.get(cell.cell, {}).get("signature")
    return bool(published and published["inputs"] != ours)


def commit_description(record: RunRecord) -> str:
    lines = [
        f"Source: {_public_source(record)}",
        f"Source commit: {record.source_commit or 'none'}",
        f"Thresholds: {record.thresholds_hash}",
        f"Rules: version {RULES_VERSION}",
        f"Cells: {record.counts_text}",
    ]
    return "\n".join(lines)


def _public_source(record: RunRecord) -> str:
    return record.source.removeprefix(HUB_PREFIX) if record.source.startswith(HUB_PREFIX) else "a local folder"


def _card(record: RunRecord) -> bytes:
    template = Path(__file__).with_name("card.md").read_text("utf-8")
    return template.replace("{source}", _public_source(record)).encode()
