"""What `--fail-on-worse` cannot vouch for. A gate must not pass on scores that are old, or were not compared."""

from collections.abc import Iterable

from physgrade.analysis.compare.pairs import Pairs
from physgrade.store.records import CellRecord, RunRecord
from physgrade.store.status import why_stale


def without_current_scores(run: RunRecord, cells: Iterable[CellRecord]) -> list[str]:
    """A sentence for each such cell, after one for the run if it did not come to its end."""
    found = [] if run.came_to_its_end else [f"Run {run.id} has not come to its end."]
    for cell in cells:
        if not cell.scores:
            found.append(f"{cell.cell} has no scores.")
        elif why := why_stale(cell):
            found.append(f"{cell.cell} has only old scores: {why}.")
    return found


def not_compared(pairs: Pairs, against: str) -> list[str]:
    """A sentence if the cell has scores, but they say next to nothing. `against` names the other side's clips."""
    if not (cell := pairs.cell):
        return []
    if not pairs.contrast.n_pairs():
        return [f"No clip of {cell.name} pairs with {against}."]
    if len(cell.unscored) > len(cell.clips.videos):
        return [f"Most clips of {cell.name} are unscored, and so were not held against {against}."]
    return []
