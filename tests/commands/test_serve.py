"""End to end, against a real Prefect server."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest
from prefect.client.schemas import filters

from physgrade.deployments.definitions import label_of, prefect_yaml
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.service.start import lock_service_folder
from physgrade.store import history
from physgrade.store.output import OutputFolder
from physgrade.tasks.request import Request
from tests.runs.test_hard_faults import is_gone
from tests.served import wait_for, wait_for_run
from tests.standin_hub import Faults
from tests.trees import SVG1, run_flow, states, visible_files

REPOSITORY = Path(__file__).parents[2]
PATIENT = {"PHYSGRADE_HUB_PATIENCE_SECONDS": "90"}  # An outage then keeps the run waiting.


def save(path, edge):
    """By rename, as most editors do. Gives the values' hash."""
    text = f"[rigidity]\nedges = [1, 2, 3, {edge}]\n"
    path.with_suffix(".tmp").write_text(text)
    path.with_suffix(".tmp").replace(path)
    return ThresholdsFile.parse(text).hash


def flow_runs(client, out, *types):
    return client.read_flow_runs(
        deployment_filter=filters.DeploymentFilter(name={"like_": label_of(out)}),
        flow_run_filter=filters.FlowRunFilter(state={"type": {"any_": types}}),
    )


def prefect_cli(api_url, *arguments, cwd=None, **variables):
    command, environment = [sys.executable, "-P", "-m", "prefect", *arguments], os.environ | variables
    done = subprocess.run(
        command, cwd=cwd, env=environment | {"PREFECT_API_URL": api_url}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_edits_to_the_thresholds_end_up_published(served, hub, out, tmp_path, physgrade):
    (tmp_path / "tasks.py").write_text("raise SystemExit('the wrong tasks')")
    save(file := tmp_path / "t.toml", 4)
    service = served("lab/rollouts", "--thresholds", "t.toml", "--push")
    assert wait_for_run(out).trigger == "catch-up"

    file.write_text("[rigidity]\nedges = [4, 3, 2, 1]\n")
    service.wait_for_output("out of order")
    assert "out of order" in physgrade("status").stdout
    save(file, 4)
    file.write_text("# only a comment\n" + file.read_text())
    assert "invalid" not in physgrade("status").stdout

    edited = save(file, 5)
    run = wait_for_run(out, lambda run: run.thresholds_hash == edited)
    assert (run.id, run.trigger, run.counts) == (2, "thresholds", {"scored": 3})
    assert len(hub.log()) == 3 and run.push.revision == hub.log()[0].sha

    for edge in (20, 21, 22):
        service.wait_for_output(f"changed to {(last := save(file, edge))}")
    wait_for_run(out, lambda run: run.id == 5)
    assert json.loads(hub.files()[f"{SVG1}/pred/score_summary.json"])["signature"]["thresholds"] == last
    assert visible_files(out)[f"{SVG1}/pred/scored.jsonl"] == hub.files()[f"{SVG1}/pred/scored.jsonl"]


def test_the_schedule_fires_with_the_last_valid_thresholds(served, source, out, tmp_path):
    valid = save(file := tmp_path / "t.toml", 4)
    run_flow(source, out, thresholds=file)
    service = served("--cron", "* * * * * */5")
    file.write_text("[rigidity")
    run = wait_for_run(out, lambda run: run.warnings)
    assert (run.trigger, run.thresholds_hash, run.counts) == ("nightly", valid, {"reused": 3})
    assert "The scores are up to date" in service.output
    assert "catch-up" not in [run.trigger for run in history.runs(OutputFolder(out))]


def test_a_failed_cell_is_reported_and_then_cleared_by_a_retry(
    served, source, out, inbox, prefect_server, prefect_client
):
    url, messages = inbox
    good = (file := source / SVG1 / "pred/results.jsonl").read_bytes()
    file.write_bytes(good[:-9])
    service = served(source, "--notify", url)
    assert SVG1 in wait_for(lambda: messages, "a notification")[0]["message"]

    file.write_bytes(good)
    prefect_cli(prefect_server, "deployment", "run", service.retry_deployment)
    run = wait_for_run(out, lambda run: run.trigger == "retry")
    assert (run.outcome, states(run)[SVG1], run.counts["scored"], len(messages)) == ("completed", "scored", 1, 1)
    assert "a-secret" not in repr([service.output, prefect_client.read_deployments(), prefect_client.read_flow_runs()])


def test_a_run_past_its_deadline_fails(served, hub, out, inbox):
    url, messages = inbox
    hub.set_faults(Faults(errors=[{"status": 503, "kind": "commit", "count": 999}]))
    served("lab/rollouts", "--push", "--deadline-hours", 3 / 3600, env=PATIENT | {"PHYSGRADE_NOTIFY_URL": url})
    assert "deadline" in wait_for_run(out).error
    assert "deadline" in wait_for(lambda: messages, "a notification")[0]["message"]


def test_an_outage_does_not_hold_up_the_start(hub, out):
    hub.set_faults(Faults(errors=[{"status": 503, "count": 1}]))  # A second attempt would get through.
    with lock_service_folder(Request(source="lab/absent", out=out)) as (_, is_up_to_date):
        assert not is_up_to_date


def test_recovery_from_kill_9(served, hub, out, inbox, prefect_client):
    url, messages = inbox
    hub.set_faults(Faults(errors=[{"status": 503, "kind": "commit", "count": 999}]))
    first = served("lab/rollouts", "--push", env=PATIENT)
    wait_for(lambda: hub.n_requests("commit"), "a run that is stuck in its push")
    running = filters.TaskRunFilter(name={"any_": ["push"]}, state={"type": {"any_": ["RUNNING"]}})
    of_run = filters.FlowRunFilter(id={"any_": [history.latest_run(OutputFolder(out)).flow_run_id]})
    wait_for(lambda: prefect_client.read_task_runs(flow_run_filter=of_run, task_run_filter=running), "its task")
    children = psutil.Process(first.process.pid).children(recursive=True)
    first.process.kill()
    wait_for(lambda: all(map(is_gone, children)), "every child to end")
    [stuck] = flow_runs(prefect_client, out, "RUNNING")

    hub.set_faults(Faults())
    served("--push", "--notify", url)
    assert wait_for_run(out).push.revision == hub.log()[0].sha
    assert prefect_client.read_flow_run(stuck.id).state.is_crashed() and "crashed" in messages[0]["title"]
    tasks = prefect_client.read_task_runs(flow_run_filter=filters.FlowRunFilter(id={"any_": [stuck.id]}))
    assert {task.name for task in tasks if not task.state.is_completed()} == {"push"}
    assert all(task.state.is_final() for task in tasks)
    assert [run.outcome for run in history.runs(OutputFolder(out))] == ["completed", "interrupted"]
    assert sum(label_of(out) in deployment.name for deployment in prefect_client.read_deployments()) == 3
    assert sum(label_of(out) in str(automation.trigger) for automation in prefect_client.read_automations()) == 1


def test_two_folders_share_a_server_and_one_folder_has_one_service(served, physgrade, source, tmp_path):
    outs = [tmp_path / name / "scores" for name in "ab"]
    services = [served(source, "--out", out) for out in outs]
    assert services[0].retry_deployment != services[1].retry_deployment
    assert [wait_for_run(out).outcome for out in outs] == ["completed"] * 2
    assert "already being served" in physgrade("serve", "--out", outs[0], "--port", 0, code=2).stderr


def test_its_own_server_refuses_other_sites_and_stops_with_ctrl_c(served, source, out):
    service = served(source, env={"PREFECT_API_URL": None})
    assert wait_for_run(out).flow_run_url.startswith(service.prefect_url)
    api = f"{service.prefect_url}/api"
    token = httpx.get(f"{api}/csrf-token", params={"client": "c"}).json()["token"]
    with_token = {"Prefect-Csrf-Token": token, "Prefect-Csrf-Client": "c"}
    headers = [with_token, {}, with_token | {"Origin": "https://other.example"}, with_token | {"Host": "other.example"}]
    assert [httpx.post(f"{api}/deployments/filter", headers=h).status_code for h in headers] == [200, 403, 403, 403]

    children = psutil.Process(service.process.pid).children(recursive=True)
    service.process.send_signal(signal.SIGINT)
    assert service.process.wait(60) == 0
    wait_for(lambda: all(map(is_gone, children)), "every child to end")
    assert len(children) >= 2 and "Traceback" not in service.output


def test_the_service_ends_when_one_of_its_processes_does(served, source, out):
    run_flow(source, out)
    service = served()
    [runner] = (
        c for c in psutil.Process(service.process.pid).children() if "physgrade.service.runner_process" in c.cmdline()
    )
    runner.kill()
    assert service.process.wait(60) == 1 and "The runner ended" in service.output


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--cron", "nightly"], "is not a schedule"),
        (["--timezone", "Mars"], "Mars"),
        (["--notify", "x-secret"], "Apprise"),
    ],
)
def test_bad_flags_are_one_line(physgrade, source, flags, message):
    [line] = physgrade("serve", source, "--port", 0, *flags, code=2).stderr.splitlines()
    assert message in line and "secret" not in line


