"""Conventions of logs whose meaning is certain, or that the robot file states: each gives the plain log's numbers."""

import numpy as np
import pytest
from pytest import approx

from physgrade.errors import InputError
from tests.measure.robots import (
    FINGERS,
    bare_robot,
    joint,
    link,
    make_robot,
    measured,
    npz,
    planar_keypoints,
    planar_parts,
    read_poses,
    stage_clips,
    sway,
)

Q = sway(120)
FRAMES = np.arange(len(Q))
TURN = 2 * np.pi
JERK = "mean_jerk_mps3"


def read(robot, fps=10, **arrays):
    return read_poses(npz(fps=fps, **arrays), robot)


@pytest.mark.parametrize(
    ("limit", "q", "lowest"),
    [
        (2.2, Q, 0),
        (np.pi, Q, 0),
        (2.2, Q - 1, 0),  # never crosses the edge
        (TURN, Q + 2.7, -np.pi),
        (4, 7 * Q, -np.pi),
        (4, 7 * Q, 0),
    ],
)
def test_wrapped_angles_are_the_true_ones(tmp_path, limit, q, lowest):
    robot = make_robot(tmp_path, planar_parts(limit=limit))
    wrapped = (q - lowest) % TURN + lowest
    wrapped[50] = np.nan
    assert np.delete(read(robot, q=wrapped).q, 50, axis=0) == approx(np.delete(q, 50, axis=0))


def test_a_wrapped_log_still_shows_a_joint_past_its_limit(tmp_path):
    robot = make_robot(tmp_path, planar_parts(limit=0.4))
    assert measured(robot, q=Q % TURN).values == approx(measured(robot, q=Q).values)
    assert measured(robot, q=Q).values["limit_violation_frac"] > 0.3


@pytest.mark.parametrize("elbow", [np.linspace(1, 5.5, len(Q)), Q[:, 1] + 5])
def test_a_joint_that_runs_far_past_its_limit_is_not_taken_as_wrapped(tmp_path, elbow):
    q = np.c_[Q[:, 0], elbow]
    assert read(make_robot(tmp_path, planar_parts(limit=2.2)), q=q).q == approx(q)


def test_scale_offset_and_degrees_give_radians_and_metres(tmp_path):
    more = 'angle_unit = "degrees"\nscale = { grip = 0.0008, elbow = -1 }\noffset = { grip = -0.04 }'
    robot = make_robot(tmp_path, planar_parts() + FINGERS, more, joints=["shoulder", "elbow", "grip"])
    logged = np.c_[np.degrees(Q[:, 0]) % 360, -Q[:, 1], np.linspace(0, 100, len(Q))]
    assert read(robot, q=logged).q == approx(np.c_[Q, np.linspace(-0.04, 0.04, len(Q))])


@pytest.mark.parametrize(
    ("keys", "names"),
    [
        ({"columns": [2, 0]}, None),
        ({"columns": ["b", 0]}, ["a", "spare", "b"]),
        ({}, ["elbow.pos", "shoulder.vel", "shoulder.pos"]),
        ({}, [b"kElbow", b"kHand", b"kShoulder"]),
    ],
)
def test_columns_are_found_by_index_or_name_and_the_others_may_hold_anything(tmp_path, keys, names):
    arrays = {"q": np.c_[Q[:, 1], np.full(len(Q), np.nan), Q[:, 0]]} | ({"joint_names": names} if names else {})
    assert read(make_robot(tmp_path, **keys), **arrays).q == approx(Q)


@pytest.mark.parametrize(
    ("keys", "names", "message"),
    [
        ({"columns": [0, 2]}, None, "no single column 2 .its 2 are counted from 0"),
        ({"columns": ["a", "b"]}, None, "no single column 'a' .it has no `joint_names`"),
        ({"columns": ["a", 0]}, ["a", "b"], "gives to two joints"),
        ({}, ["elbow", "other"], "no column named after shoulder. Its 2 columns are elbow, other"),
    ],
)
def test_columns_that_cannot_be_told_name_the_key(tmp_path, keys, names, message):
    with pytest.raises(InputError, match=f"{message}.*`columns`|`columns`.*{message}"):
        read(make_robot(tmp_path, **keys), q=Q, **({"joint_names": names} if names else {}))


def two_arms():
    parts = [link("base")]
    for side in ("left", "right"):
        parts += [link(f"{side}_{name}") for name in ("upper", "fore")]
        parts.append(joint(f"{side}_shoulder_joint", "base", f"{side}_upper"))
        parts.append(joint(f"{side}_elbow_joint", f"{side}_upper", f"{side}_fore", at="0.4 0 0"))
    return parts


