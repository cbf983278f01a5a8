"""What all the tasks share."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext
from prefect.logging.loggers import flow_run_logger

P = ParamSpec("P")
R = TypeVar("R")

# Prefect's cache cannot tell what needs scoring: its key holds the run's id and ignores the files' contents.
# Tasks have no retries either, because the Hub's client already repeats each request during an outage.
OPTIONS: dict[str, Any] = {"cache_policy": NO_CACHE, "persist_result": False, "retries": 0}


def step(run_name: str) -> Callable[[Callable[P, R]], Task[P, R]]:
    """Makes a task. `run_name` is what Prefect shows, and may name the task's arguments in braces."""
    return lambda function: task(function, task_run_name=run_name, **OPTIONS)  # type: ignore[call-overload]


def log(line: str) -> None:
    """Adds a line to the flow run's log in Prefect. A task's own logger would drop it, unless --verbose is given."""
    if (context := FlowRunContext.get()) and context.flow_run:
        flow_run_logger(context.flow_run, context.flow).info("%s", line)
