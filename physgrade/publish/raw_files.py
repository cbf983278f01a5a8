"""The raw files that a run saw, and how they stand to those that a target holds."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Self

from physgrade.scoring.names import GENERATED, RAW_FILES, REAL, RESULTS
from physgrade.sources.cells import CellInputs
from physgrade.sources.inputs import UNREAD, Listing, RawRun
from physgrade.sources.layout import place_of
from physgrade.store.files import hash_of
from physgrade.store.records import StoredScores

if TYPE_CHECKING:
    from physgrade.publish.published import Published


@dataclass(frozen=True)
class CellFiles:
    table: str
    gt_table: str | None
    runs: tuple[RawRun, ...]

    @property
    def key(self) -> str | None:
        """None if this machine could not read them, which says nothing of whether they have changed."""
        is_unread = any(file.key == UNREAD for run in self.runs for file in run.files.values())
        return None if is_unread else hash_of(self.table, self.gt_table)[:16]

    def gave(self, scores: StoredScores) -> bool:
        return (scores.table, scores.gt_table) == (self.table, self.gt_table)


@dataclass(frozen=True)
class RawFiles:
    cells: Mapping[str, CellFiles]
    is_whole: bool  # False if a part of the source could not be searched or read, and may hold more cells

    @classmethod
    def of(cls, listing: Listing, cells: Mapping[str, CellInputs]) -> Self:
        def files_of(cell: str) -> CellFiles:
            runs = tuple(listing.runs[run] for run in dict.fromkeys(part.run for part in cells[cell].parts))
            return CellFiles(cells[cell].table, cells[cell].gt_table, runs)

        # Outside a tree, only its records tell which cells a run holds, and those of a failed one may be unread.
        may_hide_cells = any(cell.error and not place_of(cell.generated.run).is_in_tree for cell in cells.values())
        return cls({cell: files_of(cell) for cell in cells}, listing.is_whole and not may_hide_cells)

    def cells_touched_by(self, changed_runs: Collection[str]) -> set[str]:
        """Those that are made from one of these runs, or would take their ground truth from it."""
        return {cell for cell in self.cells if any(name in changed_runs for name in self._places_of(cell))}

    def held_by(self, published: "Published") -> dict[str, bool]:
        """By cell: True if the target holds the very same raw files, False if it holds others, and else nothing."""
        folders = {name for cell in self.cells for name in self._places_of(cell)}
        blobs = published.blobs(RawRun(folder, {}).path_of(name) for folder in folders for name in RAW_FILES)

        @cache
        def blobs_in(folder: str) -> dict[str, str]:
            """The target's paths, by file name. A folder without results is no run."""
            paths = {name: path for name in RAW_FILES if (path := RawRun(folder, {}).path_of(name)) in blobs}
            return paths if RESULTS in paths else {}

        runs = {run.name: run for files in self.cells.values() for run in files.runs}

        @cache
        def is_same(folder: str, run: str) -> bool:
            theirs, ours = blobs_in(folder), {name: file for name, file in runs[run].files.items() if name in RAW_FILES}
            return theirs.keys() == ours.keys() and all(
                blobs[theirs[name]].id == file.key or blobs[theirs[name]].is_content_of(file.path)
                for name, file in ours.items()
            )

        verdicts = {}
        for cell, files in self.cells.items():
            held = [folder for folder in self._places_of(cell) if blobs_in(folder)]
            if not all(any(is_same(folder, run.name) for run in files.runs) for folder in held):
                verdicts[cell] = False
            elif held and all(any(is_same(folder, run.name) for folder in held) for run in files.runs):
                verdicts[cell] = True
        return verdicts

    def _places_of(self, cell: str) -> set[str]:
        return {*(run.name for run in self.cells[cell].runs), *(f"{cell}/{role}" for role in (GENERATED, REAL))}
