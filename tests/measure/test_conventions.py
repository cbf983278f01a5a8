"""Conventions that a cell's clips only suggest: the cell is refused, and one broken clip is still measured."""

import re
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from physgrade.errors import InputError
from physgrade.kinematics.notes import notes_on_sides
from physgrade.kinematics.pose_cells import find_pose_cells
from physgrade.kinematics.robot import load_robot
from physgrade.reading import summary_caveats
from physgrade.scoring.cell import Scores
from physgrade.scoring.formats.in_memory import table_of_records
from physgrade.scoring.summary import summarise
from physgrade.store.settings import load_thresholds
from tests.measure.robots import (
    FINGERS,
    bare_robot,
    chain_parts,
    make_robot,
    measured,
    planar_keypoints,
    planar_parts,
    save_clip,
    stage,
    stage_clips,
    sway,
)

CLIPS = [sway(60, phase) for phase in range(3)]
TICK_RAD = 2 * np.pi / 4096
REAL_DATA = Path(__file__).parents[3] / "shared/data"


def stale(q, every):
    frames = np.arange(len(q))
    return q[frames - (frames % every == every - 1)]


def with_points(change):
    return lambda q: {"keypoints": change(planar_keypoints(q))}


@pytest.mark.parametrize("side", ["real", "generated"])
@pytest.mark.parametrize(
    ("convention", "message"),
    [
        (np.degrees, 'in degrees: .* runs from -28.* set angle_unit = "degrees"'),
        (lambda q: q + np.array([0, 3]), "does not fit the URDF: elbow runs from 2.5.* `offset`"),
        (lambda q: stale(q, 2), "frames are repeated.* (29|30) of 60 frames.* Save each frame once"),
        (lambda q: stale(q, 10), 'frames are repeated.* repeated_frames = "missing"'),
        (lambda q: q.round(2), "rounded so coarsely.* shoulder moves in steps of 0.01.* accept_rounding"),
        (lambda q: np.radians(np.degrees(q).round()), "rounded so coarsely.* steps of 0.017"),
        (lambda q: (q + 1.5).astype(np.float16).astype(float), "float16"),
        (with_points(lambda points: points.round(2)), "`keypoints` is rounded so coarsely"),
        (with_points(lambda points: points * 1000), "in millimetres"),
        (with_points(lambda points: points[:, [1, 0, 2]]), "another order.* `keypoints`"),
    ],
)
def test_a_convention_of_either_side_refuses_the_cell(tmp_path, convention, message, side):
    robot, logged = make_robot(tmp_path, planar_parts(limit=2.2)), list(map(convention, CLIPS))
    staged = stage_clips(robot, *((CLIPS, logged) if side == "real" else (logged, CLIPS)))
    assert re.search(f"in 3 of 3 {side} clips, .*{message}", staged.receipt.error)
    assert {record["error"] for record in staged.records["pred"]} == {staged.receipt.error}
    # Other cells may borrow the real footage, so it is kept unless it is at fault.
    assert {record["status"] for record in staged.records["gt"]} == {"failed" if side == "real" else "ok"}


@pytest.mark.parametrize("n_good", [0, 1, 3])
@pytest.mark.parametrize(
    ("fault", "metric"),
    [
        (lambda q: np.random.default_rng(0).uniform(-20, 20, q.shape), "limit_violation_frac"),
        (lambda q: np.c_[q[:, 0], np.linspace(0, 40, len(q))], "limit_violation_frac"),
        (lambda q: q + np.array([0, 3]), "limit_violation_frac"),
        (lambda q: 3 * q[::5].repeat(5, axis=0), "no_teleport_frac"),
        (with_points(lambda points: points * np.linspace(1, 30, len(points))[:, None, None]), "no_teleport_frac"),
    ],
)
def test_one_broken_generated_clip_is_measured_as_broken(tmp_path, fault, metric, n_good):
    robot = make_robot(tmp_path, planar_parts(limit=2.2))
    broken, *others = stage_clips(robot, [fault(CLIPS[0]), *CLIPS[:n_good]], CLIPS).values(metric)
    assert broken > {"limit_violation_frac": 0.3, "no_teleport_frac": 0.1}[metric]
    assert others == [0] * n_good


