"""What changed between two runs of an output folder."""

from itertools import pairwise

from physgrade.analysis.diff.changes import Diff
from physgrade.analysis.diff.moves import diff
from physgrade.analysis.gates import without_current_scores
from physgrade.analysis.regressions import regressions_of, unchecked_of, uploads_of
from physgrade.analysis.stored import cells_of
from physgrade.analysis.uploads import with_new_clips
from physgrade.errors import SetupError
from physgrade.store import history
from physgrade.store.output import OutputFolder
from physgrade.store.records import RunRecord, Signature
from physgrade.wording import counted


def diff_stored(out: OutputFolder, old_id: int | None = None, new_id: int | None = None) -> Diff:
    """Without `old_id`, what run `new_id` changed against the run before it. Without either, the last change."""
    if old_id is None and new_id is None:
        old, new = _last_that_differ(out)
    else:
        new = history.latest_run(out) if new_id is None else _required(out, new_id)
        old = _before(out, new) if old_id is None else _required(out, old_id)
    # A run in which a cell failed changes no score, so it may be later than the last two that differ.
    last = history.latest_run(out) if new_id is None else new
    unchecked = without_current_scores(last, (cell for cell in last.cells if cell.selected))
    if old is None:
        return Diff(None, new.id, [], _notes(last), [], unchecked)
    before, after = _signatures(old), _signatures(new)
    changed = {cell for cell in before | after if before.get(cell) != after.get(cell)}
    sides = [
        cells_of(out, run, records) if (records := [c for c in run.cells if c.scores and c.cell in changed]) else {}
        for run in (old, new)
    ]
    uploads = uploads_of(with_new_clips(old, new), sides[0], sides[1])
    regressions = regressions_of(uploads, new.id)
    return Diff(old.id, new.id, diff(*sides), _notes(last), regressions, unchecked + unchecked_of(uploads))


def _signatures(run: RunRecord) -> dict[str, Signature]:
    return {cell.cell: cell.scores.signature for cell in run.cells if cell.scores}


def _last_that_differ(out: OutputFolder) -> tuple[RunRecord | None, RunRecord]:
    """If no two do, the last two."""
    for new, old in pairwise(history.runs(out)):
        if _signatures(old) != _signatures(new):
            return old, new
    latest = history.latest_run(out)
    return _before(out, latest), latest


def _before(out: OutputFolder, run: RunRecord) -> RunRecord | None:
    earlier = (history.read_run(out, run_id) for run_id in history.run_ids(out) if run_id < run.id)
    return next(filter(None, earlier), None)


def _required(out: OutputFolder, run_id: int) -> RunRecord:
    if record := history.read_run(out, run_id):
        return record
    newest, oldest = history.latest_run(out).id, history.run_ids(out)[-1]
    kept = f"one from {oldest} to {newest}" if oldest < newest else f"run {newest}, the only one"
    raise SetupError(f"{out.root} has no readable record of run {run_id}. Name {kept}.")


def _notes(run: RunRecord) -> list[str]:
    notes = []
    if run.outcome in ("running", "interrupted"):
        notes.append(f"Run {run.id} {'is still in progress' if run.outcome == 'running' else 'was interrupted'}.")
    if stale := sum(cell.stale for cell in run.cells):
        notes.append(f"Stale after run {run.id}, and so still at older scores: {counted(stale, 'cell')}.")
    return notes
