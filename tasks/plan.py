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
from physgrade.store.output import scored_path, summary_path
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
    save_stage(found.out, plan.record, f"scoring {counted(n_cells, 'cell')}", n_cells)
    log(f"To score: {counted(n_cells, 'cell')} of {plan.record.n_listed}, with {counted(n_clips, 'clip')}.")
    return plan


def make_plan(found: Found, fetched: Mapping[str, Holdings | Exception]) -> Plan:
    """Raises SetupError if the run must not go on. Otherwise the folder remembers its settings from now on."""
    out, thresholds = found.out, found.setup.thresholds
    cells, warnings = cells_in(found.runs, fetched, out)
    decisions = decide(cells, found.known, found.selection, thresholds, out)

    out.require_nothing_newer(decisions.to_score)
    if not found.request.replace:
        require_no_foreign_files(out, decisions.to_score, found.known)
    target = found.target and found.target.checked_for([cell for cell in cells if found.selection.holds(cell)])
    found.setup.remember(out)

    staged = out.scratch / uuid.uuid4().hex  # A killed run's Dask workers may still write to theirs.
    # A worker keeps the ground truth that it judged last, so cells that share one come in a row.
    in_turn = sorted(decisions.to_score, key=lambda cell: cells[cell].gt_table or "")
    jobs = tuple(_job(cells[cell], str(decisions.to_score[cell]), staged, found) for cell in in_turn)
    facts = {
        "cells": decisions.before_scoring(found.known),
        "n_listed": len(cells),
        "warnings": found.record.warnings + warnings + thresholds.warnings(cells),
    }
    return Plan(
        found=found,
        record=found.record.model_copy(update=facts),
        decisions=decisions,
        jobs=jobs,
        clips_per_task=found.request.clips_per_task or _default_clips_per_task(jobs),
        staged=staged,
        target=target,
        raw=RawFiles.of(found.runs.listing, cells),
    )


def _default_clips_per_task(jobs: Sequence[Job]) -> int | None:
    return 1 if sum(job.n_clips for job in jobs if not job.error) <= MOST_CLIP_TASKS else None


def _job(inputs: CellInputs, reason: str, staged: Path, found: Found) -> Job:
    return Job(
        cell=inputs.cell,
        reason=reason,
        n_clips=inputs.generated.counts.n_clips,
        thresholds=found.setup.thresholds.for_cell(inputs.cell),
        cache=found.tables,
        table=inputs.table,
        gt_table=inputs.gt_table,
        scored_file=staged / scored_path(inputs.cell),
        summary_file=staged / summary_path(inputs.cell),
        error=_why_it_must_fail(inputs, found),
    )


def _why_it_must_fail(inputs: CellInputs, found: Found) -> str | None:
    try:
        found.out.require_writable(inputs.cell)
    except PhysgradeError as error:
        return str(error)
    if inputs.error or found.request.replace:
        return inputs.error
    old = found.known.get(inputs.cell)
    return loss_in(inputs, old.scores if old else None, found.out)
