"""The Python API, and the page that describes it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import httpx
import numpy as np
import pytest

import physgrade
from physgrade.cli import app
from physgrade.cli.show import show
from physgrade.cli.status import status
from tests.measure.robots import sway, write_robot
from tests.served import wait_for_run
from tests.trees import DENSE, METRIC, PISA, SVG1, clip, random_clips, rows_of, run_flow, visible_files

PAGE = Path(__file__).parents[2] / "docs/python.md"

HOST_PROGRAM = """
import gc, logging, os, signal, sys, warnings
import huggingface_hub as hf, numpy, pyarrow, scipy.stats

def everything_global():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM)]
    hub = hf.get_session(), hf.utils.are_progress_bars_disabled(), hf.logging.get_verbosity()
    return dict(os.environ), list(logging.root.handlers), logging.root.level, handlers, gc.get_freeze_count(), hub

before, modules = everything_global(), set(sys.modules)
import physgrade
assert set(sys.modules) - modules == {"physgrade"}
run = physgrade.score("lab/rollouts", push=True, workers=1)
physgrade.load().events, physgrade.compare(), physgrade.diff(), physgrade.grade([{"no_teleport_frac": 0}])
assert everything_global() == before and "prefect" not in sys.modules
print(run.revision, run.ok, *run.failed)
"""


def with_inline_traces(clips):
    return [
        record | {"traces": {METRIC[axis]: np.float32(t) for axis, t in record["traces"].items()}} for record in clips
    ]


def test_the_examples_on_the_page_run(source, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    source.rename("tree")
    write_robot(tmp_path)
    Path("stricter.toml").write_text("[rigidity]\nedges = [1, 2, 3, 4]\n")
    rough = sway() + np.random.default_rng(0).normal(0, 0.02, sway().shape)
    names = {"real_episodes": [sway(), 0.9 * sway()], "rollouts": [0.9 * sway(), rough]}
    for example in re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL):
        exec(example, names)
    assert names["run"].scored == [DENSE, PISA, SVG1] and len(names["current"]) == 3
    assert capsys.readouterr().out.endswith("1 None\n5 jerk\n0 scored, 3 reused, 0 failed\n")


def test_a_run_gives_the_flows_bytes_and_changes_nothing_in_its_host(hub, out, tmp_path):
    hub.edit({f"{SVG1}/pred/results.jsonl": b"{"})
    done = subprocess.run([sys.executable, "-c", HOST_PROGRAM], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (f"{hub.log()[0].sha} False {SVG1}\n", "")
    run_flow("lab/rollouts", tmp_path / "by the flow")
    assert visible_files(out) == visible_files(tmp_path / "by the flow")


@pytest.mark.parametrize(("flags", "message"), [({"workers": 0}, "workers: "), ({"pr": True}, "without --push")])
def test_a_bad_keyword_is_our_own_error(source, out, flags, message):
    with pytest.raises(physgrade.PhysgradeError, match=message):
        physgrade.score(source, out=out, **flags)


def test_every_command_has_a_function_and_every_name_a_docstring():
    assert {name for name in app if not name.startswith("-")} < set(physgrade.__all__)
    assert all(getattr(physgrade, name).__doc__ for name in physgrade.__all__)


def test_status_and_show_say_what_the_commands_say(source, out, tmp_path, capsys):
    (file := tmp_path / "t.toml").write_text(physgrade.thresholds(), "utf-8")
    run_flow(source, out, thresholds=file)
    file.write_text("[rigidity]\nedges = [1, 2, 3, 4]\n")
    status(out=out, json=True)
    assert physgrade.status(out) == json.loads(capsys.readouterr().out)

    row = json.loads((out / SVG1 / "pred/scored.jsonl").read_text().splitlines()[0])
    assert [found.cell for found in physgrade.show(row["episode"], out=out)] == [DENSE, PISA, SVG1]
    [found] = physgrade.show(row["episode"], out=out, cells="svg1")
    show(row["video"], out=out)
    said = capsys.readouterr().out
    assert found.row == row and found.text in said and f"stale: {found.stale}" in said


def test_the_service_runs_for_as_long_as_its_block(source, out):
    with pytest.raises(physgrade.PhysgradeError, match="is not a schedule"), physgrade.serve(source, cron="x", port=0):
        pass
    with physgrade.serve(source, out=out, cells=["dense", "svg1"], port=0, force=False, workers=1) as url:
        assert wait_for_run(out).counts == {"scored": 2} and SVG1.split("/")[0] in httpx.get(url).text
    assert not physgrade.status(out)["service"]["is_running"]


def test_the_events_table_has_every_violation(source, out):
    run_flow(source, out)
    rows = [json.loads(line) for file in sorted(out.rglob("scored.jsonl")) for line in file.read_text().splitlines()]
    wanted = [(row["video"], *event["frames"], event["beyond_gt"]) for row in rows for event in row["violations"]]
    events = physgrade.load(out).events.select(["video", "first_frame", "last_frame", "beyond_gt"])
    assert wanted and [tuple(event.values()) for event in events.to_pylist()] == wanted


def test_grade_gives_the_rows_of_a_run():
    clips, real = random_clips(1, roughness=2, frames=150), random_clips(0, frames=150)
    graded = physgrade.grade(with_inline_traces(clips), real=with_inline_traces(real))
    unnamed = {"video": None, "episode": None}
    assert [row | unnamed for row in graded] == [row | unnamed for row in rows_of(clips, real)]


def test_grade_keeps_the_order_and_every_clip():
    clips = [clip(rigidity=50, video="z.mp4"), clip(status="failed", video="a.mp4"), clip(video="z.mp4")]
    graded = physgrade.grade(clips)
    assert [(row["video"], row["physics_severity"]) for row in graded] == [("z.mp4", 5), ("a.mp4", None), ("z.mp4", 1)]
    assert "failed" in graded[1]["unscored"] and graded[0]["unmeasured"] == {"jerk": "no ground truth"}


def test_grade_never_holds_clips_against_another_readers_footage():
    with pytest.raises(physgrade.PhysgradeError, match="do not compare"):
        physgrade.grade([clip(run={"reader_id": "a"})], real=[clip(run={"reader_id": "b"})])
