"""Comparing the methods in an output folder."""

import hashlib
from collections.abc import Sequence
from importlib.metadata import version

from physgrade import wording
from physgrade.analysis import gates
from physgrade.analysis.cells import ScoredCell
from physgrade.analysis.compare.choice import Choice
from physgrade.analysis.compare.comparison import Comparison, Group, Signature
from physgrade.analysis.compare.groups import groups_of
from physgrade.analysis.compare.rows import rows_of
from physgrade.analysis.stored import current_cells
from physgrade.scoring.names import BASELINE_METHOD, matches
from physgrade.store.output import OutputFolder
from physgrade.store.records import RunRecord
from physgrade.store.settings import name_on_hub
from physgrade.store.status import Status


def compare_stored(
    out: OutputFolder, baseline: str = BASELINE_METHOD, cells: Sequence[str] = (), with_details: bool = True
) -> Comparison:
    """`cells` are globs. The details are half the work. Raises SetupError where there is nothing to compare."""
    status, known = current_cells(out)
    missing = {record.cell for record in status.cells if record.state == "missing"}
    choice = Choice.of({name: cell for name, cell in known.items() if name not in missing}, baseline, cells)
    compared = [cell for name in sorted([*choice.baseline_cells, *choice.pairs]) if (cell := known[name])]
    notes = status.notes + wording.absent_axes_notes([cell.row for cell in compared])
    if missing:
        notes.append(f"Left out as missing from the source: {wording.counted(len(missing), 'cell')}.")
    methods, cell_rows = rows_of(choice) if with_details else ([], [])
    groups, confidence = groups_of(choice)
    signature, unchecked = _signature(compared, status.run), _unchecked(choice, groups, status)
    return Comparison(baseline, groups, confidence, methods, cell_rows, signature, notes, unchecked)


def _unchecked(choice: Choice, groups: list[Group], status: Status) -> list[str]:
    """Missing cells are in no choice, so the globs are asked again."""
    compared, globs = {*choice.baseline_cells, *choice.pairs}, choice.globs
    records = [
        record
        for record in status.cells
        if record.cell in compared or (record.state == "missing" and (not globs or matches(record.cell, globs)))
    ]
    found = gates.without_current_scores(status.run, records)
    for pairs in choice.pairs.values():
        found += gates.not_compared(pairs, f"those of {choice.baseline}")
    if not choice.pairs:
        alone = (group for group in groups if not any(entry.differences for entry in group.entries))
        found += [f"{group.name or choice.baseline} has no real footage to be held against." for group in alone]
    return found


def _signature(cells: list[ScoredCell], run: RunRecord) -> Signature:
    names = {cell.name for cell in cells}
    # A cell that the run found unchanged has the same inputs at the run's commit as at the one it was scored at.
    commits = {
        (None if record.stale else run.source_commit) or record.scores.source_commit
        for record in run.cells
        if record.scores and record.cell in names
    }
    inputs = " ".join(f"{cell.name} {cell.signature['inputs']}" for cell in cells)
    return Signature(
        name_on_hub(run.source),
        sorted(filter(None, commits)),
        hashlib.sha256(inputs.encode()).hexdigest()[:12],
        sorted({cell.signature["thresholds"] for cell in cells}),
        sorted({cell.signature["rules"] for cell in cells}),
        version("physgrade"),
    )
