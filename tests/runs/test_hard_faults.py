"""After any of these faults: no torn file, no half-published revision, and the next run gives a clean run's bytes."""

import os
import random
import resource
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest

from physgrade.scoring.thresholds_file import DEFAULTS_TEXT
from tests.conftest import PHYSGRADE
from tests.runs.test_hub_source import REPO
from tests.served import wait_for
from tests.trees import SVG1, run_flow, small_tree, visible_files

TUNINGS = ["[rigidity]\nedges = [1, 2, 3, 4]\n", DEFAULTS_TEXT]


@pytest.fixture(scope="module")
def _clean_runs(tmp_path_factory):
    source, found = small_tree((root := tmp_path_factory.mktemp("clean")) / "source"), []
    for number, text in enumerate(TUNINGS):
        (path := root / "t.toml").write_text(text)
        run_flow(source, root / str(number), thresholds=path)
        found.append(visible_files(root / str(number)))
    return found


@pytest.fixture
def clean(_clean_runs, tmp_path):
    """The files of a clean run under each of the tunings. t.toml is left with the second."""
    (tmp_path / "t.toml").write_text(TUNINGS[1])
    return _clean_runs


def assert_no_torn_file(out, clean):
    for path, content in visible_files(out).items():
        assert content in [files.get(path) for files in clean], path


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_kill_9_at_random_moments_of_a_run_that_pushes(hub, clean, out, tmp_path, physgrade, prefect_server, request):
    arguments, thresholds = ["score", REPO, "--thresholds", "t.toml", "--push"], tmp_path / "t.toml"
    began = time.monotonic()
    physgrade(*arguments)
    seconds, rng, moments = time.monotonic() - began, random.Random(0), Counter()

    for number in range(request.config.getoption("kills")):
        thresholds.write_text(TUNINGS[number % 2])
        wanted, n_commits = clean[number % 2], len(hub.log())
        environment = os.environ | {"PREFECT_API_URL": prefect_server}
        hub.stats.clear()
        with subprocess.Popen([PHYSGRADE, *arguments], cwd=tmp_path, env=environment) as run:
            # Most of a small run is imports, so half of the kills are aimed at its end.
            if rng.random() < 0.5:
                time.sleep(rng.uniform(0, seconds))
            else:
                wait_for(lambda: any((out / ".physgrade/scratch").glob("*/pisa")) or run.poll() is not None, "scores")
                time.sleep(rng.uniform(0, 0.25))
            children = psutil.Process(run.pid).children(recursive=True) if run.poll() is None else []
            run.kill()
        wait_for(lambda: all(map(is_gone, children)), "the workers to end")  # noqa: B023
        assert_no_torn_file(out, clean)
        assert any(files.items() <= hub.files().items() for files in clean)
        has_landed, has_pushed = wanted.items() <= visible_files(out).items(), len(hub.log()) > n_commits
        moments["after the push" if has_pushed else "before the push" if has_landed else "before landing"] += 1

        run_flow(REPO, out, push=True)
        assert wanted.items() <= visible_files(out).items()
        assert wanted.items() <= hub.files().items()
        assert len(hub.log()) == n_commits + 1
    print(moments)


DIE_AT_A_MOVE = """
import os, sys
from tests.trees import run_flow
moves = iter(range(int(sys.argv[2])))
def audit(event, arguments):
    if event == "os.rename" and "landing" in str(arguments[:2]) and next(moves, None) is None:
        os.kill(os.getpid(), 9)
sys.addaudithook(audit)
run_flow(None, sys.argv[1])
"""


@pytest.mark.parametrize("moves", [0, 1, 6, 13])
def test_kill_9_while_files_are_moved_into_place(source, clean, out, tmp_path, moves):
    run_flow(source, out, thresholds=tmp_path / "t.toml")
    (tmp_path / "t.toml").write_text(TUNINGS[0])
    killed = subprocess.run([sys.executable, "-c", DIE_AT_A_MOVE, out, str(moves)], cwd=Path(__file__).parents[2])
    assert killed.returncode == -9
    assert_no_torn_file(out, clean)
    run_flow(None, out)
    assert visible_files(out) == clean[1] | clean[0]


def test_each_damaged_part_of_the_store_is_repaired_by_an_ordinary_run(hub, clean, out):
    """An output is deleted each time too, so that the run needs what was damaged."""
    store = out / ".physgrade"
    run_flow(REPO, out, push=True)
    n_commits = len(hub.log())
    parts = [["tables"], ["tables", "downloads"], ["runs"], ["snapshots"]]
    parts += [[path.name for path in store.iterdir() if path.is_file()], [path.name for path in store.iterdir()]]
    for names in parts:
        damaged = [
            p for p in store.rglob("*") if p.relative_to(store).parts[0] in names and p.is_file() and p.stat().st_size
        ]
        for path in damaged:
            content = path.read_bytes()
            path.write_bytes(content[: len(content) // 2] + b"\0" + content[len(content) // 2 + 1 :])
        (out / SVG1 / "pred/scored.jsonl").unlink()
        record = run_flow(REPO, out, push=True)
        assert damaged and record.outcome == "completed", names
        assert visible_files(out) == clean[1] and len(hub.log()) == n_commits, names


@pytest.mark.parametrize("room", [0, 3000, 9000])
def test_writes_that_fail_as_on_a_full_disk_lose_nothing(source, clean, out, tmp_path, prefect_server, room):
    run_flow(source, out, thresholds=tmp_path / "t.toml")
    (tmp_path / "t.toml").write_text(TUNINGS[0])
    done = subprocess.run(
        [PHYSGRADE, "score"],
        cwd=tmp_path,
        env=os.environ | {"PREFECT_API_URL": prefect_server, "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert done.returncode and "File too large" in done.stdout + done.stderr and "Traceback" not in done.stderr
    assert all(visible_files(out)[path] == content for path, content in clean[1].items() if "/pred/" in path)
    run_flow(None, out)
    assert visible_files(out) == clean[1] | clean[0]


def test_a_read_only_output_folder_is_refused_and_can_still_be_read(source, out, tmp_path):
    run_flow(source, out)
    subprocess.run(["chmod", "-R", "a-w", out], check=True)
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    score, status = (
        subprocess.run([*as_a_user, PHYSGRADE, name], cwd=tmp_path, capture_output=True, text=True)
        for name in ("score", "status")
    )
    subprocess.run(["chmod", "-R", "u+w", out], check=True)
    assert (score.returncode, status.returncode) == (2, 0)
    assert "Cannot write to" in score.stderr and "3 of 3" in status.stdout
