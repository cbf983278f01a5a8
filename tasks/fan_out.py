"""Handing cells, or batches of their clips, to the workers."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

from physgrade.errors import PhysgradeError, SetupError
from physgrade.scoring.names import episode_of
from physgrade.sources.inputs import Source
from physgrade.tasks import work
from physgrade.tasks.request import Request
from physgrade.workers import Workers, open_workers

T = TypeVar("T")

# A Prefect server drops task states once about 10,000 events are queued, and a task sends several.
MAX_TASKS = 2000


class Observer:
    """Hears how a run is getting on. This one ignores it."""

    def waiting(self) -> None:
        """Another run holds the output folder."""

    def planned(self, n_cells: int) -> None: ...

    def done(self, cell: str) -> None: ...

    def busy(self, doing: str) -> None:
        """With something other than cells; "" when that is over."""


@dataclass(frozen=True)
class Batch:
    cell: str
    name: str
    start: int
    stop: int


class FanOut:
    def __init__(self, request: Request, observer: Observer) -> None:
        self._request, self.observer = request, observer
        self._workers: Workers | None = None
        self._started: dict[str, Future[work.Scored]] = {}
        self._lines: dict[Batch, Future[bytes]] = {}
        self.batches: dict[str, list[Batch]] = {}

    def start(self, jobs: dict[str, work.Job], source: Source, inputs_are_at_hand: bool) -> None:
        """Sets the workers going, so that they need not wait for Prefect."""
        self._jobs, self._source, request = jobs, source, self._request
        if not jobs:
            return
        _require_few_tasks(len(jobs))
        self._workers = open_workers(len(jobs) * (8 if request.clips_per_task else 1), request.workers, request.dask)
        self.observer.planned(len(jobs))
        if request.clips_per_task:
            for cell in jobs:
                self.batches[cell] = self._split(cell, request.clips_per_task)
                _require_few_tasks(len(jobs) + sum(map(len, self.batches.values())))
        elif inputs_are_at_hand:
            self._started = {cell: self._submit_cell(cell, None) for cell in jobs}

    def score_clips(self, batch: Batch) -> None:
        self._lines[batch] = self._submit(work.score_clips, self._jobs[batch.cell], batch.start, batch.stop)
        self._lines[batch].result()

    def score_cell(self, cell: str) -> work.Scored:
        """If the cell was fanned out, its batches must be done."""
        if cell in self._started:
            return self._started.pop(cell).result()
        self._fetch(cell)
        batches = [self._lines.pop(batch).result() for batch in self.batches.get(cell, [])]
        return self._submit_cell(cell, batches or None).result()

    def close(self) -> None:
        workers, self._workers = self._workers, None
        if workers:
            workers.close()

    def _submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        if (workers := self._workers) is None:
            raise PhysgradeError("the run was stopped.")
        return workers.submit(function, *arguments)

    def _submit_cell(self, cell: str, batches: list[bytes] | None) -> Future[work.Scored]:
        future = self._submit(work.score_cell, self._jobs[cell], batches)
        future.add_done_callback(lambda _: self.observer.done(cell))
        return future

    def _fetch(self, cell: str) -> None:
        for folder in self._jobs[cell].inputs.folders:
            self._source.fetch(folder)

    def _split(self, cell: str, size: int) -> list[Batch]:
        try:
            self._fetch(cell)
            videos = self._submit(work.list_videos, self._jobs[cell]).result()
        except Exception:
            return []  # The cell's own task meets the same error, and reports it.
        batches = []
        for start in range(0, len(videos), size):
            first, *rest = map(episode_of, videos[start : start + size])
            batches.append(Batch(cell, f"{first} to {rest[-1]}" if rest else first, start, start + size))
        return batches


def _require_few_tasks(count: int) -> None:
    if count > MAX_TASKS:
        raise SetupError(
            f"This run needs over {MAX_TASKS:,} tasks, where Prefect begins to lose their states. "
            "Select fewer cells with --cells, or raise or drop --clips-per-task."
        )
