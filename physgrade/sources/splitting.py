"""Sorting a run's records by cell and side. A record says where it belongs, and its folder is the fallback."""

from collections.abc import Sequence
from dataclasses import replace

from physgrade.errors import InputError
from physgrade.scoring.formats.group import ClipGroup
from physgrade.scoring.formats.kinescore import OWN_SHAPE
from physgrade.scoring.formats.results import Entry
from physgrade.scoring.names import (
    GENERATED,
    REAL,
    RESULTS,
    Side,
    dataset_path,
    setup_of,
    side_in,
    under_method,
)
from physgrade.sources.layout import Place

Groups = dict[tuple[str, Side], ClipGroup]  # by cell and side


def split(entries: Sequence[Entry], place: Place, folder: str) -> Groups:
    """Raises InputError if the folder holds nothing of what its path promises."""
    if place.side and any(entry.clip.shape == OWN_SHAPE for entry in entries):
        # `physgrade measure` has sorted its clips already, and names them after the user's pose files.
        entries = [replace(entry, cell=None if place.is_nested else entry.cell, side=None) for entry in entries]
    elif place.is_nested:
        entries = [_without_chance_cell(entry) for entry in entries]
    default_side = place.side or GENERATED
    named = {(entry.cell, entry.side or default_side) for entry in entries if entry.cell}
    cells = {claim: _cell_in_tree(*claim, named, place) if place.is_in_tree else claim[0] for claim in named}
    # Records that name no cell go with the others, if those agree on one.
    agreed = set(cells.values())
    default_cell = agreed.pop() if len(agreed) == 1 and not place.is_in_tree else place.cell
    has_methods = len({entry.method for entry in entries if entry.method and not entry.cell}) > 1

    groups: Groups = {}
    for entry in entries:
        side = entry.side or default_side
        cell = cells[entry.cell, side] if entry.cell else default_cell
        if has_methods and entry.method and not entry.cell:
            cell = under_method(cell, entry.method) if "/" in cell else f"{entry.method}/{cell}"
        if (cell, side) not in groups:
            groups[cell, side] = ClipGroup(cell, folder)
        groups[cell, side].add(entry)
    _require_what_the_folder_promises(groups, place, f"{folder}/{RESULTS}")
    return groups


def _without_chance_cell(entry: Entry) -> Entry:
    """Any machine may have a folder named `output`, and a path through one is no reason to rename a cell."""
    if entry.cell and not entry.is_video and not _is_like_the_datasets(entry.cell) and entry.cell in entry.path:
        return replace(entry, cell=None, side=side_in(entry.path, None))
    return entry


def _is_like_the_datasets(cell: str) -> bool:
    *_, view, _, split = cell.split("/")
    return "view" in view or "makovian" in split


def _cell_in_tree(cell: str, side: Side, named: set[tuple[str, Side]], place: Place) -> str:
    """The cell of a record that names `cell`, in a folder whose own path names one too."""
    own = dataset_path(place.cell)
    is_alone = sum(other == side for _, other in named) == 1
    # All methods share their real footage, so a copy of another method's is at home here.
    if is_alone and setup_of(cell) == setup_of(own) and (side == REAL or _is_variant(own, cell)):
        return place.cell
    return place.cell.removesuffix(own) + cell


def _is_variant(folder_cell: str, record_cell: str) -> bool:
    """A folder `svg1_v2` may keep another run of `svg1`, but `svg10` is another method."""
    ours, theirs = folder_cell.partition("/")[0], record_cell.partition("/")[0]
    return ours.startswith(theirs) and not ours.removeprefix(theirs)[:1].isalnum()


def _require_what_the_folder_promises(groups: Groups, place: Place, name: str) -> None:
    cells = [cell for cell, side in groups if side == place.side]
    if place.side and not cells:
        held, wanted = ("generated clips", "real footage")[:: 1 if place.side == REAL else -1]
        example = next(iter(next(iter(groups.values())).clips))
        raise InputError(
            f"{name} holds {held}, such as {example}, where {wanted} should be. Put the right run there. "
            "(A clip is real if its file's name ends in _gt or is gt_all_views, or if its `role` is real or gt.)"
        )
    if place.is_in_tree and place.cell not in cells:
        raise InputError(
            f"{name} holds the clips of another cell, {cells[0]}. Put the right run there, or rename the folder."
        )