def test_with_a_bare_urdf_a_whole_limb_may_be_unlogged_but_not_a_part_of_one(tmp_path):
    robot, q = bare_robot(tmp_path, two_arms()), np.c_[Q, Q[:, 0]]
    staged = stage_clips(robot, [{"q": q, "joint_names": ["right_shoulder", "right_elbow", "hand"]}])
    assert "held at rest: left_shoulder_joint, left_elbow_joint" in staged.receipt.warnings[0]
    assert staged.values("mean_qdot_radps") == approx([10 * np.abs(np.diff(Q, axis=0)).mean()])
    with pytest.raises(InputError, match="no column named after left_elbow_joint, right_elbow_joint"):
        read(robot, q=q, joint_names=["right_shoulder", "left_shoulder", "forearm"])


def test_a_branched_urdf_that_lists_children_first_does_not_tell_the_order(tmp_path):
    with pytest.raises(InputError, match="List them under `joints`"):
        read(bare_robot(tmp_path, two_arms()[::-1]), q=np.c_[Q, Q])


def test_real_footage_may_have_a_format_of_its_own(tmp_path):
    robot = make_robot(tmp_path, more='[gt]\ncolumns = [1, 0]\nangle_unit = "degrees"')
    staged = stage_clips(robot, [Q], [np.degrees(Q[:, ::-1])])
    assert staged.values() == approx(staged.values(role="gt"))
    assert staged.records["pred"][0]["run"] == staged.records["gt"][0]["run"]


@pytest.mark.parametrize("every", [3, 5, 10, 120])
@pytest.mark.parametrize(("unit", "start"), [(1, 0), (1, 1.7e9), (1e3, 5), (1e9, 1.7e18), (10, 0)])
def test_a_gap_in_the_timestamps_is_missing_frames(arm, unit, start, every):
    kept = FRAMES % every != every // 2
    poses = read(arm, q=Q[kept], keypoints=planar_keypoints(Q)[kept], timestamp=start + FRAMES[kept] / 10 * unit)
    assert poses.fps == 10
    assert np.array_equal(poses.q, np.where(kept[:, None], Q, np.nan), equal_nan=True)
    assert np.isnan(poses.keypoints[~kept]).all()


@pytest.mark.parametrize("dropped", [0, 0.2])
@pytest.mark.parametrize("is_sampled_unevenly", [False, True])
def test_jitter_in_the_timestamps_adds_no_jerk(arm, is_sampled_unevenly, dropped):
    rng = np.random.default_rng(0)
    ticks, kept = FRAMES + rng.uniform(-0.3, 0.3, len(Q)), rng.random(len(Q)) >= dropped
    q = 0.5 * np.sin(ticks[:, None] / 10 + [0, 1]) if is_sampled_unevenly else Q
    jerk = measured(arm, q=q[kept], timestamp=ticks[kept] / 10).values[JERK]
    assert jerk == approx(measured(arm, q=Q).values[JERK], rel=0.2)


def test_a_jump_is_still_seen_among_jittery_timestamps(arm):
    times = (FRAMES + np.random.default_rng(0).uniform(-0.2, 0.2, len(Q))) / 10
    trace = measured(arm, q=Q + (FRAMES >= 60)[:, None], timestamp=times).traces["no_teleport_frac"]
    assert trace[59] == 1


@pytest.mark.parametrize(("stated", "true", "used"), [(30, 29.6, 30), (30, 15, 15), (10, 12.5, 12.5), (None, 20, 20)])
def test_timestamps_set_the_rate_unless_they_only_drift(arm, stated, true, used):
    poses = read_poses(npz(q=Q, timestamp=FRAMES / true, **({"fps": stated} if stated else {})), arm)
    assert poses.fps == used
    assert poses.q == approx(Q)


def test_a_row_that_repeats_a_timestamp_is_left_out(arm):
    assert read(arm, q=Q.repeat(2, axis=0), timestamp=FRAMES.repeat(2) / 10).q == approx(Q)


def test_rounding_does_not_put_a_joint_past_its_limit(tmp_path):
    robot = make_robot(tmp_path, planar_parts(limit=0.4996))
    assert measured(robot, q=(2 * Q).clip(-0.4996, 0.4996).round(3)).values["limit_violation_frac"] == 0


def test_the_culprits_are_the_joint_and_the_bone_with_their_amounts(tmp_path):
    q, points = Q.copy(), planar_keypoints(Q)
    q[5:9, 1], q[7, 1], q[20, 0] = -2.1, -2.25, 3
    points[30, 2] += (points[30, 2] - points[30, 1]) * 0.1
    points[40], q[40] = np.nan, np.nan
    assert measured(make_robot(tmp_path, planar_parts(limit=2)), q=q, keypoints=points).culprits == {
        "joint_limit": {"name": "elbow", "by": -0.25, "unit": "rad", "frame": 7},
        "rigidity": {"name": "fore to tip", "by": 30, "unit": "mm", "frame": 30},
    }
