"""Tests keep their own Prefect and Hugging Face homes, and can reach no Hub but a stand-in on loopback."""

import atexit
import gc
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

_HOME = Path(tempfile.mkdtemp(prefix="physgrade-tests-"))
atexit.register(shutil.rmtree, _HOME, ignore_errors=True)
# Bound but not listening, so that connections to it are refused.
_NOBODY = socket.socket()
_NOBODY.bind(("127.0.0.1", 0))
DEAD_URL = f"http://127.0.0.1:{_NOBODY.getsockname()[1]}"
TOKEN = "hf_madeUpTokenForTests0123456789"
# The one exception: a user who sets these lets tests/publish/test_integration.py use that dataset on the real Hub.
SCRATCH_REPO, SCRATCH_TOKEN = os.environ.get("PHYSGRADE_SCRATCH_REPO"), os.environ.get("PHYSGRADE_SCRATCH_TOKEN")

# What the command sets for its flow. Commands get them unset, so that they have to.
_QUIET_LOGS = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_LOGGERS_PREFECT_TASK_RUNS_LEVEL": "WARNING",
}

# Both libraries read the environment when they are imported, so this cannot wait for a fixture.
for _name in [name for name in os.environ if name.startswith(("PREFECT_", "HF_", "HUGGING", "PHYSGRADE_"))]:
    del os.environ[_name]
os.environ.update(
    _QUIET_LOGS,
    PREFECT_HOME=str(_HOME / "prefect"),
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    DO_NOT_TRACK="1",
    HF_HOME=str(_HOME / "huggingface"),
    HF_ENDPOINT=DEAD_URL,
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_XET_CLIENT_RETRY_BASE_DELAY="1ms",  # so that an outage of Xet is over quickly
    PHYSGRADE_HUB_PATIENCE_SECONDS="0.2",
)

PHYSGRADE = str(Path(sys.executable).with_name("physgrade"))


def pytest_configure(config):
    """All tests share one real Prefect server, which the process that pytest starts in keeps up."""
    if given := getattr(config, "workerinput", {}).get("prefect") or config.getoption("prefect"):
        os.environ["PREFECT_API_URL"] = given
        return
    from physgrade.service.ports import listen, url_of

    listener, stack = listen(0, ""), ExitStack()
    os.environ["PREFECT_API_URL"] = f"{url_of(listener)}/api"
    from physgrade.service.server import own_server

    config.add_cleanup(stack.close)
    stack.enter_context(own_server(listener, _HOME / "shared-server", temporary=False))


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["prefect"] = os.environ["PREFECT_API_URL"]


def pytest_collection_finish():
    """The imports have made millions of objects that live to the end, and each collection would walk them all."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_sessionfinish():
    if "prefect.flow_engine" in sys.modules:
        from physgrade.service.session import send_what_is_queued

        send_what_is_queued()


@pytest.fixture(scope="session")
def prefect_server():
    """The shared server's API URL."""
    return os.environ["PREFECT_API_URL"]


@pytest.fixture(scope="session", autouse=True)
def _cheaper_runs():
    """Makes the runs in this process cheaper in two ways, neither of which changes a byte.

    Each cell gets one task, as in a large run, and the worker processes are kept from one run to the next.
    """
    from physgrade import workers
    from physgrade.tasks import plan

    shipped = plan.MOST_CLIP_TASKS, workers._LocalPool
    kept = cache(workers._LocalPool)
    plan.MOST_CLIP_TASKS = 0
    workers._LocalPool = lambda count: SimpleNamespace(submit=kept(count).submit, close=lambda: None)
    return shipped


@pytest.fixture
def as_shipped(_cheaper_runs, monkeypatch):
    """Undoes that for one test."""
    monkeypatch.setattr("physgrade.tasks.plan.MOST_CLIP_TASKS", _cheaper_runs[0])
    monkeypatch.setattr("physgrade.workers._LocalPool", _cheaper_runs[1])


@pytest.fixture
def prefect_client(prefect_server):
    from prefect.client.orchestration import SyncPrefectClient

    with SyncPrefectClient(prefect_server) as client:
        yield client


@pytest.fixture
def physgrade(tmp_path):
    """Runs the installed command in `tmp_path`, against the shared server, and checks its exit code."""

    def run(*arguments, code=0, env=None):
        done = subprocess.run(
            [PHYSGRADE, *map(str, arguments)],
            cwd=tmp_path,
            env=_environment(env or {}),
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture
def served(tmp_path):
    """Starts `physgrade serve` with the given arguments in `tmp_path`, and gives a `Served` once it is up."""
    from tests.served import Served

    with ExitStack() as stack:

        def start(*arguments, env=None):
            environment = _environment(env or {})
            return stack.enter_context(Served([PHYSGRADE, "serve", *map(str, arguments)], tmp_path, environment))

        yield start


def _environment(changes):
    """None unsets a variable."""
    changes = dict.fromkeys(_QUIET_LOGS) | changes
    return {name: value for name, value in (os.environ | changes).items() if value is not None}


@pytest.fixture
def source(tmp_path):
    from tests.trees import small_tree

    return small_tree(tmp_path / "source")


@pytest.fixture
def out(tmp_path):
    """The default --out of the `physgrade` fixture."""
    return tmp_path / "scores"


@pytest.fixture
def hub(source, monkeypatch):
    """A stand-in Hub with `source` as lab/rollouts, and a logged-in user."""
    from huggingface_hub import constants

    from tests.standin_hub import Hub

    with Hub(source) as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        for name in ("ENDPOINT", "HUGGINGFACE_CO_URL_TEMPLATE"):  # read from the environment on import
            monkeypatch.setattr(constants, name, getattr(constants, name).replace(DEAD_URL, server.url))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def run_module():
    """Runs one of the repository's scripts, and gives what it printed."""

    def run(*arguments):
        command = [sys.executable, "-m", *map(str, arguments)]
        done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def pytest_addoption(parser):
    parser.addoption("--prefect", help="the API URL of a scratch Prefect server that is up, to save starting one")
    parser.addoption("--kills", type=int, default=4, help="how many runs the test of hard faults kills")
    parser.addoption("--walks", type=int, default=4, help="how many random walks of pushes to take")
    parser.addoption("--steps", type=int, default=12, help="how many pushes each of them has")


@pytest.fixture
def in_prefect(prefect_client, out):
    """The newest run as the server has it, once all is recorded: the flow run, its tasks by name, its artifacts."""
    from prefect.client.schemas import filters

    from physgrade.store import history
    from physgrade.store.output import OutputFolder
    from tests.served import wait_for

    def read():
        flow_run_id = history.latest_run(OutputFolder(out)).flow_run_id
        of_run = filters.FlowRunFilter(id={"any_": [flow_run_id]})

        def ended():
            tasks = {task.name: task for task in prefect_client.read_task_runs(flow_run_filter=of_run)}
            return "report" in tasks and all(task.state and task.state.is_final() for task in tasks.values()) and tasks

        tasks = wait_for(ended, "the tasks' states")
        artifacts = {artifact.key: artifact.data for artifact in prefect_client.read_artifacts(flow_run_filter=of_run)}
        return prefect_client.read_flow_run(flow_run_id), tasks, artifacts

    return read


@pytest.fixture
def inbox():
    """An Apprise URL, and the messages that were sent to it."""
    messages = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"json://127.0.0.1:{server.server_port}/a-secret", messages
        server.shutdown()
