"""Which cells a run must score, and what it will say of all the others."""

from collections.abc import Mapping
from dataclasses import dataclass

from physgrade.errors import SetupError
from physgrade.scoring.names import matches
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.sources.cells import CellInputs
from physgrade.store.hashes import Hashes
from physgrade.store.output import OutputFolder, cell_files, summary_path
from physgrade.store.records import CellRecord, Change, StoredScores, now
from physgrade.versions import RULES_VERSION


@dataclass(frozen=True)
class Selection:
    """The cells that a run attends to."""

    globs: tuple[str, ...] = ()  # Without any, every cell matches.
    among: frozenset[str] | None = None  # With `only_failed`, the cells that failed last time.
    force: bool = False

    def holds(self, cell: str) -> bool:
        return (not self.globs or matches(cell, self.globs)) and (self.among is None or cell in self.among)


@dataclass(frozen=True)
class Decisions:
    to_score: dict[str, Change]
    settled: list[CellRecord]  # reused, missing, and those that this run leaves alone

    def before_scoring(self, known: Mapping[str, CellRecord]) -> list[CellRecord]:
        """What is true of the folder if the run gets no further."""
        waiting = [
            old.model_copy(
                update={"selected": False, "pending": True}
                | ({} if change is Change.FORCED else {"stale": bool(old.scores), "change": change})
            )
            for cell, change in self.to_score.items()
            if (old := known.get(cell))
        ]
        return sorted(self.settled + waiting, key=lambda cell: cell.cell)


def decide(
    cells: Mapping[str, CellInputs],
    known: Mapping[str, CellRecord],
    selection: Selection,
    thresholds: ThresholdsFile,
    out: OutputFolder,
) -> Decisions:
    """`cells` are those in the source, and `known` those of the last run."""

    def change_in(cell: str) -> Change | None:
        old, inputs = known.get(cell), cells[cell]
        change = _change(inputs, old.scores if old else None, thresholds.for_cell(cell).hash, cell in intact)
        # A second run that claims the cell fails it, though its own files are as they were.
        is_failing = inputs.error and (selection.holds(cell) or (old and old.state == "failed"))
        return change or (Change.INPUTS if is_failing else None)

    for glob in selection.globs:
        if not any(matches(cell, [glob]) for cell in (*cells, *known)):
            raise SetupError(f"--cells {glob!r} matches no cell. Their names look like {next(iter(cells))}.")
    intact = _cells_with_intact_files(known, out)
    changes = {cell: change_in(cell) for cell in cells}

    decisions = Decisions({}, [])
    for cell in sorted({*cells, *known}):
        old, selected, change = known.get(cell), selection.holds(cell), changes.get(cell)
        if cell in cells and selected and (change or selection.force):
            decisions.to_score[cell] = change or Change.FORCED
        elif old and cell not in cells:
            if old.state == "failed" and not old.scores and not (out.root / summary_path(cell)).exists():
                continue  # Nothing of it remains. Its name may only have been guessed, while its run was unreadable.
            decisions.settled.append(
                mark_failed(cell, old, "missing", "it is no longer in the source.", selected=selected)
            )
        elif old:
            decisions.settled.append(_left_as_it_is(old, selected, change))
    return decisions


def mark_failed(cell: str, old: CellRecord | None, state: str, error: str, **more: object) -> CellRecord:
    """A cell that failed or went missing keeps its last good files, marked stale."""
    scores = old.scores if old else None
    since = old.since if old and old.state == state else now()
    fields = {"cell": cell, "state": state, "error": error, "stale": bool(scores), "since": since, "scores": scores}
    return CellRecord.model_validate(fields | more)


def _left_as_it_is(old: CellRecord, selected: bool, change: Change | None) -> CellRecord:
    if old.state == "failed" and change:
        return old.model_copy(update={"selected": False, "pending": False})
    return CellRecord(
        cell=old.cell,
        state="reused",
        selected=selected,
        stale=bool(change),
        change=change,
        since=(old.since or now()) if change else None,
        scores=old.scores,
    )


def _cells_with_intact_files(known: Mapping[str, CellRecord], out: OutputFolder) -> set[str]:
    expected = {cell: cell_files(cell, old.scores) for cell, old in known.items() if old.scores}
    found = Hashes(out, "output").of({path: out.root / path for files in expected.values() for path in files})
    return {
        cell
        for cell, files in expected.items()
        if all(path in found and found[path].sha256 == digest for path, digest in files.items())
    }


def _change(inputs: CellInputs, scores: StoredScores | None, thresholds_hash: str, is_intact: bool) -> Change | None:
    if scores is None:
        return Change.NEW
    if scores.signature.rules != RULES_VERSION:
        return Change.RULES
    if not scores.table:
        return Change.UNKNOWN_INPUTS
    if scores.table != inputs.table:
        return Change.INPUTS
    if scores.gt_table != inputs.gt_table:
        return Change.GROUND_TRUTH
    if scores.signature.thresholds != thresholds_hash:
        return Change.THRESHOLDS
    return None if is_intact else Change.OUTPUTS