def test_one_odd_clip_among_good_ones_is_named(arm):
    [note] = stage_clips(arm, [*CLIPS, np.degrees(CLIPS[0])]).receipt.warnings
    assert re.search(r"in 1 of 4 generated clips, `q` seems to be in degrees.*\(03_pred.npz\)", note)


def test_one_clip_in_degrees_fails_alone_if_it_then_starts_from_a_real_pose(arm):
    staged = stage_clips(arm, [*CLIPS, np.degrees(CLIPS[0])], CLIPS)
    assert [record["status"] for record in staged.records["pred"]] == ["ok", "ok", "ok", "failed"]
    assert re.match(r"03_pred.npz is logged unlike the others: .* in degrees", staged.receipt.failures["pred"][0])
    assert stage_clips(arm, [*CLIPS, 30 * CLIPS[0]], CLIPS).values("limit_violation_frac")[-1] > 0.3


@pytest.mark.parametrize("convention", [np.degrees, lambda q: stale(q, 2)])
def test_one_odd_real_clip_fails_alone_and_sets_no_percentile(arm, convention):
    staged = stage_clips(arm, CLIPS, [*CLIPS, CLIPS[0], convention(CLIPS[0])])
    assert staged.values(role="gt") == [*staged.values(), staged.values()[0], None]


@pytest.mark.parametrize("kind", ["revolute", "continuous"])
def test_degrees_are_plain_in_a_cells_only_clip(tmp_path, kind):
    robot = make_robot(tmp_path, planar_parts(kind=kind))
    assert "in degrees" in stage_clips(robot, [np.degrees(CLIPS[0])], CLIPS).receipt.error


def test_a_continuous_joint_may_make_many_turns(tmp_path):
    spinning = [q + np.arange(len(q))[:, None] * [0.3, 0] for q in CLIPS]
    assert stage_clips(make_robot(tmp_path, planar_parts(kind="continuous")), spinning, spinning).receipt.error is None


def test_radians_are_not_read_as_degrees_and_scored_as_clean(tmp_path):
    staged = stage_clips(make_robot(tmp_path, angle_unit="degrees"), CLIPS, list(map(np.degrees, CLIPS)))
    assert "generated clips, `q` seems to be in radians" in staged.receipt.error


@pytest.mark.parametrize("full", [1, 100])
def test_a_normalised_gripper_is_refused_with_the_keys_that_settle_it(tmp_path, full):
    def robot(more=""):
        return make_robot(tmp_path, planar_parts() + FINGERS, more, joints=["shoulder", "elbow", "grip"])

    closing = np.linspace(-1, 1, 60).clip(0)
    clips = [np.c_[q, full * closing * (number < 2)] for number, q in enumerate(CLIPS * 3)]  # Most never close it.
    for chosen in (clips, clips[:1]):
        error = stage_clips(robot(), chosen).receipt.error
        assert f"grip runs from 0 to {full}, and its limits are -0.04 to 0.04 m" in error
    keys = "\n".join(re.findall(r"(?:scale|offset) = \{.*?\}", error))
    assert stage_clips(robot(keys), clips, clips).values("limit_violation_frac") == [0] * 9


def test_a_stated_scale_has_a_whole_model_scored_as_it_stands(tmp_path):
    robot = make_robot(tmp_path, planar_parts(limit=2.2), "scale = { elbow = 1 }")
    assert stage_clips(robot, [q + np.array([0, 3]) for q in CLIPS]).values("limit_violation_frac") == [1, 1, 1]


def test_sides_in_different_orders_are_refused_even_within_the_limits(tmp_path):
    robot = bare_robot(tmp_path, chain_parts(4))
    real = [np.c_[q, q] / 4 + [-2, -1, 1, 2] for q in CLIPS]
    other_episodes = [q[:, ::-1] - np.linspace(0.5, -2, len(q)).clip(0)[:, None] for q in real]
    assert re.search("different orders: j. is typically", stage_clips(robot, other_episodes, real).receipt.error)
    assert stage_clips(robot, [q + np.array([1, 0, 0, -4]) for q in real], real).receipt.error is None


