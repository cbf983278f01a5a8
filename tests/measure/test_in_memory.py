"""`physgrade.Robot`, and grading its clips."""

import pickle

import numpy as np
import pytest
from pytest import approx

import physgrade
from tests.measure.robots import planar_parts, stage_clips, sway, write_robot

CLIPS = [sway(60, phase) for phase in range(3)]


@pytest.fixture
def robot(tmp_path):
    return physgrade.Robot(str(write_robot(tmp_path, planar_parts(limit=2.2))))


def test_a_clip_has_the_record_that_its_file_would_get(tmp_path, arm):
    kept = np.arange(60) % 10 != 5
    arrays = {"q": CLIPS[0][kept, ::-1] % (2 * np.pi), "timestamp": np.flatnonzero(kept) / 10}
    arrays["joint_names"] = ["elbow", "shoulder"]
    clip = physgrade.Robot(tmp_path / "robot.toml").measure(fps=10, **arrays)
    [record] = stage_clips(arm, [arrays]).records["pred"]
    assert np.nanmean(clip.pop("traces")["mean_jerk_mps3"]) == approx(record["metrics"]["mean_jerk_mps3"])
    assert clip == {key: record[key] for key in record.keys() - {"video", "schema_version"}}
    assert record["metrics"]["mean_jerk_mps3"] == approx(stage_clips(arm, CLIPS).values()[0], rel=0.1)


def test_a_broken_clip_is_graded_with_its_culprit(robot):
    clips = [robot.measure(q=q.tolist(), fps=10) for q in (CLIPS[0], CLIPS[0] + [0, 3])]
    good, broken = physgrade.grade(pickle.loads(pickle.dumps(clips)), real=[robot.measure(q=q, fps=10) for q in CLIPS])
    assert (good["physics_severity"], broken["physics_severity"]) == (1, 5)
    assert "culprits" not in good
    assert broken["culprits"] == {"joint_limit": {"name": "elbow", "by": 1.3, "unit": "rad", "frame": 6}}


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"q": np.degrees(CLIPS[0]), "fps": 10}, "In this clip, `q` seems to be in degrees"),
        ({"q": CLIPS[0]}, "The clip has no `fps`"),
        ({"q": [[0, 0], [0]], "fps": 10}, "rows of different lengths"),
    ],
)
def test_a_slip_is_refused(robot, arrays, message):
    with pytest.raises(physgrade.PhysgradeError, match=message):
        robot.measure(**arrays)


def test_grading_weighs_conventions_over_all_the_clips(robot):
    real = [robot.measure(q=q.repeat(2, axis=0), fps=10) for q in CLIPS]
    with pytest.raises(physgrade.PhysgradeError, match=r"In 3 of 3 real clips, frames are repeated.*\(real\[0\]\)"):
        physgrade.grade([robot.measure(q=CLIPS[0], fps=10)], real=real)


def test_a_real_clip_that_measure_would_fail_does_not_count_in_memory(robot):
    clips = [robot.measure(q=q, fps=10) for q in CLIPS]
    odd = robot.measure(q=CLIPS[0].repeat(2, axis=0), fps=10)
    assert physgrade.grade(clips, real=[*clips * 4, odd]) == physgrade.grade(clips, real=clips * 4)


def test_a_generated_clip_that_fails_alone_says_why(robot):
    clips = [robot.measure(q=q, fps=10) for q in CLIPS]
    *_, odd = physgrade.grade([*clips, robot.measure(q=np.degrees(CLIPS[0]) % 360, fps=10)], real=clips)
    assert odd["physics_severity"] is None
    assert odd["unscored"].startswith("logged unlike the others")


@pytest.mark.parametrize("change", [{"name": "/home/lab/arm"}, {"name": "https://lab/x"}, {"by": "1"}, {"unit": None}])
def test_a_malformed_culprit_is_left_out_and_the_clip_is_still_graded(robot, change):
    clip = robot.measure(q=CLIPS[0] + [0, 3], fps=10)
    clip["culprits"]["joint_limit"] |= change
    [row] = physgrade.grade([clip])
    assert (row["physics_severity"], row.get("culprits")) == (5, None)