def test_a_port_in_use_is_one_line(physgrade, source):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert (
            physgrade("serve", source, "--port", port, code=2).stderr
            == f"Port {port} is in use. Choose another with --port.\n"
        )


def test_prefect_yaml_is_made_from_the_definitions():
    assert (REPOSITORY / "deployments/prefect.yaml").read_text() == prefect_yaml()


def test_a_work_pool_runs_the_rerun_that_ci_asks_for(source, out, tmp_path, prefect_server, prefect_client):
    wanted = save(file := tmp_path / "t.toml", 4)
    variables = {"SOURCE": source, "OUT": out, "THRESHOLDS": file, "POOL": "lab", "LABEL": "pool"}
    variables = {f"PHYSGRADE_{name}": str(value) for name, value in variables.items()}
    prefect_cli(prefect_server, "work-pool", "create", "lab", "--type", "process")
    deploy = ["--no-prompt", "deploy", "--all", "--prefect-file", "deployments/prefect.yaml"]
    prefect_cli(prefect_server, *deploy, cwd=REPOSITORY, **variables)
    prefect_cli(prefect_server, "deployment", "run", "physgrade-score/thresholds-pool")
    prefect_cli(prefect_server, "worker", "start", "--pool", "lab", "--run-once", cwd=tmp_path)
    run = history.latest_run(OutputFolder(out))
    assert (run.trigger, run.outcome, run.thresholds_hash) == ("thresholds", "completed", wanted)
    assert len(prefect_client.read_deployment_by_name("physgrade-score/nightly-pool").schedules) == 1
