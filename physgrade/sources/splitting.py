"""Sorting a run's records by cell and side. A record says where it belongs, and its folder is the fallback."""

from collections.abc import Sequence
from dataclasses import replace

from physgrade.errors import InputError
from physgrade.scoring.formats.group import ClipGroup
from physgrade.scoring.formats.kinescore import OWN_SHAPE
from physgrade.scoring.formats.results import Entry
from physgrade.scoring.names import (
    BASELINE_METHOD,
    GENERATED,
    REAL,
    RESULTS,
    Side,
    dataset_path,
    is_variant,
    setup_of,
    under_method,
)
from physgrade.sources.layout import Place

Groups = dict[tuple[str, Side], ClipGroup]  # by cell and side


def split(entries: Sequence[Entry], place: Place, folder: str) -> Groups:
    """Raises InputError if the folder holds nothing of what its path promises."""
    if place.side and any(entry.clip.shape == OWN_SHAPE for entry in entries):
        # `physgrade measure` has sorted its clips already, and names them after the user's pose files.
        entries = [replace(entry, cell=None if place.is_nested else entry.cell, side=None) for entry in entries]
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
        method = entry.method or (BASELINE_METHOD if side == REAL else None)
        if has_methods and method and not entry.cell:
            cell = under_method(cell, method) if "/" in cell else f"{method}/{cell}"
        if (cell, side) not in groups:
            groups[cell, side] = ClipGroup(cell, folder)
        groups[cell, side].add(entry)
    _require_what_the_folder_promises(groups, place, f"{folder}/{RESULTS}")
    return groups


def _cell_in_tree(cell: str, side: Side, named: set[tuple[str, Side]], place: Place) -> str:
    """The cell of a record that names `cell`, in a folder whose own path names one too."""
    own = dataset_path(place.cell)
    is_alone = sum(other == side for _, other in named) == 1
    # All methods share their real footage, so a copy of another method's is at home here.
    if is_alone and setup_of(cell) == setup_of(own) and (side == REAL or is_variant(own, cell)):
        return place.cell
    return place.cell.removesuffix(own) + cell


def _require_what_the_folder_promises(groups: Groups, place: Place, name: str) -> None:
    """A folder may hold more than its path promises, such as the other side, but not mainly something else."""
    if not place.side:
        return
    sizes = {claim: len(group.clips) for claim, group in groups.items()}
    on_its_side = {cell: size for (cell, side), size in sizes.items() if side == place.side}
    n_generated = max((size for (_, side), size in sizes.items() if side == GENERATED), default=0)
    if not on_its_side or (place.side == REAL and 2 * max(on_its_side.values()) < n_generated):
        held, wanted = (
            ("generated clips", "real footage") if place.side == REAL else ("real footage", "generated clips")
        )
        example = next(video for (_, side), group in groups.items() if side != place.side for video in group.clips)
        raise InputError(
            f"{name} holds {held}, such as {example}, where {wanted} should be. Put the right run there. "
            "(A clip is real if its file's name ends in _gt or is gt_all_views, or if its `role` is real or gt.)"
        )
    largest = max(on_its_side, key=on_its_side.__getitem__)
    if place.is_in_tree and 2 * on_its_side.get(place.cell, 0) < on_its_side[largest]:
        raise InputError(
            f"{name} holds the clips of another cell, {largest}. Put the right run there, or rename the folder."
        )
