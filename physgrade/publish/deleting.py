"""Deleting missing cells from a target, in one commit."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from physgrade.errors import SetupError
from physgrade.hub.client import HubRepo
from physgrade.publish.access import writable_branch
from physgrade.publish.branch import Tip
from physgrade.publish.errors import NothingToForgetError
from physgrade.publish.ownership import own_files
from physgrade.publish.provenance import Origin
from physgrade.publish.published import Published
from physgrade.scoring.names import matches
from physgrade.store.output import OutputFolder
from physgrade.store.publications import Destination, publication_at, remember_publication
from physgrade.store.records import CellRecord, Push, now
from physgrade.wording import counted


def delete_cells(
    out: OutputFolder,
    destination: Destination,
    globs: Sequence[str],
    ours: Mapping[str, CellRecord],
    replace: bool,
    must_match: Sequence[str],
) -> tuple[list[str], Push]:
    """Gives the cells that were dropped.

    `ours` are the cells that the output folder knows, and `must_match` the globs that match none that it misses.
    """
    repo = HubRepo(destination.to, out.scratch)
    repo.info()  # This names a mistyped dataset as such.
    branch = writable_branch(repo, destination)
    # These outlive an attempt, since its commit may land without an answer, and the next then finds nothing to do.
    dropped: set[str] = set()
    changed_paths: set[str] = set()

    def attempt() -> Tip:
        published = Published(repo, (tip := branch.tip()).commit, out)
        dropped.update(cells := _cells_to_drop(published, globs, ours, replace))
        for glob in must_match:
            if not any(matches(cell, [glob]) for cell in dropped):
                raise NothingToForgetError(glob)
        if not cells:
            return tip
        files, deleted = _changes(published, cells, ours)
        changed_paths.update(files, deleted)
        return branch.commit(tip, published, f"forget {counted(len(cells), 'cell')}", "\n".join(cells), files, deleted)

    tip = repo.with_retries(attempt)
    if dropped:
        known = publication_at(out, destination)
        held = {cell: signature for cell, signature in known.held.items() if cell not in dropped}
        facts = {"held": held, "revision": tip.commit, "url": branch.url_of(tip), "pushed_at": now()}
        # Without `settled`, the next run checks the target in full, which this commit has not done.
        remember_publication(out, known.model_copy(update=facts | {"settled": None}))
    push = Push(repo=repo.name, ref=tip.ref, revision=tip.commit, url=branch.url_of(tip), n_files=len(changed_paths))
    return sorted(dropped), push


def _cells_to_drop(
    published: Published, globs: Sequence[str], ours: Mapping[str, CellRecord], replace: bool
) -> list[str]:
    """Those that match and are not in this folder's source. Refuses if one of them may be in someone else's."""
    cells = [c for c in published.cells if matches(c, globs) and (c not in ours or ours[c].state == "missing")]
    for cell in [] if replace else cells:
        signature, scores = published.cells[cell].signature, ours[cell].scores if cell in ours else None
        is_ours = signature and scores and scores.signature.inputs == signature.inputs
        if signature and not is_ours and published.cells[cell].state != "missing":
            raise SetupError(
                f"{published.repo.name} does not list {cell} as missing, and its scores may be from another source.\n"
                "Run `physgrade score --push` first, narrow the glob, or add --replace to delete them all the same."
            )
    return cells


def _changes(published: Published, cells: list[str], ours: Collection[str]) -> tuple[dict[str, Path], list[str]]:
    """The files to write and those to delete."""
    # The source that lost a cell may bring it back. One that still has it, and was overruled by --replace, may not.
    origins = {
        cell: origin
        for cell, origin in published.provenance.cells.items()
        if cell not in cells or cell in published.signatures or origin.superseded  # Else no scores could come back.
    }
    gone = {
        cell: Origin(source=origin.source if origin.superseded or cell in ours else "", superseded=True)
        for cell in cells
        if (origin := origins.get(cell))
    }
    provenance = published.provenance.model_copy(update={"cells": origins | gone})
    files = published.differing(published.catalog_files(published.catalog(cells).without(cells), provenance))
    return files, [path for cell in cells for path in own_files(published, cell)]
