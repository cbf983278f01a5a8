"""Dropping missing cells from an output folder, and from its target."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from physgrade.errors import SetupError
from physgrade.publish.errors import NothingToForgetError
from physgrade.scoring.names import matches
from physgrade.store import history
from physgrade.store.catalog import Catalog, catalog_of
from physgrade.store.files import file_hash
from physgrade.store.landing import put_catalog_in_place
from physgrade.store.output import OutputFolder, cell_files, scored_path
from physgrade.store.publications import Destination, publications
from physgrade.store.records import CellRecord, Push, RunRecord, now
from physgrade.store.settings import Settings


@dataclass(frozen=True)
class Forgotten:
    """What one call of `forget` dropped."""

    cells: list[str]
    """The cells that were dropped from the output folder."""
    published_cells: list[str]
    """The cells that were dropped from the Hub dataset."""
    push: Push | None
    """The commit that dropped them, as `push.revision`; None without a push."""


def destination_for(out: OutputFolder, to: str | None, branch: str | None, pr: bool) -> Destination:
    """If no flag names a place, it is the one that the folder pushed to last, or else its source."""
    last = next((known.destination for known in publications(out) if known.revision), None)
    if last and not (to or branch or pr):
        return last
    settings = Settings.remembered(out)
    return Destination.of(last.to if last else settings.repo if settings else None, to, branch, pr)


def forget(
    out: OutputFolder,
    globs: Sequence[str],
    destination: Destination | None = None,
    *,
    replace: bool = False,
    on_wait: Callable[[], None] = lambda: None,
) -> Forgotten:
    """Drops the missing cells that match a glob. If that fails at the destination, the folder stays as it is."""
    if not globs:
        raise SetupError("Name the cells to forget, as in: physgrade forget old_method")
    history.latest_run(out)  # A mistyped --out is refused before a lock is made in it.
    if out.is_busy():
        on_wait()
    with out.locked():
        previous = history.latest_run(out)
        known = {cell.cell: cell for cell in previous.cells}
        dropped = [cell for cell in known if known[cell].state == "missing" and matches(cell, globs)]
        catalog = catalog_of(out, previous).without(dropped)
        unmatched = [glob for glob in globs if not any(matches(cell, [glob]) for cell in dropped)]
        published: list[str] = []
        push = None
        if destination:
            from physgrade.publish.deleting import delete_cells  # The Hub's client is slow to import.

            published, push = delete_cells(out, destination, globs, known, replace, must_match=unmatched)
        elif unmatched:
            raise NothingToForgetError(unmatched[0])
        if dropped or published:
            _drop(out, previous, [known[cell] for cell in dropped], catalog, push)
    return Forgotten(dropped, published, push)


def _drop(out: OutputFolder, previous: RunRecord, cells: list[CellRecord], catalog: Catalog, push: Push | None) -> None:
    names = {cell.cell for cell in cells}
    record = history.next_record(out, previous, history.FORGETTING, {"selection": sorted(names), "push": push})
    record.cells = [cell for cell in record.cells if cell.cell not in names]
    record.regressions = [found for found in record.regressions if found.cell not in names]
    record.finished, record.outcome, record.source_commit = now(), "completed", previous.source_commit
    own_files = [path for cell in cells for path in _own_files(out, cell)]
    with out.writing():
        put_catalog_in_place(out, out.scratch / "forget", record, catalog.files(), remove=own_files)
    for cell in names:
        with suppress(OSError):  # It ends at the first folder that still holds something.
            for folder in Path(scored_path(cell)).parents[:-1]:
                (out.root / folder).rmdir()


def _own_files(out: OutputFolder, cell: CellRecord) -> list[str]:
    if not cell.scores:
        return []
    hashes = cell_files(cell.cell, cell.scores)
    return [path for path, expected in hashes.items() if file_hash(out.root / path) == expected]
