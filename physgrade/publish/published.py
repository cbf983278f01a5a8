"""Reading what a target holds at one commit. Each part is fetched when it is first needed."""

from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

import pyarrow as pa
from pydantic import BaseModel, ValidationError

from physgrade.errors import SetupError
from physgrade.hub.client import Blob, HubRepo
from physgrade.publish.provenance import PROVENANCE, Provenance
from physgrade.store.catalog import Catalog
from physgrade.store.files import sha256, write_atomically
from physgrade.store.output import (
    CATALOG_FILES,
    CATALOG_FOLDER,
    CELLS,
    CLIPS,
    MANIFEST,
    REAL_CLIPS,
    OutputFolder,
    read_versioned,
)
from physgrade.store.records import Signature

CARD, ATTRIBUTES, IGNORED = "README.md", ".gitattributes", ".gitignore"
MANIFEST_PATH = f"{CATALOG_FOLDER}/{MANIFEST}"
TABLE_PATHS = [f"{CATALOG_FOLDER}/{name}" for name in CATALOG_FILES if name != MANIFEST]
_ALWAYS_ASKED = {CARD, ATTRIBUTES, IGNORED, PROVENANCE, MANIFEST_PATH, *TABLE_PATHS}


class Entry(BaseModel):
    """A cell in the manifest. It has a signature exactly if it has scores."""

    state: str
    signature: Signature | None = None


class _Manifest(BaseModel):
    cells: dict[str, Entry]


class Published:
    def __init__(self, repo: HubRepo, commit: str, out: OutputFolder) -> None:
        self.repo, self.commit, self.out = repo, commit, out
        self._blobs: dict[str, Blob | None] = {}

    def blobs(self, paths: Iterable[str]) -> dict[str, Blob]:
        """Of those paths that exist."""
        wanted = list(paths)
        if unknown := {*wanted, *_ALWAYS_ASKED} - self._blobs.keys():
            self._blobs |= dict.fromkeys(unknown) | self.repo.blobs(sorted(unknown), self.commit)
        return {path: blob for path in wanted if (blob := self._blobs[path])}

    def file(self, path: str) -> Path | None:
        """A local file with the same content, which is downloaded if need be. None if the target has no such file."""
        if (blob := self.blobs([path]).get(path)) is None:
            return None
        if blob.is_content_of(ours := self.out.root / path):
            return ours
        self.repo.download(path, self.commit, blob, copy := self.out.scratch / sha256(blob.id.encode()))
        return copy

    def content(self, path: str) -> bytes:
        """Empty if the target has no such file."""
        return file.read_bytes() if (file := self.file(path)) else b""

    def differing(self, files: dict[str, Path]) -> dict[str, Path]:
        """Those local files, by their path in the target, that it lacks or has with other content."""
        blobs = self.blobs(files)
        return {path: file for path, file in files.items() if path not in blobs or not blobs[path].is_content_of(file)}

    def staged(self, contents: dict[str, bytes]) -> dict[str, Path]:
        """Writes files for the next commit to scratch space, and gives them by their path in the target."""
        files = {path: self.out.scratch / sha256(content) for path, content in contents.items()}
        with self.out.writing():
            for path, file in files.items():
                write_atomically(file, contents[path])
        return files

    def json(self, path: str) -> dict[str, object] | None:
        """None if it is absent or damaged. One that a later release wrote is refused."""
        return read_versioned(file, f"{path} in {self.repo.name}") if (file := self.file(path)) else None

    @cached_property
    def cells(self) -> dict[str, Entry]:
        """From the manifest, or from the tables if that is lost."""
        try:
            return _Manifest.model_validate(self.json(MANIFEST_PATH)).cells
        except ValidationError:
            return {cell: Entry.model_validate(row) for cell, row in self.tables.cells.items()}

    @cached_property
    def signatures(self) -> dict[str, Signature]:
        return {cell: entry.signature for cell, entry in self.cells.items() if entry.signature}

    @cached_property
    def provenance(self) -> Provenance:
        try:
            return Provenance.model_validate(self.json(PROVENANCE))
        except ValidationError:
            return Provenance()

    def catalog(self, replaced: Collection[str]) -> Catalog:
        """Refuses if the tables have lost the rows of any cell but those that are about to be `replaced`."""
        if lost := sorted(self.signatures.keys() - self.tables.cells.keys() - set(replaced)):
            raise SetupError(
                f"The tables in {self.repo.name}/{CATALOG_FOLDER} are gone or damaged, and this folder cannot make "
                f"the rows of {lost[0]}. Restore them from the dataset's history, or push every cell."
            )
        return self.tables

    def catalog_files(self, new: Catalog, provenance: Provenance) -> dict[str, Path]:
        """The files that would describe the target's cells after a change.

        Equal tables are left alone, since another version of pyarrow would write them in other bytes.
        """
        old = self.tables
        has_same_rows = new.cells == old.cells and new.clips.equals(old.clips) and new.real_clips.equals(old.real_clips)
        is_same = has_same_rows and len(self.blobs(TABLE_PATHS)) == len(TABLE_PATHS)
        contents = {MANIFEST: new.manifest()} if is_same else new.files()
        by_path = {f"{CATALOG_FOLDER}/{name}": content for name, content in contents.items()}
        return self.staged(by_path | {PROVENANCE: provenance.to_bytes()})

    @cached_property
    def tables(self) -> Catalog:
        """Empty if they are damaged."""
        cells, clips, real_clips = (self.content(f"{CATALOG_FOLDER}/{name}") for name in (CELLS, CLIPS, REAL_CLIPS))
        if not real_clips and self.provenance.thresholds:  # Only format 1 has neither.
            return Catalog()
        try:
            return Catalog.from_bytes(cells, clips, real_clips)
        except (pa.ArrowException, KeyError, OSError):
            return Catalog()