@pytest.mark.parametrize("n_clips", [1, 6])
def test_columns_with_like_ranges_are_told_apart_by_the_first_poses(tmp_path, n_clips):
    starts = np.random.default_rng(0).uniform(-0.5, 0.5, (12, 1, 4))
    clips = list(starts + np.c_[CLIPS[0], CLIPS[1]])
    real, other_episodes = clips[:n_clips], clips[6:]
    robot, shuffled = bare_robot(tmp_path, chain_parts(4)), [q[:, [1, 2, 0, 3]] for q in real]
    assert "real clip's pose only with columns = [2, 0, 1, 3]" in stage_clips(robot, shuffled, real).receipt.error
    assert stage_clips(robot, other_episodes, real).receipt.error is None
    named = ([{"q": q, "joint_names": robot.settings.joints} for q in side] for side in (shuffled, real))
    assert stage_clips(robot, *named).receipt.error is None


def test_sides_that_are_whole_turns_apart_are_in_the_same_order(tmp_path):
    real = [np.c_[q, q] / 4 + [-3.6, 3.6, 2.7, -2.7] for q in CLIPS[:1]]
    wrapped = [(q + np.pi) % (2 * np.pi) - np.pi for q in real]
    assert stage_clips(bare_robot(tmp_path, chain_parts(4, kind="continuous")), wrapped, real).receipt.error is None


def test_repeats_can_be_declared_as_missing_or_as_the_models_own(tmp_path, arm):
    true, repeating = stage_clips(arm, CLIPS).values(), [stale(q, 10) for q in CLIPS]
    missing = stage_clips(make_robot(tmp_path, repeated_frames="missing"), repeating, repeating)
    assert missing.values() == missing.values(role="gt") == approx(true, rel=0.1)
    robot = make_robot(tmp_path, repeated_frames="motion")
    assert min(stage_clips(robot, repeating, CLIPS).values()) > 10 * max(true)
    assert "real clips, frames are repeated" in stage_clips(robot, CLIPS, repeating).receipt.error


def test_pauses_and_a_slow_encoder_are_no_repeats(tmp_path):
    pausing = [np.concatenate([q[:1].repeat(9, 0), q[:30], q[29:30].repeat(20, 0), q[30:]]) for q in CLIPS]
    ticking = [(q / 100).round(3) for q in CLIPS]
    for clips in (pausing, ticking):
        assert stage_clips(make_robot(tmp_path, accept_rounding=True), clips, clips).receipt.error is None


def test_rounding_below_the_noise_is_no_matter(arm):
    noisy = [np.random.default_rng(0).normal(q, 0.01) for q in CLIPS]
    staged = stage_clips(arm, [q.round(3) for q in CLIPS], [q.astype(np.float16) for q in noisy])
    assert (staged.receipt.error, staged.receipt.warnings) == (None, [])


def in_ticks(q):
    return np.round(q / TICK_RAD) * TICK_RAD


@pytest.mark.parametrize(
    ("logged", "keys"),
    [
        (lambda q: q.astype(np.float32), ""),
        (np.degrees, 'angle_unit = "degrees"'),
        (lambda q: np.round(q / TICK_RAD).astype(int), "scale = { shoulder = 0.001534, elbow = 0.001534 }"),
        (lambda q: q / 0.0171, "scale = { shoulder = 0.019, elbow = 0.019 }"),
    ],
)
def test_servo_ticks_on_both_sides_are_measured(tmp_path, logged, keys):
    shaking = np.random.default_rng(0).normal(CLIPS[0], 0.01)
    *real, broken = (logged(in_ticks(q)) for q in (*CLIPS, shaking))
    staged = stage_clips(make_robot(tmp_path, more=keys), [*real, broken], real, fps=30)
    *true_jerks, broken_jerk = staged.values()
    assert broken_jerk > 3 * max(true_jerks)
    assert ["ticks of the robot's encoders" in note for note in staged.receipt.warnings] == [True]


def test_servo_ticks_that_were_rounded_again_are_no_repeats(arm):
    slow = [in_ticks(q / 40).round(4) for q in CLIPS]
    assert stage_clips(arm, slow, slow).receipt.error is None
    held = [stale(in_ticks(q).round(4), 2) for q in CLIPS]
    assert "frames are repeated" in stage_clips(arm, slow, held).receipt.error


