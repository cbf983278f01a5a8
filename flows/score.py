"""The main job: list, plan, score, publish, report."""

from contextlib import ExitStack
from typing import Any

from prefect import flow
from prefect.client.schemas import State
from prefect.futures import wait
from prefect.states import Completed, Failed
from prefect.task_runners import ThreadPoolTaskRunner
from prefect.utilities.timeout import timeout

from physgrade.errors import DeadlineError
from physgrade.tasks.report import leave_artifacts, notify_of_state, url_of_this_run
from physgrade.tasks.request import Request
from physgrade.tasks.run import Run
from physgrade.tasks.scoring import find_cells, push, submit_cell

_OPTIONS: dict[str, Any] = {
    "task_runner": ThreadPoolTaskRunner(max_workers=8),  # they only download, and wait for the workers
    "persist_result": False,
    "on_failure": [notify_of_state],
    "on_crashed": [notify_of_state],
}


@flow(name="physgrade-score", **_OPTIONS)
def score(request: Request) -> State[Any]:
    """Scores the cells that changed, and pushes the results if asked to."""
    # In this order the deadline covers the wait for the folder, and the run still gets to record that it passed.
    with ExitStack() as held, timeout(request.deadline_s, DeadlineError):
        run = held.enter_context(Run.joined(request))
        run.record.flow_run_url = url_of_this_run()
        find_cells(run)
        wait([submit_cell(run, cell) for cell in run.plan.to_score])
        run.land()
        if request.push:
            push(run, return_state=True)  # a failure is in the record, and is reported with the rest
        run.finish()
        leave_artifacts(run.record)
    # Failed tasks alone would leave the flow Completed.
    return Failed(message=trouble) if (trouble := run.record.trouble) else Completed(message=run.record.counts_text)


def score_by_hand(request: Request) -> State[Any]:
    """For the command line. Prefect would import FastAPI only to record the parameter, a tenth of a quiet run."""
    by_hand = flow(name=score.name, description=score.description, **_OPTIONS)(lambda: score.fn(request))
    return by_hand(return_state=True)


@flow(name="physgrade-retry", **_OPTIONS)
def retry(request: Request, cells: list[str] | None = None) -> State[Any]:
    """Reruns the failed cells, or those that `cells` names."""
    changes = {"cells": cells, "force": True} if cells else {"only_failed": True}
    return score.fn(request.model_copy(update=changes))
