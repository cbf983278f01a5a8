"""Tests keep their own Prefect and Hugging Face homes, and can reach no Hub but a stand-in on loopback."""

import atexit
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

_HOME = Path(tempfile.mkdtemp(prefix="physgrade-tests-"))
atexit.register(shutil.rmtree, _HOME, ignore_errors=True)
# Bound but not listening, so that connections to it are refused.
_NOBODY = socket.socket()
_NOBODY.bind(("127.0.0.1", 0))
DEAD_URL = f"http://127.0.0.1:{_NOBODY.getsockname()[1]}"
TOKEN = "hf_madeUpTokenForTests0123456789"

# Both libraries read the environment when they are imported, so this cannot wait for a fixture.
for _name in [name for name in os.environ if name.startswith(("PREFECT_", "HF_", "HUGGING", "PHYSGRADE_"))]:
    del os.environ[_name]
os.environ.update(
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


@pytest.fixture(scope="session")
def prefect_server(request):
    """The API URL of a real server, shared by all tests."""
    from physgrade.service.ports import listen
    from physgrade.service.server import own_server

    if running := request.config.getoption("prefect"):
        yield running
        return
    with own_server(listen(0, ""), _HOME / "shared-server", temporary=False) as (api_url, _):
        yield api_url


@pytest.fixture
def prefect_client(prefect_server):
    from prefect.client.orchestration import SyncPrefectClient
    from prefect.settings import PREFECT_API_URL, temporary_settings

    with temporary_settings({PREFECT_API_URL: prefect_server}), SyncPrefectClient(prefect_server) as client:
        yield client


@pytest.fixture
def physgrade(prefect_server, tmp_path):
    """Runs the installed command in `tmp_path`, against the shared server, and checks its exit code."""

    def run(*arguments, code=0, env=None):
        done = subprocess.run(
            [PHYSGRADE, *map(str, arguments)],
            cwd=tmp_path,
            env=_environment({"PREFECT_API_URL": prefect_server} | (env or {})),
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture
def served(prefect_server, tmp_path):
    """Starts `physgrade serve` with the given arguments in `tmp_path`, and gives a `Served` once it is up."""
    from tests.served import Served

    with ExitStack() as stack:

        def start(*arguments, env=None):
            environment = _environment({"PREFECT_API_URL": prefect_server} | (env or {}))
            return stack.enter_context(Served([PHYSGRADE, "serve", *map(str, arguments)], tmp_path, environment))

        yield start


def _environment(changes):
    """None unsets a variable."""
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
