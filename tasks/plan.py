"""Deciding which cells to score, and how finely to fan them out."""

import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from physgrade.errors import PhysgradeError
from physgrade.jobs import Job
from physgrade.planning import Decisions, decide
from physgrade.publish.raw_files import RawFiles
from physgrade.sources.cells import CellInputs
from physgrade.sources.holdings import Holdings
from physgrade.sources.losses import loss_in
from physgrade.sources.runs import cells_in
from physgrade.store.foreign_files import require_no_foreign_files
from physgrade.store.output import OutputFolder, scored_path, summary_path
from physgrade.store.records import RunRecord
from physgrade.store.running import save_stage
from physgrade.tasks.common import log, step
from physgrade.tasks.fetch import Fetched
from physgrade.tasks.find import Found
from physgrade.values import Value
from physgrade.wording import counted

if TYPE_CHECKING:
    from physgrade.publish.target import Target

# Prefect spends about 12 ms on a task, so beyond this many clips a task for each would be most of the run.
MOST_CLIP_TASKS = 500


class Plan(Value, frozen=True):
    found: Found
    record: RunRecord
    decisions: Decisions
    jobs: tuple[Job, ...]
    clips_per_task: int | None  # None gives each cell one task
    staged: Path  # It mirrors the output folder, and takes the new files until all are ready.
    target: "Target | None"
    raw: RawFiles


@step("plan")
def plan_run(found: Found, fetched: Sequence[Fetched]) -> Plan:
    plan = make_plan(found, {run: outcome for batch in fetched for run, outcome in batch.outcomes.items()})
    n_cells, n_clips = len(plan.jobs), sum(job.n_clips for job in plan.jobs)
    save_stage(OutputFolder(found.request.out), plan.record, f"scoring {counted(n_cells, 'cell')}", n_cells)
    log(f"To score: {counted(n_cells, 'cell')} of {plan.record.n_listed}, with {counted(n_clips, 'clip')}.")
    return plan


def make_plan(found: Found, fetched: Mapping[str, Holdings | Exception]) -> Plan:
    """Once the plan stands, the folder remembers its settings. The run records are left alone."""
    out, thresholds = OutputFolder(found.request.out), found.setup.thresholds
    cells, warnings = cells_in(found.runs, fetched, out)
    decisions = decide(cells, found.known, found.selection, thresholds, out)
    out.require_nothing_newer(decisions.to_score)
    if not found.request.replace:
        require_no_foreign_files(out, decisions.to_score, found.known)
    target = found.target and found.target.checked_for([cell for cell in cells if found.selection.holds(cell)])
    found.setup.remember(out)

    staged = out.scratch / uuid.uuid4().hex  # A killed run's Dask workers may still write to theirs.
    jobs = tuple(
        Job(
            cell=cell,
            reason=str(change),
            n_clips=cells[cell].generated.counts.n_clips,
            thresholds=thresholds.for_cell(cell),
            cache=out.tables,
            table=cells[cell].table,
            gt_table=cells[cell].gt_table,
            scored_file=staged / scored_path(cell),
            summary_file=staged / summary_path(cell),
            error=_why_it_must_fail(cells[cell], found, out),
        )
        for cell, change in decisions.to_score.items()
    )
    is_small = sum(job.n_clips for job in jobs if not job.error) <= MOST_CLIP_TASKS
    facts = {
        "cells": decisions.before_scoring(found.known),
        "n_listed": len(cells),
        "warnings": found.record.warnings + warnings + thresholds.warnings(cells),
    }
    clips_per_task = found.request.clips_per_task or (1 if is_small else None)
    raw = RawFiles.of(found.runs.listing, cells)
    return Plan(found, found.record.model_copy(update=facts), decisions, jobs, clips_per_task, staged, target, raw)


def _why_it_must_fail(inputs: CellInputs, found: Found, out: OutputFolder) -> str | None:
    try:
        out.require_writable(inputs.cell)
    except PhysgradeError as error:
        return str(error)
    if inputs.error or found.request.replace:
        return inputs.error
    old = found.known.get(inputs.cell)
    return loss_in(inputs, old.scores if old else None, out)
