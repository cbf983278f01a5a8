"""The main job: find, fetch, plan, score, write, push, report."""

from typing import Any

from prefect.client.schemas import State
from prefect.futures import PrefectFuture

from physgrade.analysis.uploads import run_to_check_against
from physgrade.flows.fan_out import FanOut
from physgrade.flows.runner import final_state, or_errors, pipeline, recorded_run
from physgrade.jobs import Job, ScoredCell
from physgrade.tasks.fetch import fetch_runs, fetches_of
from physgrade.tasks.find import find_runs
from physgrade.tasks.plan import Plan, plan_run
from physgrade.tasks.publish import asset_of, push_results
from physgrade.tasks.regressions import find_regressions
from physgrade.tasks.report import finish_run, report
from physgrade.tasks.request import Request
from physgrade.tasks.score import score_cell, score_clips, split_cell
from physgrade.tasks.write import write_results


@pipeline("physgrade-score")
def score(request: Request) -> State[Any]:
    """Scores the cells that changed, and pushes the results if asked to."""
    with recorded_run(request) as start, FanOut(request.workers, request.dask) as fan_out:
        found = find_runs(request, start)
        fetched = [
            fan_out.submit(fetch_runs, fetch, found.source, found.tables, after=found)
            for fetch in fetches_of(found.unread)
        ]
        plan = plan_run(found, [future.result() for future in fetched])
        cells = {job.cell: _submit_cell(job, plan, fan_out) for job in plan.jobs}
        results = write_results(plan, or_errors(cells))
        if earlier := run_to_check_against(results.out, start.previous, results.record):
            results = find_regressions(results, earlier)
        pushed = None
        if request.push:
            pushed = push_results.with_options(assets=[asset_of(results)])(results, return_state=True)
        finished = finish_run(results, or_errors(pushed))
    report(finished)
    return final_state(finished.record.trouble, finished.record.counts_text)


def _submit_cell(job: Job, plan: Plan, fan_out: FanOut) -> PrefectFuture[ScoredCell]:
    if job.error or not plan.clips_per_task:
        return fan_out.submit(score_cell, job, [], None, after=plan)
    split = fan_out.submit(split_cell, job, plan.clips_per_task, after=plan).result()
    clips = [fan_out.submit(score_clips, batch, after=split) for batch in split.batches]
    return fan_out.submit(score_cell, job, or_errors(clips), split.began, after=split)


@pipeline("physgrade-retry")
def retry(request: Request, cells: list[str] | None = None) -> State[Any]:
    """Rescores the cells that `cells` names. Without any, it covers whatever is not scored or not published."""
    return score.fn(request.model_copy(update={"cells": cells, "force": True}) if cells else request)
