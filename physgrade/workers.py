"""Where the CPU work runs: local processes or a Dask cluster. Neither kind of worker imports Prefect."""

import gc
import logging
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import loky

from physgrade.errors import PhysgradeError, SetupError, require_extra
from physgrade.versions import RULES_VERSION

T = TypeVar("T")

MOST_WORKERS_BY_DEFAULT = 8
DASK_CONNECT_S = 10
# glibc would hand each freed array back to the system, and the next cell would fault its pages in again.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**27), "MALLOC_MMAP_THRESHOLD_": str(2**25)}
_WORKER_DIED = "the worker died on it, perhaps for lack of memory. Free some memory, or split the cell."


class RunStoppedError(PhysgradeError):
    """The workers were closed while a task still waited for them."""


class Workers:
    """The seam between the tasks and the machines. Nothing starts until it is needed, and `close` ends every wait."""

    def __init__(self, count: int | None = None, dask_address: str | None = None) -> None:
        self._count, self._dask_address = count, dask_address
        self._pool: _LocalPool | _DaskPool | None = None
        self._closed: Future[Any] = Future()

    def start(self) -> None:
        if self._pool is None:
            count = self._count or min(loky.cpu_count(), MOST_WORKERS_BY_DEFAULT)
            self._pool = _DaskPool(self._dask_address) if self._dask_address else _LocalPool(count)

    def run(self, work: Callable[..., T], *arguments: Any) -> T:
        """On a worker, once `start` was called. The arguments and the result are pickled."""
        assert self._pool
        self._require_open()
        return self._result_of(self._pool.submit(work, *arguments))

    def run_on_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        """In this process, for a download. One that hangs is left behind, and keeps no task from ending."""

        def call() -> None:
            try:
                result.set_result(work(*arguments))
            except BaseException as error:
                result.set_exception(error)

        result: Future[T] = Future()
        threading.Thread(target=call, daemon=True).start()
        return self._result_of(result)

    def close(self) -> None:
        """Abandons whatever is unfinished."""
        self._closed.set_result(None)
        if self._pool:
            self._pool.close()

    def _result_of(self, future: Future[T]) -> T:
        wait([future, self._closed], return_when=FIRST_COMPLETED)
        self._require_open()
        return future.result()

    def _require_open(self) -> None:
        if self._closed.done():
            raise RunStoppedError("the run was stopped.")


class _LocalPool:
    """A death breaks a whole pool, so few jobs are in it at once, and each of those is then tried alone."""

    def __init__(self, count: int) -> None:
        # A large cell looks like a leak to loky, which then only replaces the idle worker.
        warnings.filterwarnings("ignore", "A worker was restarted")
        self._count = count
        self._feeders = ThreadPoolExecutor(3 * count)
        self._lock, self._alone = threading.Lock(), threading.Lock()
        self._pools: list[loky.ProcessPoolExecutor] | None = []
        try:
            self._shared = self._new_pool(count)
        except OSError as error:
            raise SetupError(
                f"The worker processes cannot start: {error.strerror}. Check the limits of this machine."
            ) from None

    def submit(self, work: Callable[..., T], *arguments: Any) -> Future[T]:
        return self._feeders.submit(self._run, work, *arguments)

    def close(self) -> None:
        self._feeders.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            pools, self._pools = self._pools or [], None
        for pool in pools:
            pool.shutdown(kill_workers=True)

    def _run(self, work: Callable[..., T], *arguments: Any) -> T:
        pool = self._shared
        try:
            return pool.submit(work, *arguments).result()  # type: ignore[no-any-return]
        except loky.BrokenProcessPool:
            with self._lock:
                if self._shared is pool:
                    self._shared = self._new_pool(self._count)
        with self._alone:
            with self._lock:
                pool = self._new_pool(1)
            try:
                return pool.submit(work, *arguments).result()  # type: ignore[no-any-return]
            except loky.BrokenProcessPool:
                raise PhysgradeError(_WORKER_DIED) from None
            finally:
                pool.shutdown(kill_workers=True)

    def _new_pool(self, count: int) -> loky.ProcessPoolExecutor:
        if self._pools is None:
            raise RunStoppedError("the run was stopped.")
        # Unlike the standard library's pool, loky does not import the parent's main module, which may be Prefect's.
        environment = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "PYTHONSAFEPATH": "1"} | _KEEP_MEMORY
        self._pools.append(
            loky.ProcessPoolExecutor(count, initializer=_prepare, initargs=(os.getpid(),), env=environment)
        )
        return self._pools[-1]


def _prepare(parent: int) -> None:
    def die_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=die_with_parent, daemon=True).start()
    os.nice(10)  # the parent's one thread of Prefect work is the longest chain, and must not queue for a core
    gc.set_threshold(200_000)  # records make no cycles, so looking for them often only costs time


def _release() -> str:
    from importlib.metadata import version

    return f"physgrade {version('physgrade')} (rules {RULES_VERSION})"


class _DaskPool:
    """The cluster's workers must have physgrade installed and see the same paths."""

    def __init__(self, address: str) -> None:
        require_extra("distributed", "dask")
        import distributed

        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # our own messages say what it would
        try:
            self._client: Any = distributed.Client(address, timeout=DASK_CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
            self._client.wait_for_workers(1, timeout=60)
        except Exception:  # each kind of bad address has an error of its own
            raise SetupError(f"No Dask scheduler with a worker answers at {address}. Check --dask.") from None
        try:
            releases = set(self._client.run(_release).values())
        except Exception:
            releases = set()
        if releases != {_release()}:
            self.close()
            raise SetupError(f"Not every Dask worker has {_release()}. Install it on them, and restart them.")
        self._executor = self._client.get_executor(pure=False)  # type: ignore[no-untyped-call]

    def submit(self, work: Callable[..., T], *arguments: Any) -> Future[T]:
        import distributed

        def relay(done: Future[T]) -> None:
            try:
                result.set_result(done.result())
            except distributed.KilledWorker:
                result.set_exception(PhysgradeError(_WORKER_DIED))
            except CancelledError:
                result.set_exception(PhysgradeError("the Dask scheduler went away. Run again once it is back."))
            except Exception as error:
                result.set_exception(error)

        result: Future[T] = Future()
        self._executor.submit(work, *arguments).add_done_callback(relay)
        return result

    def close(self) -> None:
        self._client.close()
