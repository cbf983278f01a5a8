"""What the flows share: their options, their hold on the output folder, and how they end."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, ParamSpec
from urllib.parse import urlsplit

from prefect import Flow, allow_failure
from prefect.client.schemas import FlowRun, State
from prefect.runtime import flow_run
from prefect.settings import get_current_settings
from prefect.states import Completed, Failed
from prefect.task_runners import ThreadPoolTaskRunner
from prefect.utilities.timeout import timeout
from pydantic_core import to_jsonable_python

from physgrade.errors import DeadlineError
from physgrade.notify import notify
from physgrade.store.output import OutputFolder
from physgrade.store.running import Start, open_record
from physgrade.tasks.request import Request

P = ParamSpec("P")

_THREADS = 16  # They only download, and wait for the workers.


class _Pipeline(Flow[P, State[Any]]):
    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Prefect would import FastAPI for this, which takes a sixth of a quiet run."""
        serialized: dict[str, Any] = to_jsonable_python(parameters, serialize_unknown=True)
        return serialized


def pipeline(name: str) -> Callable[[Callable[P, State[Any]]], Flow[P, State[Any]]]:
    options: dict[str, Any] = {
        "task_runner": ThreadPoolTaskRunner(max_workers=_THREADS),
        "persist_result": False,
        "retries": 0,  # Left out, it would be the default of the user's profile.
        "on_failure": [_notify_of_state],
        "on_crashed": [_notify_of_state],
    }
    return lambda function: _Pipeline(function, name=name, **options)


@contextmanager
def recorded_run(request: Request) -> Iterator[Start]:
    """Holds the folder's lock, and sees to it that the run's record says how the run ended."""
    out = OutputFolder(request.out)
    # The temporary server has no UI.
    url = without_password(flow_run.ui_url) if flow_run.ui_url and get_current_settings().ui_url else None
    facts = {"destination": request.destination, "flow_run_id": flow_run.id, "flow_run_url": url}
    # In this order the deadline covers the wait for the folder, and the record still gets to say that it passed.
    with ExitStack() as held, timeout(request.deadline_s, DeadlineError):
        held.enter_context(out.locked())
        yield held.enter_context(open_record(out, request.trigger, facts))


def or_errors(futures: object) -> Any:
    """The task that takes these gets each one's result or, if it failed, its error. So one cell fails alone."""
    return allow_failure(futures)


def final_state(trouble: str | None, counts: str, result: object = None) -> State[Any]:
    """Failed tasks alone would leave the flow Completed."""
    return Failed(message=trouble, data=result) if trouble else Completed(message=counts, data=result)


def without_password(url: str) -> str:
    address = urlsplit(url)
    return address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()


def _notify_of_state(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """Only for deployments: a run from the command line has its user in front of it."""
    if flow_run.deployment_id:
        notify(f"physgrade: run {flow_run.name} {state.type.value.lower()}", state.message or "No cause was given.")
