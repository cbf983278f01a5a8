"""Comparing the methods in an output folder."""

from collections.abc import Sequence

from physgrade.analysis.compare.comparison import Comparison
from physgrade.analysis.compare.rows import compare, signature_of
from physgrade.analysis.stored import current_cells, notes_on
from physgrade.scoring.names import BASELINE_METHOD
from physgrade.store.output import OutputFolder
from physgrade.store.settings import HUB_PREFIX


def compare_stored(out: OutputFolder, baseline: str = BASELINE_METHOD, cells: Sequence[str] = ()) -> Comparison:
    """`cells` are globs. Raises SetupError where there is nothing to compare."""
    status, known = current_cells(out)
    methods, rows = compare(known, baseline, cells)
    run, names = status.run, {name for row in rows for name in (row.cell, row.baseline_cell)}
    # A cell that the run found unchanged has the same inputs at the run's commit as at the one it was scored at.
    commits = {
        (None if record.stale else run.source_commit) or record.scores.source_commit
        for record in run.cells
        if record.scores and record.cell in names
    }
    signature = signature_of(
        [cell for name, cell in known.items() if cell and name in names],
        run.source.removeprefix(HUB_PREFIX) if run.source.startswith(HUB_PREFIX) else None,
        set(filter(None, commits)),
    )
    return Comparison(baseline, methods, rows, signature, notes_on(status))
