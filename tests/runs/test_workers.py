import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from physgrade.errors import PhysgradeError, SetupError
from physgrade.workers import Workers
from tests.conftest import DEAD_URL
from tests.served import wait_for
from tests.trees import at_stage, run_flow, visible_files

pytestmark = pytest.mark.usefixtures("as_shipped")


@pytest.fixture
def workers():
    with closing(Workers(2)) as workers:
        workers.start()
        yield workers


def test_a_worker_that_dies_fails_only_the_job_that_killed_it(workers):
    with ThreadPoolExecutor(9) as tasks:
        futures = [tasks.submit(workers.run, os._exit if number == 3 else abs, number) for number in range(9)]
    with pytest.raises(PhysgradeError, match="the worker died"):
        futures.pop(3).result()
    assert [future.result() for future in futures] == [0, 1, 2, 4, 5, 6, 7, 8]


def test_workers_never_import_prefect(workers):
    import prefect  # noqa: F401 - as in a real run

    imports = "__import__('physgrade.jobs') and __import__('physgrade.sources.parsing')"
    loaded = workers.run(eval, f"{imports} and list(__import__('sys').modules)")
    assert "physgrade.scoring.cell" in loaded and "prefect" not in loaded


def test_a_task_that_begins_after_the_stop_says_so():
    with closing(Workers(1)) as workers:
        workers.start()
    with pytest.raises(PhysgradeError, match="the run was stopped"):
        workers.run(abs, 1)


def test_closing_ends_the_wait_for_a_download_that_hangs():
    workers, forever = Workers(), threading.Event()
    with pytest.raises(PhysgradeError, match="stopped"):
        workers.run_on_thread(lambda: workers.close() or forever.wait())
    forever.set()


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler's client, and its two worker processes."""
    from distributed import Client

    with ExitStack() as stack:

        def start(*arguments):
            where = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", "dask.json", *where]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--no-nanny", "--nthreads", "1", "--name", str(name)) for name in range(2)]
        client = stack.enter_context(Client(scheduler_file=tmp_path / "dask.json", timeout=120))
        client.wait_for_workers(2)
        yield client, workers


def test_dask_gives_the_bytes_of_a_local_run_also_when_a_worker_is_killed(cluster, tmp_path, run_module, monkeypatch):
    client, workers = cluster
    tree, address = tmp_path / "tree", client.scheduler.address
    run_module("benchmarks.make_dataset", tree, "--methods", 2, "--clips", 0.1)
    run_flow(tree, tmp_path / "local")
    with monkeypatch.context() as newer, pytest.raises(SetupError, match="Not every Dask worker has"):
        newer.setattr("physgrade.workers.RULES_VERSION", 99)
        run_flow(tree, tmp_path / "dask", dask=address)

    def kill_a_busy_worker():
        wait_for(lambda: sum(map(bool, client.processing().values())) == 2, "both workers to have cells")
        workers[0].kill()

    with at_stage("reading", threading.Thread(target=kill_a_busy_worker).start):
        run_flow(tree, tmp_path / "dask", dask=address)
    assert len(client.nthreads()) == 1
    assert visible_files(tmp_path / "dask") == visible_files(tmp_path / "local")


def test_a_scheduler_that_does_not_answer_stops_the_run(source, out, monkeypatch):
    monkeypatch.setattr("physgrade.workers.DASK_CONNECT_S", 0.3)
    with pytest.raises(SetupError, match="No Dask scheduler"):
        run_flow(source, out, dask=DEAD_URL.replace("http", "tcp"))
