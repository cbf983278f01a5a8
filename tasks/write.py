"""Putting the new scores in place."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from physgrade.errors import cause_of
from physgrade.jobs import Job, ScoredCell
from physgrade.planning import mark_failed
from physgrade.publish.raw_files import RawFiles
from physgrade.store.catalog import Catalog
from physgrade.store.landing import put_results_in_place
from physgrade.store.output import OutputFolder
from physgrade.store.publications import reminder_to_push
from physgrade.store.records import CellRecord, RunRecord, StoredScores, now
from physgrade.tasks.common import step
from physgrade.tasks.plan import Plan
from physgrade.values import Value

if TYPE_CHECKING:
    from physgrade.publish.target import Target


class Results(Value, frozen=True):
    out: OutputFolder
    record: RunRecord
    catalog: Catalog
    target: "Target | None"
    raw: RawFiles


@step("write")
def write_results(plan: Plan, outcomes: Mapping[str, ScoredCell | Exception]) -> Results:
    """Every good cell's files, the tables and the record change as one step."""
    out = plan.found.out
    cells = [*plan.decisions.settled, *(_cell_record(plan, job, outcomes[job.cell]) for job in plan.jobs)]
    record = plan.record.model_copy(update={"cells": sorted(cells, key=lambda cell: cell.cell), "doing": "finishing"})
    scored = {cell: outcome for cell, outcome in outcomes.items() if isinstance(outcome, ScoredCell)}
    with out.writing():
        record, catalog = put_results_in_place(out, plan.staged, record, scored, plan.found.setup.thresholds)
    if not plan.target and (reminder := reminder_to_push(out, record.cells)):
        record = record.model_copy(update={"warnings": [*record.warnings, reminder]})
    return Results(out, record, catalog, plan.target, plan.raw)


def _cell_record(plan: Plan, job: Job, outcome: ScoredCell | Exception) -> CellRecord:
    change = plan.decisions.to_score[job.cell]
    if not isinstance(outcome, ScoredCell):
        old, url = plan.found.known.get(job.cell), plan.record.flow_run_url
        return mark_failed(job.cell, old, "failed", cause_of(outcome), change=change, flow_run_url=url)
    scores = StoredScores(
        signature=outcome.row["signature"],
        summary_hash=outcome.summary_hash,
        table=job.table,
        gt_table=job.gt_table,
        scored_at=now(),
        source_commit=plan.record.source_commit,
    )
    return CellRecord(cell=job.cell, state="scored", change=change, scores=scores)
