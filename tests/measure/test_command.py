"""`physgrade measure`, as it is run."""

import json

import numpy as np
import pytest
from prefect.client.schemas.filters import FlowFilter

from physgrade.cli.measure import measure
from physgrade.errors import SetupError
from physgrade.reading import AXIS_NAMED, Reading
from tests.measure.robots import CELL, planar_keypoints, planar_parts, save_clip, sway, write_cell, write_robot

OTHER = CELL.replace("dense", "svg1")


def test_measured_cells_are_scored_at_the_faulty_frames_and_not_measured_twice(tmp_path, arm, physgrade):
    poses, raw = tmp_path / "poses", tmp_path / "raw"
    write_cell(poses / CELL)
    q, keypoints = sway(), planar_keypoints(sway())
    q[5:8, 1] = 3.3
    keypoints[15:18, 2] += (keypoints[15:18, 2] - keypoints[15:18, 1]) * 0.1
    keypoints[30:] += 0.3
    save_clip(poses / OTHER / "episode_0/pred_all_views.npz", q, keypoints=keypoints)
    save_clip(poses / OTHER / "episode_1/pred_all_views.npz", q, fps=0)
    command = ("measure", "poses", "--robot", "robot.toml", "--out", "raw", "--workers", 1)

    done = physgrade(*command)
    assert "2 measured, 0 reused, 0 failed. They hold 8 clips, of which 1 failed." in done.stdout
    assert "episode_1/pred_all_views.npz has `fps` 0" in done.stdout

    physgrade("score", "raw", "--workers", 1)
    row = json.loads((tmp_path / "scores" / OTHER / "pred/scored.jsonl").read_text())
    assert row["video"] == f"{OTHER}/episode_0/pred_all_views.mp4"
    events = {(event["metric"], *event["frames"]) for event in row["violations"] if event["beyond_gt"]}
    assert {("joint_limit", 5, 7), ("rigidity", 15, 17), ("teleport", 30, 30), ("jerk", 30, 32)} <= events

    assert row["culprits"]["joint_limit"] == {"name": "elbow", "by": 0.158, "unit": "rad", "frame": 5}
    assert row["culprits"]["rigidity"]["name"] == "fore to tip"
    summary = json.loads((tmp_path / "scores" / OTHER / "pred/score_summary.json").read_text())
    stretch = Reading(row, summary, None).value_text(AXIS_NAMED["rigidity"])
    assert "(the bone from fore to tip is 30 mm too long at frame 1" in stretch

    written = (raw / CELL / "pred/results.jsonl").stat()
    (raw / OTHER / "pred/traces.npz").unlink()
    done = physgrade(*command)
    assert "1 measured, 1 reused, 0 failed" in done.stdout
    assert (raw / CELL / "pred/results.jsonl").stat().st_mtime_ns == written.st_mtime_ns
    assert (raw / OTHER / "pred/traces.npz").exists()


def test_a_cell_with_no_good_clip_fails_the_flow_and_the_rest_go_on(tmp_path, arm, physgrade, prefect_client):
    for cell, q in (("degrees", np.degrees(sway())), ("radians", sway())):
        (tmp_path / "poses" / cell).mkdir(parents=True)
        np.savez(tmp_path / "poses" / cell / "0_pred.npz", fps=10, q=q)
    done = physgrade("measure", "poses", "--robot", "toy.urdf", "--workers", 1, code=1)
    assert 'joints = ["shoulder","elbow"]' in done.stdout
    assert "degrees failed: in 1 of 1 generated clip, `q` seems to be in degrees" in done.stdout
    assert json.loads((tmp_path / "raw/radians/pred/results.jsonl").read_text())["status"] == "ok"
    runs = prefect_client.read_flow_runs(flow_filter=FlowFilter(name={"any_": ["physgrade-measure"]}))
    states = {(run.state.name, run.state.message) for run in runs}
    assert ("Failed", "Cells: 1 measured, 0 reused, 1 failed") in states


def test_a_joint_that_rests_past_its_limit_is_named_by_measure_score_and_show(tmp_path, physgrade):
    write_robot(tmp_path, planar_parts(limit=2.2))
    for folder in ("run", "logs"):
        (tmp_path / folder).mkdir()
        np.savez(tmp_path / folder / "0.npz", fps=10, q=(sway() + np.array([0, 2])).clip(max=2.245))
    outputs = [
        physgrade("measure", "run", "--gt", "logs", "--robot", "robot.toml", "--out", "raw", "--workers", 1),
        physgrade("score", "raw", "--workers", 1),
        physgrade("show", "run/0.mp4"),
    ]
    texts = [" ".join(done.stdout.split()) for done in outputs]
    for text in texts:
        assert "elbow" in text and "limit_margin_rad" in text and "reader is at fault" not in text
    assert "(elbow is 0.045 rad past its upper limit at frame 0)" in texts[2]


def test_a_slip_is_refused_before_anything_is_written(tmp_path, out):
    write_cell(tmp_path / "poses" / CELL, n_episodes=1)
    for poses, message in (("poses", r"Cannot read .*robot\.toml"), ("posse", "is not a folder")):
        with pytest.raises(SetupError, match=message):
            measure(tmp_path / poses, robot=tmp_path / "robot.toml", out=out)
    assert not out.exists()


def test_without_a_robot_the_message_says_what_is_needed(tmp_path):
    with pytest.raises(SetupError, match=r"needs the robot's URDF.*\n.*--robot FILE\.urdf"):
        measure(tmp_path)


def test_without_the_extra_the_message_says_how_to_install_it(tmp_path, out, monkeypatch):
    monkeypatch.setattr("physgrade.errors.find_spec", lambda module: None)
    with pytest.raises(SetupError, match=r"pip install .*\[measure\]"):
        measure(tmp_path, robot=tmp_path / "robot.toml", out=out)
