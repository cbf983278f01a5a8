"""The raw files that a run saw, and how they stand to those that a target holds."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Self

from physgrade.scoring.names import GENERATED, RAW_FILES, REAL, RESULTS
from physgrade.sources.cells import CellInputs
from physgrade.sources.inputs import UNREAD, Listing, RawRun
from physgrade.sources.layout import place_of
from physgrade.store.records import StoredScores

if TYPE_CHECKING:
    from physgrade.hub.blob import Blob
    from physgrade.publish.published import Published


@dataclass(frozen=True)
class CellFiles:
    inputs: CellInputs
    runs: tuple[RawRun, ...]  # that of the generated clips comes first

    @property
    def keys(self) -> frozenset[str]:
        return frozenset(map(_short_key, self.runs))

    def have_changed_since(self, scores: StoredScores) -> bool:
        """Of a cell that could not be read, only keys of whole runs tell, and the record of its scores has none."""
        return not self.inputs.error and (scores.table, scores.gt_table) != (self.inputs.table, self.inputs.gt_table)


@dataclass(frozen=True)
class RawFiles:
    cells: Mapping[str, CellFiles]
    keys: frozenset[str]  # of all runs
    is_all_seen: bool  # False if this machine could not search a folder or open a file, which may hold anything
    is_all_placed: bool  # False if a run was not read, and its folder's name does not say which cells it holds

    @classmethod
    def of(cls, listing: Listing, cells: Mapping[str, CellInputs]) -> Self:
        def files_of(inputs: CellInputs) -> CellFiles:
            return CellFiles(inputs, tuple(listing.runs[run] for run in dict.fromkeys(p.run for p in inputs.parts)))

        runs = listing.runs.values()
        failed_runs = {inputs.generated.run for inputs in cells.values() if inputs.generated.error}
        return cls(
            cells={cell: files_of(inputs) for cell, inputs in cells.items()},
            keys=frozenset(map(_short_key, runs)),
            is_all_seen=listing.is_whole and not any(f.key == UNREAD for run in runs for f in run.files.values()),
            is_all_placed=all(place_of(run).is_in_tree for run in failed_runs),
        )

    def cells_touched_by(self, changed_runs: Collection[str]) -> set[str]:
        """Those that are made from one of these runs, or would take their ground truth from it."""
        return {cell for cell in self.cells if any(name in changed_runs for name in self._places_of(cell))}

    def blobs_in(self, published: "Published", cells: Iterable[str]) -> dict[str, "Blob"]:
        """The raw files that the target holds for those cells, by path."""
        folders = {name for cell in cells for name in self._places_of(cell)}
        return published.blobs(RawRun(folder, {}).path_of(name) for folder in folders for name in RAW_FILES)

    def held_by(self, published: "Published") -> dict[str, bool]:
        """By cell: True if the target holds the very same raw files, False if it holds others, and else nothing."""
        blobs = self.blobs_in(published, self.cells)

        @cache
        def paths_in(folder: str) -> dict[str, str]:
            """The target's paths, by file name. A folder without results is no run."""
            paths = {name: path for name in RAW_FILES if (path := RawRun(folder, {}).path_of(name)) in blobs}
            return paths if RESULTS in paths else {}

        runs = {run.name: run for files in self.cells.values() for run in files.runs}

        @cache
        def is_same(folder: str, run: str) -> bool:
            theirs, ours = paths_in(folder), {name: file for name, file in runs[run].files.items() if name in RAW_FILES}
            return theirs.keys() == ours.keys() and all(
                blobs[theirs[name]].id == file.key or blobs[theirs[name]].is_content_of(file.path)
                for name, file in ours.items()
            )

        verdicts = {}
        for cell, files in self.cells.items():
            held = [folder for folder in self._places_of(cell) if paths_in(folder)]
            if not all(any(is_same(folder, run.name) for run in files.runs) for folder in held):
                verdicts[cell] = False
            elif held and all(any(is_same(folder, run.name) for folder in held) for run in files.runs):
                verdicts[cell] = True
        return verdicts

    def _places_of(self, cell: str) -> set[str]:
        """The folders that the cell is made from, and those that would come before them if they held a run."""
        files = self.cells[cell]
        place = place_of(files.runs[0].name)
        for_ground_truth = [place.twin] if files.inputs.real else [place.twin, place.lender]
        nested = (f"{cell}/{side}" for side in (GENERATED, REAL))
        return {*(run.name for run in files.runs), *filter(None, for_ground_truth), *nested}


def _short_key(run: RawRun) -> str:
    return run.key[:16]
