"""From a source's runs to its cells. A run is one folder of raw files, as the scorer wrote it."""

from collections.abc import Callable, Mapping
from pathlib import Path

from physgrade.errors import cause_of
from physgrade.sources.inputs import CellInputs, Listing, RawFolder
from physgrade.store.table_cache import TableCache
from physgrade.values import Value


class RunContents(Value, frozen=True):
    n_clips: int


class CellTables(Value, frozen=True):
    """What a cell is scored from: the keys of its tables in the cache, or why they could not be made."""

    table: str
    gt_table: str | None
    n_clips: int
    error: str | None = None


def unread_runs(listing: Listing, tables: Path, is_selected: Callable[[str], bool]) -> dict[str, RawFolder]:
    """Those that the selected cells need, and that are not in the cache, by name."""
    needed = {_name(run): run for cell, inputs in listing.cells.items() if is_selected(cell) for run in inputs.folders}
    return {name: run for name, run in needed.items() if TableCache(tables).load(run.key) is None}


def read_run(run: RawFolder, tables: Path) -> RunContents:
    """Parses a run's files into the cache. It runs on a worker."""
    return RunContents(len(TableCache(tables).get(run, run.role)))


def cells_in(listing: Listing, read: Mapping[str, RunContents | Exception], tables: Path) -> dict[str, CellTables]:
    """`read` has the outcome of each of the unread runs."""

    def tables_of(inputs: CellInputs) -> CellTables:
        errors = [
            cause_of(error) if run.cell == inputs.cell else f"{run.cell}/{cause_of(error)}"
            for run in inputs.folders
            if isinstance(error := read.get(_name(run)), Exception)
        ]
        n_clips = len(TableCache(tables).load(inputs.pred.key) or ())
        return CellTables(inputs.pred.key, inputs.gt.key if inputs.gt else None, n_clips, next(iter(errors), None))

    return {cell: tables_of(inputs) for cell, inputs in listing.cells.items()}


def _name(run: RawFolder) -> str:
    return f"{run.cell}/{run.role}"
