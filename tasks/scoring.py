"""The Prefect tasks of a scoring run. They run on threads, and only name and retry what `Run` does."""

from typing import Any

from prefect import Task, allow_failure, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import State, TaskRun
from prefect.futures import PrefectFuture

from physgrade.errors import TransientError
from physgrade.tasks.fan_out import Batch
from physgrade.tasks.run import Run


def _is_transient(task: Task[..., Any], task_run: TaskRun, state: State[Any]) -> bool:
    return isinstance(state.data, TransientError)


# Prefect's cache cannot tell what needs rescoring: its key holds the run's id and ignores the files' contents.
_task = task(
    cache_policy=NO_CACHE,
    persist_result=False,
    retries=2,
    retry_delay_seconds=[3.0, 15.0],
    retry_condition_fn=_is_transient,
)


@_task
def find_cells(run: Run) -> None:
    run.prepare()


@_task
def score_clips(run: Run, batch: Batch) -> None:
    run.fan_out.score_clips(batch)


@_task
def score_cell(run: Run, cell: str) -> None:
    run.score_cell(cell)


@_task
def push(run: Run) -> None:
    run.push()


find_cells.task_run_name = "find cells"
push.task_run_name = "push"
score_clips.task_run_name = "{batch.name}"
score_cell.task_run_name = "{cell}"


def submit_cell(run: Run, cell: str) -> PrefectFuture[None]:
    batches = [score_clips.submit(run, batch) for batch in run.fan_out.batches.get(cell, [])]
    ended = [allow_failure(batch) for batch in batches]
    return score_cell.submit(run, cell, wait_for=ended)  # type: ignore[call-overload,no-any-return]
