"""What a commit must hold for a target to show this folder's results, and everyone else's as they are."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from physgrade.publish.furnishing import card_for
from physgrade.publish.merging import Merge, merge
from physgrade.publish.ownership import require_no_foreign_files
from physgrade.publish.provenance import Origin, Provenance
from physgrade.publish.published import Published
from physgrade.publish.raw_files import RawFiles
from physgrade.publish.sides import Sides, sides_of
from physgrade.publish.target import Target
from physgrade.publish.thresholds import require_no_other_thresholds, text_to_publish
from physgrade.store.catalog import Catalog
from physgrade.store.output import scored_path, summary_path, thresholds_path
from physgrade.store.publications import Publication
from physgrade.store.records import RunRecord, Signature
from physgrade.wording import counted

_MOST_NAMES = 5


@dataclass(frozen=True)
class Results:
    """An output folder after a run, and the raw files that the run saw."""

    record: RunRecord
    catalog: Catalog
    raw: RawFiles


@dataclass(frozen=True)
class Revision:
    files: dict[str, Path]  # those that differ, by their path in the target
    held: dict[str, Signature]  # this folder's scores that the target will have as its current ones
    left_out: dict[str, str]
    inputs_in_use: frozenset[str]  # of the target's scores, but for those whose raw files are gone
    warnings: list[str]


def revision_of(target: Target, published: Published, known: Publication, results: Results) -> Revision:
    """Raises SetupError if it would replace someone else's files or thresholds."""
    sides = sides_of(target, published, known, results.record, results.raw, results.catalog)
    replaced = {cell.cell for cell in results.record.cells if cell.selected} if target.replace else set()
    merged = merge(sides, replaced)
    if not target.replace:
        require_no_other_thresholds(published, known, target.before, target.thresholds, merged.sent)
    require_no_foreign_files(published, set(merged.sent) - replaced, target.vetted)

    catalog = published.catalog(merged.sent).with_scores_from(results.catalog, merged.sent).with_states(merged.marks)
    catalog = catalog.without(merged.dropped)
    origins = published.provenance.cells | _origins(target, sides, merged, replaced)
    provenance = Provenance(
        thresholds=text_to_publish(published, known, target.thresholds, merged.sent),
        cells={cell: origin for cell, origin in origins.items() if cell not in merged.dropped or origin.superseded},
    )
    values = {(found := target.thresholds.for_cell(cell)).hash: found for cell in merged.sent}
    files = {
        path: published.out.root / path for cell in merged.sent for path in (scored_path(cell), summary_path(cell))
    }
    files |= published.staged({thresholds_path(found): values[found].to_toml().encode() for found in values})
    if catalog.cells:
        files |= published.catalog_files(catalog, provenance)
    files = published.differing(files)
    if catalog.cells and not target.source.is_dataset(published.repo.name):
        files |= published.staged(card_for(published, target.source.public_name))

    rows = {cell: row for cell, row in catalog.cells.items() if row["signature"]}
    held = {
        cell.cell: cell.scores.signature
        for cell in results.record.cells
        if cell.scores and (row := rows.get(cell.cell))
        if row["state"] == "current" and row["signature"] == cell.scores.signature.model_dump()
    }
    inputs = frozenset(row["signature"]["inputs"] for row in rows.values() if row["state"] != "missing")
    return Revision(files, held, merged.left_out, inputs, _warnings(sides, merged, catalog, published.repo.name))


def _origins(target: Target, sides: Sides, merged: Merge, replaced: set[str]) -> dict[str, Origin]:
    # A cell without scores has an origin too, so that only the source that it failed in takes its row away again.
    unscored = (mark.cell for mark in merged.marks if not (sides[mark.cell][1].signature or sides[mark.cell][1].origin))
    origins = dict.fromkeys(unscored, Origin(source=target.source.id))
    for cell in merged.superseded:
        origin = sides[cell][1].origin
        if not (origin and origin.superseded):
            is_dataset, size = target.source.is_main_of_a_dataset, origin.size if origin else None
            origins[cell] = Origin(source=target.source.id, is_dataset=is_dataset, size=size, superseded=True)
    for cell in merged.sent:
        ours, theirs = sides[cell]
        size = (target.published.out.root / scored_path(cell)).stat().st_size
        # Old raw files that were published on purpose do not speak for the source as it is now.
        source = f"{target.source.id}, outdated" if ours.outdated else target.source.id
        is_dataset = target.source.is_main_of_a_dataset and not ours.outdated
        origins[cell] = Origin(source=source, is_dataset=is_dataset, runs=sorted(ours.runs), size=size)
        # Two copies of one source would otherwise take turns to commit their own names.
        # A dataset does take the place of a copy, once.
        has_same_inputs = theirs.signature and ours.current and theirs.signature.inputs == ours.current.inputs
        old = theirs.origin if has_same_inputs and cell not in replaced else None
        if old and old.source != source and not old.superseded and (old.is_dataset or not is_dataset):
            origins[cell] = old.model_copy(update={"size": size})
    return origins


def _warnings(sides: Sides, merged: Merge, catalog: Catalog, target_name: str) -> list[str]:
    by_reason: dict[str, list[str]] = defaultdict(list)
    for cell, reason in merged.left_out.items():
        by_reason[reason].append(cell)
    warnings = [
        f"Left out of the push, since {reason}: {_named(cells)}. To publish them all the same, add --replace."
        for reason, cells in by_reason.items()
    ]
    if others := [cell for cell, row in catalog.cells.items() if sides[cell][0].is_gone and row["state"] == "current"]:
        warnings.append(
            f"{target_name} also has scores from another source, which were left as they are: {_named(others)}. "
            "If those cells were removed on purpose, run: physgrade forget GLOB --push --replace"
        )
    return warnings


def _named(cells: list[str]) -> str:
    more = f" and {len(cells) - _MOST_NAMES} more" if len(cells) > _MOST_NAMES else ""
    return f"{counted(len(cells), 'cell')} ({', '.join(cells[:_MOST_NAMES])}{more})"
