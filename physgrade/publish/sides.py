"""Gathering, for each cell, what this folder and the target know of it."""

from physgrade.publish.merging import OLD_REVISION, OTHER_RAW_FILES, Ours, Theirs
from physgrade.publish.published import Published
from physgrade.publish.raw_files import RawFiles
from physgrade.publish.target import Target
from physgrade.sources.agreement import is_over_a_tenth
from physgrade.store import history
from physgrade.store.catalog import Catalog, Row
from physgrade.store.publications import Publication
from physgrade.store.records import RunRecord

Sides = dict[str, tuple[Ours, Theirs]]


def sides_of(
    target: Target, published: Published, known: Publication, record: RunRecord, raw: RawFiles, catalog: Catalog
) -> Sides:
    source, ours = target.source, _ours(target, published, record, raw)
    origins, own_inputs = published.provenance.cells, set(known.own_inputs)
    if published.signatures.keys() - origins.keys():
        # Format 1 kept no provenance, so all that shows such scores to be ours is that we once made them too.
        scored = (cell for run in history.runs(published.out) for cell in run.cells if cell.cell not in origins)
        own_inputs |= {cell.scores.signature.inputs for cell in scored if cell.scores}

    def theirs(cell: str) -> Theirs:
        entry, origin = published.cells.get(cell), origins.get(cell)
        # A dataset has one history, so without provenance its newest files are still the newest.
        is_same_source = origin.source == source.id if origin else source.is_main_of_a_dataset
        was_there_before = entry == target.published.cells.get(cell)
        may_speak_for_it = is_same_source or not (origin and origin.is_dataset)
        has_had_its_inputs = bool(entry and entry.signature and entry.signature.inputs in own_inputs)
        return Theirs(
            entry=entry,
            origin=origin,
            is_of_our_source=is_same_source and was_there_before,
            is_of_our_inputs=has_had_its_inputs and may_speak_for_it,
            has_lost_a_run=bool(origin and raw.is_all_seen and not raw.keys.issuperset(origin.runs)),
            has_much_more=_has_much_more(published.tables.cells.get(cell, {}), catalog.cells.get(cell, {})),
        )

    return {cell: (ours[cell], theirs(cell)) for cell in ours}


def _ours(target: Target, published: Published, record: RunRecord, raw: RawFiles) -> dict[str, Ours]:
    source, branch = target.source, target.branch
    changed_runs = source.runs_changed_since_read()
    behind = raw.cells_touched_by(changed_runs)
    is_read_there = source.is_dataset(branch.repo.name) and branch.name == (source.revision or "main")
    is_beside = dict.fromkeys(raw.cells, True) if is_read_there and not changed_runs else raw.held_by(published)
    if source.is_dataset(branch.repo.name) and branch.destination.branch and not source.branch:
        differing = [cell for cell in is_beside if not is_beside[cell]]
        for cell in _inherited_from_main(published, raw, differing):
            del is_beside[cell]
    records = {cell.cell: cell for cell in record.cells}

    def ours(cell: str) -> Ours:
        files, scores = raw.cells.get(cell), records[cell].scores if cell in records else None
        outdated = OLD_REVISION if cell in behind else OTHER_RAW_FILES if is_beside.get(cell) is False else None
        return Ours(
            record=records.get(cell),
            thresholds=target.thresholds.for_cell(cell).hash,
            is_in_source=files is not None,
            is_gone=files is None and raw.is_all_seen and raw.is_all_placed and not changed_runs,
            runs=files.keys if files else frozenset(),
            is_read=bool(files and raw.is_all_seen and raw.is_all_placed and not files.inputs.error),
            raw_has_changed=bool(files and scores and files.have_changed_since(scores)),
            outdated=outdated,
            is_beside_target=is_beside.get(cell, False),
        )

    return {cell: ours(cell) for cell in {*records, *published.cells}}


def _inherited_from_main(branch: Published, raw: RawFiles, cells: list[str]) -> list[str]:
    """Those cells whose raw files the branch has not changed since it left main, so that main's are the newer.

    A branch that only takes scores keeps the raw files of the day that it was made.
    """
    if not cells:
        return []
    repo = branch.repo
    of_main = set(repo.history("main"))
    if (commit := next((commit for commit in repo.history(branch.commit) if commit in of_main), None)) is None:
        return []
    fork = Published(repo, commit, branch.out)
    raw.blobs_in(fork, cells)  # This asks for all of them at once.
    return [cell for cell in cells if raw.blobs_in(fork, [cell]) == raw.blobs_in(branch, [cell])]


def _has_much_more(theirs: Row, ours: Row) -> bool:
    if not (theirs.get("signature") and ours.get("signature")):
        return False
    has_lost_clips = is_over_a_tenth(theirs["n_clips"] - ours["n_clips"], theirs["n_clips"])
    return has_lost_clips or bool(theirs["band_source"] and not ours["band_source"])