def test_servo_ticks_on_one_side_and_float16_on_both_are_refused(arm):
    ticking, short = list(map(in_ticks, CLIPS)), [(q + 1.5).astype(np.float16) for q in CLIPS]
    assert re.search(r"generated clips.*not rounded alike", stage_clips(arm, ticking, CLIPS).receipt.error)
    assert re.search(r"real clips.*not rounded alike", stage_clips(arm, CLIPS, ticking).receipt.error)
    assert "float16" in stage_clips(arm, short, short).receipt.error


def test_rounding_that_lifts_generated_clips_by_less_than_half_is_refused_too(arm):
    real = [np.random.default_rng(seed).normal(q + 1.5, 0.0004) for seed, q in enumerate(CLIPS)]
    rounded = [q.round(3) for q in real]
    before, after = (measured(arm, q=side[0]).values["mean_jerk_mps3"] for side in (real, rounded))
    assert 1.1 < after / before < 1.5
    assert "generated clips, `q` is rounded" in stage_clips(arm, rounded, real).receipt.error


def test_real_footage_that_rests_past_a_limit_names_the_joint_and_the_margin(tmp_path):
    resting = [np.c_[q[:, 0], (q[:, 1] + 2).clip(max=2.245)] for q in CLIPS]
    [note] = stage_clips(make_robot(tmp_path, planar_parts(limit=2.2)), resting, resting).receipt.warnings
    assert re.match(r"elbow rests up to 0.045 rad past its limit in 3 of 3 .* limit_margin_rad = 0.05 ", note)
    staged = stage_clips(make_robot(tmp_path, planar_parts(limit=2.2), limit_margin_rad=0.05), resting, resting)
    assert (staged.values("limit_violation_frac"), staged.receipt.warnings) == ([0, 0, 0], [])


def test_two_estimators_are_suggested_only_if_every_generated_clip_is_far_rougher(arm):
    noisy = [np.random.default_rng(0).normal(q, 0.01) for q in CLIPS]
    receipts = {
        "dense/a": stage_clips(arm, [*noisy, CLIPS[0]], CLIPS).receipt,
        "svg1/a": stage_clips(arm, noisy).receipt,
        "svg1/b": stage_clips(arm, noisy).receipt,
        "logs": stage_clips(arm, [], CLIPS).receipt,
    }
    notes = {cell: " ".join(notes_on_sides(cell, receipts)) for cell in receipts}
    assert "likely cause is two estimators" in notes["svg1/a"]
    assert notes["dense/a"] == notes["svg1/b"] == ""
    assert "only real footage" in notes["logs"]


def test_score_suggests_two_estimators_too(arm):
    noisy = [np.random.default_rng(0).normal(q, 0.01) for q in CLIPS]
    for generated, is_suggested in ((noisy, True), ([*noisy, CLIPS[0]], False)):
        records = stage_clips(arm, generated, CLIPS).records
        tables = (table_of_records(records[role], "run", role) for role in ("pred", "gt"))
        summary = summarise(Scores.of(*tables, load_thresholds(None).for_cell("run")), b"")
        assert any("two estimators" in text for text in summary_caveats(summary)) == is_suggested


def test_a_file_of_neither_side_fails_its_cell(tmp_path, arm):
    save_clip(tmp_path / "run/pred_gt_actions.npz", CLIPS[0])
    with pytest.raises(InputError, match=r"pred_gt_actions\.npz is ambiguous"):
        stage(find_pose_cells(tmp_path)["run"], arm)


@pytest.mark.skipif(not (REAL_DATA / "droid").is_dir(), reason="needs the DROID episodes")
def test_real_motion_is_read_as_it_is_or_refused():
    robot = load_robot(REAL_DATA / "urdf/panda/panda.urdf")
    real = [np.load(path)["q"] for path in sorted((REAL_DATA / "droid").glob("*.npz"))]
    plain = stage_clips(robot, real, real, fps=15)
    assert plain.receipt.warnings == []
    for lowest in (0, -np.pi):
        wrapped = [(q - lowest) % (2 * np.pi) + lowest for q in real]
        assert stage_clips(robot, wrapped, fps=15).values() == approx(plain.values())
    for convention in (np.degrees, np.fliplr, lambda q: stale(q, 20), lambda q: q.round(2)):
        assert stage_clips(robot, list(map(convention, real[:4])), fps=15).receipt.refusal
