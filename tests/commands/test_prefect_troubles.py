"""Prefect's troubles are not the run's."""

import os
import signal
import subprocess
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Annotated

import pytest
from prefect.client.schemas import filters
from pydantic import BeforeValidator, TypeAdapter

from physgrade.cli import interrupt
from physgrade.store import history
from physgrade.store.output import OutputFolder
from tests.conftest import DEAD_URL, PHYSGRADE
from tests.relay import Relay
from tests.served import wait_for
from tests.standin_hub import Faults
from tests.trees import run_flow, visible_files


@pytest.fixture
def started(tmp_path):
    """Starts `physgrade score`, and does not wait for it."""
    with ExitStack() as stack:

        def start(*arguments, **environment):
            command = [PHYSGRADE, "score", *map(str, arguments)]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            run = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, env=os.environ | environment, **pipes))
            stack.callback(run.kill)
            return run

        yield start


@pytest.mark.parametrize("trouble", [Relay.die, Relay.hang], ids=["dies", "hangs"])
def test_a_run_whose_server_goes_away_finishes_and_says_so_once(started, source, out, prefect_server, trouble):
    relay = Relay(prefect_server)
    with OutputFolder(out).locked():  # The flow has begun by the time that it waits for the folder.
        run = started(source, PREFECT_API_URL=relay.api_url)
        assert "Waiting" in run.stderr.readline()
        trouble(relay)
    stdout, stderr = run.communicate(timeout=200)
    relay.die()
    assert run.returncode == 0 and "3 scored" in stdout
    assert stderr.count("Prefect's server stopped answering") == 1 and "Traceback" not in stderr
    assert history.latest_run(OutputFolder(out)).outcome == "completed"


def test_the_service_stops_though_its_server_hangs(served, source, out, prefect_server):
    run_flow(source, out)
    relay = Relay(prefect_server)
    service = served(env={"PREFECT_API_URL": relay.api_url})
    relay.hang()
    service.process.terminate()
    assert service.process.wait(50) == 0  # Prefect's own patience is two minutes.
    relay.die()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=lambda stop: stop.name)
def test_a_signal_ends_a_run_whose_download_hangs(started, hub, out, stop):
    run = started("lab/rollouts")
    assert "Reading" in run.stderr.readline()
    hub.set_faults(Faults(latency_s=600))
    run.send_signal(stop)
    assert run.communicate(timeout=100)[1].endswith("Stopped.\n") and run.returncode == 130
    assert history.latest_run(OutputFolder(out)).outcome == "interrupted" and not OutputFolder(out).is_busy()


def test_a_signal_that_arrives_within_pydantic_is_raised_outside_it():
    survived = []
    hook = BeforeValidator(lambda _: survived.append(signal.raise_signal(signal.SIGUSR1)))
    before = signal.signal(signal.SIGUSR1, interrupt)
    with pytest.raises(KeyboardInterrupt):
        TypeAdapter(Annotated[None, hook]).validate_python(None)
        wait_for(lambda: False, "the signal to come again", seconds=20)
    signal.signal(signal.SIGUSR1, before)
    assert survived


def test_the_run_after_a_kill_marks_the_dead_run_and_its_tasks_crashed(started, hub, out, prefect_client):
    hub.set_faults(Faults(latency_s=600))
    run = started("lab/rollouts")
    dead = wait_for(lambda: next(history.runs(OutputFolder(out)), None), "the run's record").flow_run_id

    def task_states():
        tasks = prefect_client.read_task_runs(flow_run_filter=filters.FlowRunFilter(id={"any_": [dead]}))
        return [task.state_name for task in tasks]

    wait_for(lambda: task_states() == ["Running"], "its first task")
    run.kill()
    hub.set_faults(Faults())
    run_flow("lab/rollouts", out)
    assert prefect_client.read_flow_run(dead).state.is_crashed() and task_states() == ["Crashed"]


def test_no_proxy_touches_a_loopback_server_and_its_password_is_not_stored(physgrade, source, out, prefect_server):
    address = DEAD_URL.removeprefix("http://")
    proxies = {"all_proxy": f"socks5://{address}", "HTTPS_PROXY": f"socks://{address}", "http_proxy": DEAD_URL}
    login = {"PREFECT_API_URL": prefect_server.replace("://", "://me:a-secret@"), "no_proxy": None, "NO_PROXY": None}
    done = physgrade("score", source, env=proxies | login)
    assert "Prefect" not in done.stderr and visible_files(out)
    assert history.latest_run(OutputFolder(out)).flow_run_url.startswith(prefect_server.removesuffix("/api"))
    assert not any(b"a-secret" in path.read_bytes() for path in out.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"PREFECT_API_URL": f"{DEAD_URL}/api"}, f"No Prefect server answers at {DEAD_URL}"),
        ({"PREFECT_API_URL": DEAD_URL}, "4200/api"),
        ({"PREFECT_LOGGING_LEVEL": "loud"}, "LoggingSettings.level: Input should be"),
    ],
    ids=["no answer", "no path", "bad value"],
)
def test_a_bad_setting_is_named(physgrade, source, setting, message):
    assert message in physgrade("score", source, code=2, env=setting).stderr


def test_a_missing_login_is_named(physgrade, source):
    class Closed(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(401)

    with HTTPServer(("127.0.0.1", 0), Closed) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        done = physgrade("score", source, code=2, env={"PREFECT_API_URL": f"http://127.0.0.1:{server.server_port}/api"})
        server.shutdown()
    assert "PREFECT_API_AUTH_STRING" in done.stderr
