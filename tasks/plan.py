"""Which cells a run must score, and what it will say of all the others."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from physgrade.errors import SetupError
from physgrade.scoring.names import matches
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.sources.inputs import CellInputs, Listing
from physgrade.store.output import OutputFolder
from physgrade.store.records import OUTPUTS_ALTERED, RULES_CHANGED, THRESHOLDS_CHANGED, CellRecord, StoredScores, now
from physgrade.tasks.request import Request
from physgrade.versions import RULES_VERSION

FORCED = "--force"


@dataclass(frozen=True)
class Plan:
    to_score: dict[str, str]  # the reason, by cell
    settled: list[CellRecord]  # reused, missing, and those that this run leaves alone

    def before_scoring(self, known: dict[str, CellRecord]) -> list[CellRecord]:
        """What is true of the folder if the run gets no further."""
        waiting = [
            old.model_copy(update={"selected": False, "stale": bool(old.scores), "change": change})
            if change != FORCED
            else old.model_copy(update={"selected": False})
            for cell, change in self.to_score.items()
            if (old := known.get(cell))
        ]
        return sorted(self.settled + waiting, key=lambda cell: cell.cell)


def make_plan(
    request: Request, listing: Listing, known: dict[str, CellRecord], thresholds: ThresholdsFile, out: OutputFolder
) -> Plan:
    def is_selected(cell: str) -> bool:
        has_failed = cell in known and known[cell].state == "failed"
        return (not request.cells or matches(cell, request.cells)) and (has_failed or not request.only_failed)

    def change_in(cell: str) -> str | None:
        scores = known[cell].scores if cell in known else None
        return _change(listing.cells[cell], scores, thresholds.for_cell(cell).hash, out)

    for glob in request.cells:
        if not any(matches(cell, [glob]) for cell in (*listing.cells, *known)):
            raise SetupError(f"--cells {glob!r} matches no cell. Their names look like {next(iter(listing.cells))}.")
    with ThreadPoolExecutor(4) as threads:
        changes = dict(zip(listing.cells, threads.map(change_in, listing.cells), strict=True))

    plan = Plan({}, [])
    for cell in sorted({*listing.cells, *known}):
        old, selected, change = known.get(cell), is_selected(cell), changes.get(cell)
        if cell in changes and selected and (change or request.force):
            plan.to_score[cell] = change or FORCED
        elif old is None:
            continue
        elif cell not in changes:
            plan.settled.append(mark_failed(cell, old, "missing", "it is no longer in the source.", selected=selected))
        elif old.state == "failed" and change:
            plan.settled.append(old.model_copy(update={"selected": False}))
        else:
            since = (old.since or now()) if change else None
            plan.settled.append(
                CellRecord(
                    cell=cell,
                    state="reused",
                    selected=selected,
                    stale=bool(change),
                    change=change,
                    since=since,
                    scores=old.scores,
                )
            )
    return plan


def mark_failed(cell: str, old: CellRecord | None, state: str, error: str, **more: object) -> CellRecord:
    """A cell that failed or went missing keeps its last good files, marked stale."""
    scores = old.scores if old else None
    since = old.since if old and old.state == state else now()
    fields = {"cell": cell, "state": state, "error": error, "stale": bool(scores), "since": since, "scores": scores}
    return CellRecord.model_validate(fields | more)


def _change(inputs: CellInputs, scores: StoredScores | None, thresholds_hash: str, out: OutputFolder) -> str | None:
    if scores is None:
        return "never scored"
    if scores.signature.rules != RULES_VERSION:
        return RULES_CHANGED
    if not scores.table:
        return "the record of its inputs is lost"
    if scores.table != inputs.pred.key:
        return "its inputs changed"
    if scores.gt_table != (inputs.gt.key if inputs.gt else None):
        return "its ground truth changed"
    if scores.signature.thresholds != thresholds_hash:
        return THRESHOLDS_CHANGED
    return None if out.holds(inputs.cell, scores) else OUTPUTS_ALTERED
