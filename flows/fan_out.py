"""Submitting any number of tasks, no faster than Prefect's server can record them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self, TypeVar

import httpx
from prefect import Task
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.futures import PrefectFuture
from prefect.runtime import flow_run
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

from physgrade.workers import Workers

R = TypeVar("R")

# A server drops task states without a word once about 10,000 events are queued, and a task sends three.
WAVE = 500
PATIENCE_S = 15.0


class FanOut:
    """Submits tasks in waves, and hands each of them the workers. Leaving it abandons whatever is unfinished."""

    def __init__(self, n_workers: int | None, dask_address: str | None = None) -> None:
        self._workers = Workers(n_workers, dask_address)
        self._recent: list[PrefectFuture[Any]] = []  # the last two waves
        self._n_ended = 0
        self._is_server_keeping_count = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.close()

    def submit(self, task: Task[..., R], *arguments: Any, after: object) -> PrefectFuture[R]:
        """`after` is the result that this task's arguments were taken from, which draws the edge in Prefect's graph."""
        self._workers.start()  # Here a bad --dask stops the run, where within a task it would fail every cell.
        if len(self._recent) == 2 * WAVE:
            self._await_older_wave()
        future: PrefectFuture[R] = task.submit(*arguments, self._workers, wait_for=[after])
        self._recent.append(future)
        return future

    def _await_older_wave(self) -> None:
        for future in self._recent[:WAVE]:
            future.wait()
        del self._recent[:WAVE]
        self._n_ended += WAVE
        # Our own run record is the truth, so a server that has stopped counting is not waited for again.
        self._is_server_keeping_count = self._is_server_keeping_count and _await_count(self._n_ended)


@contextmanager
def impatient_client() -> Iterator[SyncPrefectClient]:
    """Prefect's usual client keeps trying a dead server for minutes."""
    with (
        temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}),
        get_client(sync_client=True, httpx_settings={"timeout": PATIENCE_S}) as client,
    ):
        yield client


def _await_count(wanted: int) -> bool:
    """False if the server's count of this run's ended tasks stops rising before it gets there."""
    ended = {
        "flow_runs": {"id": {"any_": [flow_run.id]}},
        "task_runs": {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}},
    }
    highest, last_rise = 0, time.monotonic()
    with impatient_client() as client:
        while time.monotonic() - last_rise < PATIENCE_S:
            with suppress(httpx.HTTPError):
                if (count := client.request("POST", "/task_runs/count", json=ended).json()) >= wanted:
                    return True
                if count > highest:
                    highest, last_rise = count, time.monotonic()
            time.sleep(0.25)
    return False
