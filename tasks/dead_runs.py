"""Telling Prefect of runs whose processes are gone. It would show them as Running for good."""

from contextlib import suppress
from itertools import takewhile
from typing import Any
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas import State, StateType, filters
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed

from physgrade.store import history
from physgrade.store.output import OutputFolder

BEGUN = [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]
_MOST_PAGES = 50


def end_run(client: SyncPrefectClient, flow_run_id: UUID, state: State[Any]) -> None:
    """Prefect does not pass a flow run's state on to its tasks, so each is ended too."""
    of_run = filters.FlowRunFilter(id=filters.FlowRunFilterId(any_=[flow_run_id]))
    begun = filters.TaskRunFilter(state=filters.TaskRunFilterState(type=filters.TaskRunFilterStateType(any_=BEGUN)))
    for _ in range(_MOST_PAGES):
        if not (tasks := client.read_task_runs(flow_run_filter=of_run, task_run_filter=begun)):
            break
        for task in tasks:
            client.set_task_run_state(task.id, state.fresh_copy(), force=True)
    client.set_flow_run_state(flow_run_id, state.fresh_copy(), force=True)


def end_interrupted_runs(out: OutputFolder, before: int) -> None:
    """Those that came right before run `before`. It held the lock after them, so they are surely dead."""
    earlier = filter(None, (history.read_run(out, run_id) for run_id in history.run_ids(out) if run_id < before))
    for record in takewhile(lambda record: record.outcome == "interrupted", earlier):
        if record.flow_run_id:
            with suppress(ObjectNotFound), get_client(sync_client=True) as client:  # It may be another server's.
                if client.read_flow_run(record.flow_run_id).state_type in BEGUN:
                    end_run(client, record.flow_run_id, Crashed(message="Its process was killed."))
