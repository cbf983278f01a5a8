"""What all the tasks share."""

import logging
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import Task, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext

P = ParamSpec("P")
R = TypeVar("R")

# Prefect's cache cannot tell what needs scoring: its key holds the run's id and ignores the files' contents.
# Tasks have no retries either, because the Hub's client already repeats each request during an outage.
OPTIONS: dict[str, Any] = {"cache_policy": NO_CACHE, "persist_result": False}


def step(run_name: str) -> Callable[[Callable[P, R]], Task[P, R]]:
    """Makes a task. `run_name` is what Prefect shows, and may name the task's arguments in braces."""
    return lambda function: task(function, task_run_name=run_name, **OPTIONS)  # type: ignore[call-overload]


def log(line: str) -> None:
    """Adds a line to the flow run's log in Prefect."""
    context = FlowRunContext.get()
    (get_run_logger(context) if context else logging.getLogger(__name__)).info("%s", line)
