"""Asking Prefect about one output folder's deployments, and starting their runs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas import FlowRun, State, StateType, filters
from prefect.events import Event

from physgrade.deployments.definitions import THRESHOLDS_EVENT, Definition, event_resource
from physgrade.errors import TransientError
from physgrade.tasks.dead_runs import BEGUN, end_run


class Control:
    def __init__(self, label: str, definitions: dict[str, Definition]) -> None:
        self._label, self._definitions = label, definitions
        self._retrying = threading.Lock()

    def start_catch_up(self) -> None:
        request = self._definitions["nightly"]["parameters"]["request"]
        self._start("nightly", {"request": request | {"trigger": "catch-up"}})

    def start_retry(self, cells: list[str]) -> None:
        """Does nothing while the same retry is waiting or running, so that two presses queue one run."""
        with self._retrying, _client() as client:
            unfinished = self._runs(client, [StateType.SCHEDULED, *BEGUN], "retry")
            if all((run.parameters.get("cells") or []) != cells for run in unfinished):
                self._start("retry", {"cells": cells})

    def announce_new_thresholds(self) -> None:
        event = Event(event=THRESHOLDS_EVENT, resource=event_resource(self._label))  # type: ignore[arg-type]
        with _client() as client:  # `emit_event` would lose it without a word if the server were down
            client.request("POST", "/events", json=[event.model_dump(mode="json")]).raise_for_status()

    def end_begun_runs(self, state: State[Any]) -> list[FlowRun]:
        """For when their processes are known to be dead."""
        with _client() as client:
            runs = self._runs(client, BEGUN)
            for run in runs:
                end_run(client, run.id, state)
        return runs

    def drop_queued_runs(self) -> None:
        """They have the flags of an earlier start, and one catch-up does the work of any number of missed nights."""
        with _client() as client:
            while runs := self._runs(client, [StateType.SCHEDULED]):
                for run in runs:
                    client.delete_flow_run(run.id)

    def _start(self, trigger: str, parameters: dict[str, Any]) -> None:
        with _client() as client:
            [deployment] = client.read_deployments(deployment_filter=self._named(trigger))
            client.create_flow_run_from_deployment(deployment.id, parameters=parameters)

    def _runs(self, client: SyncPrefectClient, types: list[StateType], *triggers: str) -> list[FlowRun]:
        """Without triggers, those of every deployment."""
        state = filters.FlowRunFilterState(type=filters.FlowRunFilterStateType(any_=types))
        return client.read_flow_runs(
            deployment_filter=self._named(*triggers or self._definitions),
            flow_run_filter=filters.FlowRunFilter(state=state),
        )

    def _named(self, *triggers: str) -> filters.DeploymentFilter:
        names = [self._definitions[trigger]["name"] for trigger in triggers]
        return filters.DeploymentFilter(name=filters.DeploymentFilterName(any_=names))


@contextmanager
def _client() -> Iterator[SyncPrefectClient]:
    try:
        with get_client(sync_client=True) as client:
            yield client
    except httpx.HTTPError as error:
        raise TransientError(f"Prefect's server did not answer ({type(error).__name__}). Try again.") from None
