"""Which cells have new clips since an earlier run. It reads only run records, so that a quiet night costs nothing."""

from itertools import chain

from physgrade.store import history
from physgrade.store.output import OutputFolder
from physgrade.store.records import RunRecord
from physgrade.store.regressions import Regression


def with_new_clips(old: RunRecord, new: RunRecord) -> list[str]:
    """The cells whose own raw files differ. New rules alone change a table's key, and new real footage the inputs."""
    before = {cell.cell: cell.scores for cell in old.cells}
    return [
        cell.cell
        for cell in new.cells
        if (now := cell.scores)
        and (then := before.get(cell.cell))
        and now.table != then.table
        and now.signature.inputs != then.signature.inputs
    ]


def still_standing(old: RunRecord, new: RunRecord) -> list[Regression]:
    """A regression stands for as long as its cell is in the source with the same clips."""
    same = {cell.cell for cell in new.cells if cell.scores and cell.state != "missing"} - set(with_new_clips(old, new))
    return [regression for regression in old.regressions if regression.cell in same]


def run_to_check_against(out: OutputFolder, previous: RunRecord | None, record: RunRecord) -> RunRecord | None:
    """None if the regressions in `record` need no update.

    It is the last run that came to its end, since one that stopped may have written scores and told nobody.
    """
    earlier = chain([previous], history.runs(out)) if previous else ()
    old = next((run for run in earlier if run.came_to_its_end), None)
    return old if old and (with_new_clips(old, record) or still_standing(old, record) != record.regressions) else None


def start_of_any_decline(out: OutputFolder, earlier: RunRecord, names: list[str]) -> list[tuple[RunRecord, list[str]]]:
    """The runs to hold those cells against besides `earlier`, since many small steps can add up to a regression.

    A cell's is the oldest kept run since its last regression stopped standing, if its clips have changed since.
    """
    oldest: dict[str, RunRecord] = {}
    unbroken = set(names)
    for run in history.runs(out):
        if run.id <= earlier.id and run.came_to_its_end:
            unbroken &= {cell.cell for cell in run.cells if cell.scores} - {found.cell for found in run.regressions}
            if not unbroken:
                break
            oldest |= dict.fromkeys(unbroken, run)
    runs = {run.id: run for run in oldest.values()}.values()
    starts = [(run, [name for name in with_new_clips(run, earlier) if oldest.get(name) is run]) for run in runs]
    return [(run, cells) for run, cells in starts if cells]
