import json
import subprocess
import sys

import pytest
from prefect.client.schemas import filters

from tests.conftest import PHYSGRADE, TOKEN
from tests.standin_hub import Faults
from tests.trees import DENSE, PISA, SVG1, run_flow


def test_a_failed_cell_is_a_failed_task_and_is_listed_last(physgrade, source, in_prefect, prefect_client):
    (source / SVG1 / "pred/results.jsonl").write_text("{")
    profile = {"PREFECT_TASKS_DEFAULT_RETRIES": "1", "PREFECT_FLOWS_DEFAULT_RETRIES": "1"}
    done = physgrade("score", source, code=1, env=profile)
    assert done.stdout.splitlines()[-2].startswith(f"{SVG1} failed: pred/results.jsonl, line 1")
    assert done.stderr == "Reading 4 folders of raw files.\nScoring 3 cells.\n"
    flow_run, tasks, artifacts = in_prefect()
    assert flow_run.state.is_failed() and SVG1 in flow_run.state.message
    assert tasks[DENSE].state.is_completed() and tasks[SVG1].state.is_failed()
    assert "line 1" in tasks[SVG1].state.message and tasks[SVG1].run_count == 1
    assert SVG1 in artifacts["physgrade-failed-cells"] and flow_run.run_count == 1
    logs = prefect_client.read_logs(filters.LogFilter(flow_run_id={"any_": [flow_run.id]}))
    assert any(log.message.startswith(f"{DENSE}: scored 6 clips in ") for log in logs)

    cells = json.loads(physgrade("status", "--json").stdout)["cells"]
    assert [(c["cell"], c["state"], bool(c["error"]), c["stale"]) for c in cells] == [
        (DENSE, "scored", False, False),
        (PISA, "scored", False, False),
        (SVG1, "failed", True, False),
    ]


def test_a_hub_outage_is_retried_at_one_level_and_the_token_is_kept_out(
    physgrade, hub, out, in_prefect, prefect_client
):
    hub.set_faults(Faults(errors=[{"status": 503, "kind": "commit", "count": 2, "message": TOKEN}]))
    done = physgrade("score", "lab/rollouts", "--push", "--verbose")
    flow_run, tasks, artifacts = in_prefect()
    assert tasks["push"].run_count == 1 and hub.n_requests("commit") == 3 and len(hub.log()) == 2
    assert hub.log()[0].sha in done.stdout and hub.log()[0].sha in artifacts["physgrade-summary"]
    logs = prefect_client.read_logs(filters.LogFilter(flow_run_id={"any_": [flow_run.id]}))
    stored = [path.read_bytes() for path in out.rglob("*") if path.is_file()]
    assert logs and TOKEN not in repr([done, flow_run, tasks, artifacts, logs, stored])


def test_the_demo_uses_a_server_and_database_of_its_own_and_its_scores_suit_the_quick_start(physgrade, tmp_path):
    (tmp_path / "tasks.py").write_text("raise SystemExit('the wrong tasks')")
    (tmp_path / "scoring").mkdir()
    (tmp_path / "scoring/__init__.py").write_text("raise SystemExit('the wrong scoring')")
    theirs = {
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{tmp_path}/theirs.db",
        "PREFECT_SERVER_API_AUTH_STRING": "me:a-secret",
        "PREFECT_SERVER_API_BASE_PATH": "/their/api",
        "PREFECT_MESSAGING_BROKER": "their_queue",
    }
    done = physgrade("demo", env={"PREFECT_API_URL": None} | theirs)
    assert not (tmp_path / "theirs.db").exists()
    assert "synthetic" in done.stdout and done.stdout.count("physgrade ui --out physgrade-demo/scores\n") == 1
    [file] = tmp_path.glob("physgrade-demo/scores/rough_cache/**/scored.jsonl")
    broken = [r for r in map(json.loads, file.read_text().splitlines()) if r["physics_severity"] >= 4]
    first_events = {(r["violations"][0]["metric"], r["violations"][0]["peak_frame"] // 10) for r in broken}
    assert first_events <= {("jerk", 4), ("rigidity", 2), ("rigidity", 3)} and len(first_events) > 1  # as in the videos
    assert all((tmp_path / "physgrade-demo/synthetic" / r["video"]).stat().st_size for r in broken)
    assert broken and all(
        r["episode"] and r["verdict"] and r["headline"] and r["violations"][0]["frames"] for r in broken
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["score", "no such folder"], "is not a folder"),
        (["score", "source", "--thresholds", "bad.toml"], "unknown key jerk.edge"),
        (["score", "source", "--workers", "0"], "--workers"),
        (["score", "source", "--pr"], "without --push"),
        (["score", "source", "--nonsense"], "--nonsense"),
        (["status"], "no run on record"),
    ],
)
def test_what_cannot_start_exits_with_2_and_leaves_nothing(physgrade, source, out, tmp_path, arguments, message):
    (tmp_path / "bad.toml").write_text("[jerk]\nedge = 1")
    done = physgrade(*arguments, code=2)
    assert message in done.stderr and len(done.stderr.splitlines()) <= 2
    assert not done.stdout and not out.exists()


def test_the_printed_thresholds_are_the_defaults(physgrade, source, out, tmp_path):
    (tmp_path / "t.toml").write_text(physgrade("thresholds").stdout)
    run_flow(source, out)
    assert run_flow(source, out, thresholds=tmp_path / "t.toml").counts == {"reused": 3}


@pytest.mark.parametrize(
    "command", [["status"], ["show", f"{SVG1}/episode_000000/pred_all_views.mp4"], ["compare"], ["diff"]], ids=str
)
def test_commands_that_only_read_load_no_prefect(source, out, tmp_path, command):
    run_flow(source, out)
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", PHYSGRADE, *command], cwd=tmp_path, capture_output=True, check=True
    )
    assert b"physgrade.store.history" in imports.stderr and b" prefect" not in imports.stderr
