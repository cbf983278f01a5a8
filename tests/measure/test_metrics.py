"""The metrics against values worked out by other means."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from physgrade.kinematics.metrics import METRICS
from physgrade.kinematics.smoothness import spectral_arc_length
from physgrade.scoring.axes import AXES
from tests.measure.robots import FINGERS, joint, link, make_robot, measured, planar_keypoints, planar_parts, sway

SWEEP = np.stack([0.1 * np.arange(20), np.zeros(20)], axis=1)  # the shoulder at 1 rad/s, at 10 fps


def along_x(*lengths):
    """Keypoints of collinear bones."""
    x = np.cumsum(np.stack(np.broadcast_arrays(0, *lengths), axis=1), axis=1)
    return x[:, :, None] * [1, 0, 0]


def pendulum(folder, **link_options):
    parts = [link("base"), link("bob", mass=2, at="0.3 0 0", **link_options), joint("j", "base", "bob", axis="0 1 0")]
    return make_robot(folder, parts, joints=["j"], keypoints=["bob"], end_effectors=[])


@pytest.mark.parametrize(
    ("key", "expected"),
    {
        "mean_speed_mps": 0.366514,
        "mean_accel_mps2": 0.366361,
        "max_accel_mps2": 0.699417,
        "mean_jerk_mps3": 0.366209,
        "momentum_dp_mean": 1.099084,
        "limit_headroom_rad": 2.191593,
        "mean_qdot_radps": 0.5,
        "log_dimensionless_jerk": -2.454523,
        "mean_angvel_radps": 2 / 3,
        "max_angvel_radps": 1,
        "mean_angacc_radps2": 0,
        "kinetic_energy_tstd": 0,
    }.items(),
)
def test_a_planar_arm_that_sweeps_evenly(arm, key, expected):
    assert measured(arm, q=SWEEP).values[key] == approx(expected, abs=1e-6)


def test_an_arm_that_speeds_up_evenly(tmp_path):
    robot = make_robot(tmp_path, planar_parts(rated=1))
    values = measured(robot, q=(np.arange(11)[:, None] / 10) ** 2 * [1, 0]).values  # 2 rad/s^2, up to 1.9 rad/s
    assert values["mean_qddot_radps2"] == approx(1)
    assert values["effort_proxy"] == approx(2)
    assert values["mean_angacc_radps2"] == approx(4 / 3)
    assert values["vel_violation_frac"] == approx(5 / 20)


def test_energies_and_thresholds_of_a_rising_arm(arm):
    heights = np.array([0, 0.25, 0.75, 2])  # at 4 fps: speeds 1, 2 and 5, accelerations 4 and 12
    result = measured(arm, fps=4, keypoints=along_x(np.full(4, 0.4), 0.3) + heights[:, None, None] * [0, 0, 1])
    kinetic = 3 * np.array([1, 4, 25]) / 2
    assert result.values["kinetic_energy_tstd"] == approx(kinetic.std(ddof=1))
    assert result.values["total_energy_tstd"] == approx((kinetic + 3 * 9.81 * heights[:3]).std(ddof=1))
    assert result.traces["no_teleport_frac"].tolist() == [0, 0, 1]  # exactly 2 m/s is not above 2
    assert result.traces["accel_violation_frac"].tolist() == [0, 1]


def test_a_bone_that_breathes(tmp_path):
    keypoints = along_x(1 + 0.01 * np.sin(np.linspace(0, 8 * 3.14159, 40)), 1)
    values = measured(make_robot(tmp_path, planar_parts(1, 1)), keypoints=keypoints).values
    assert values["rigidity_worst_bone_mm"] == approx(6.20, abs=0.005)
    assert values["rigidity_wobble_mm"] == approx(3.49, abs=0.005)


def test_bones_that_are_always_too_long_have_a_residual_only(tmp_path):
    values = measured(make_robot(tmp_path, planar_parts(1, 1)), keypoints=along_x(np.full(9, 1.03), 1.03)).values
    assert (values["rigidity_worst_bone_mm"], values["rigidity_residual_mm"]) == approx((0, 30))


def test_bending_the_elbow_is_not_stretching(tmp_path, arm):
    keypoints = planar_keypoints(3 * sway())
    assert measured(arm, keypoints=keypoints).values["rigidity_worst_bone_mm"] == approx(0, abs=1e-9)
    across_the_elbow = make_robot(tmp_path, keypoints=["base", "tip"], joints=["shoulder"])
    assert "unobservable" in measured(across_the_elbow, keypoints=keypoints[:, ::2]).reasons["rigidity_worst_bone_mm"]


def test_a_bone_past_the_end_effector_counts_only_in_the_all_metrics(tmp_path):
    parts = [*planar_parts(), link("claw"), joint("mount", "tip", "claw", "fixed", at="0.1 0 0")]
    robot = make_robot(tmp_path, parts, keypoints=["base", "fore", "tip", "claw"])
    values = measured(robot, keypoints=along_x(0.4, 0.3, np.array([0.1, 0.1, 0.13]))).values
    assert (values["rigidity_worst_bone_mm"], values["rigidity_worst_bone_all_mm"]) == approx((0, 10))


def test_an_overshoot_has_a_share_an_excess_and_frames(tmp_path):
    q = np.zeros((6, 2))
    q[2:4, 0] = 1.5
    result = measured(make_robot(tmp_path, planar_parts(limit=1)), q=q)
    assert (result.values["limit_violation_frac"], result.values["limit_excess_rad"]) == approx((1 / 3, 1 / 6))
    assert result.traces["limit_violation_frac"].tolist() == [0, 0, 1, 1, 0, 0]
    assert result.values["max_angvel_radps"] == approx(10)  # of the clipped angle
    with_margin = measured(make_robot(tmp_path, planar_parts(limit=1), limit_margin_rad=0.2), q=q)
    assert with_margin.values["limit_excess_rad"] == approx(0.1)


def test_a_joint_on_its_limit_in_float32_is_not_past_it(arm):
    assert float(np.float32(np.pi)) > np.pi
    assert measured(arm, q=np.full((5, 2), np.pi, np.float32)).values["limit_violation_frac"] == 0


def test_a_sliding_joint_can_pass_its_limit_but_adds_no_metres_to_radians(tmp_path):
    robot = make_robot(tmp_path, planar_parts() + FINGERS, joints=["shoulder", "elbow", "grip"])
    values = measured(robot, q=[[0, 0, 0], [0, 0, 0.05]]).values
    assert values["limit_violation_frac"] == 0.5
    assert (values["limit_excess_rad"], values["mean_qdot_radps"], values["limit_headroom_rad"]) == (0, 0, np.pi)


def test_a_continuous_joint_that_wraps_does_not_jump(tmp_path):
    robot = make_robot(tmp_path, planar_parts(kind="continuous"))
    wrapped = measured(robot, q=(SWEEP + 2 + np.pi) % (2 * np.pi) - np.pi)
    assert wrapped.values == approx(measured(robot, q=SWEEP + 2).values, abs=1e-6)
    assert wrapped.values["mean_qdot_radps"] == approx(0.5)
    assert wrapped.reasons["limit_violation_frac"].startswith("missing_input:")


def test_limits_of_zero_are_unknown(tmp_path):
    result = measured(make_robot(tmp_path, planar_parts(limit=0, rated=0)), q=SWEEP)
    assert {"limit_violation_frac", "vel_violation_frac", "effort_proxy", "torque_frac_rated"} <= set(result.reasons)
    assert result.values["mean_speed_mps"] == approx(0.366514, abs=1e-6)


@pytest.mark.parametrize("step", [-3, 2, 3.1])
def test_a_large_turn_in_one_frame_has_its_whole_angle(arm, step):
    assert measured(arm, q=[[0, 0], [step, 0]]).values["max_angvel_radps"] == approx(10 * abs(step))


def test_a_still_mass_needs_the_torque_of_its_weight(tmp_path):
    robot, still = pendulum(tmp_path), np.zeros((5, 1))
    assert robot.body.torques(still, still, still) == approx(-5.886)
    assert measured(robot, q=still).values["torque_frac_rated"] == approx(58.86)


def test_torque_follows_the_pendulum_equation_at_the_right_frames(tmp_path):
    t = np.arange(60) / 100
    steady = measured(pendulum(tmp_path), fps=100, q=2 * t[:, None])
    assert steady.traces["torque_frac_rated"] == approx(58.86 * np.cos(2 * t[1:-1]))  # at the ends too
    assert steady.values["torque_frac_rated"] == approx(np.percentile(58.86 * np.cos(2 * t[1:-1]), 98))
    speeding = measured(pendulum(tmp_path), fps=100, q=t[:, None] ** 2).traces["torque_frac_rated"]
    assert speeding[4:-4] == approx(10 * (5.886 * np.cos(t[5:-5] ** 2) - 2 * 0.3**2 * 2), rel=1e-3)


def test_an_inertia_in_another_unit_gives_no_torque(tmp_path):
    robot = pendulum(tmp_path, inertia=450)
    assert "another unit" in measured(robot, q=np.zeros((5, 1))).reasons["torque_frac_rated"]


def test_sparc_of_a_bell_shaped_speed():
    assert spectral_arc_length(np.exp(-5 * np.arange(-1, 1, 0.01) ** 2), 100) == approx(-1.41403, abs=1e-5)


def test_sparc_stops_at_the_nyquist_frequency(arm):
    assert measured(arm, fps=5, q=sway()).values["sparc"] == approx(measured(arm, fps=20, q=sway()).values["sparc"])


def test_log_dimensionless_jerk_of_a_minimum_jerk_line(arm):
    t = np.linspace(0, 1, 49)[:, None, None]
    keypoints = along_x(np.full(49, 0.4), 0.3) + (10 * t**3 - 15 * t**4 + 6 * t**5) * [0, 1, 0]
    assert measured(arm, keypoints=keypoints).values["log_dimensionless_jerk"] == approx(-6.37372, abs=1e-5)


def test_white_noise_has_its_known_jerk(arm):
    keypoints = np.random.default_rng(0).normal(along_x(np.full(20_000, 0.4), 0.3), 0.001)
    assert measured(arm, fps=15, keypoints=keypoints).values["mean_jerk_mps3"] == approx(7.14e-3 * 15**3, rel=0.01)


def test_spheres_collide_only_across_groups(tmp_path):
    spheres = [("base", "body", 0), ("tip", "arm", 0), ("fore", "arm", 0.25)]
    more = "".join(
        f'[[spheres]]\nlink = "{name}"\ngroup = "{group}"\nradius_m = 0.1\ncentre_m = [{x}, 0, 0]\n'
        for name, group, x in spheres
    )
    values = measured(make_robot(tmp_path, more=more), q=[[0, 0], [0, np.pi]]).values  # folded, the tip is at 0.1 m
    assert (values["penetration_mm"], values["self_collision_frac"]) == approx((50, 0.5))


@pytest.mark.parametrize(
    ("base_kg", "shoulder", "expected"),
    [(0, 0, 0.12 - 0.55), (20, 0, 0.12 - 0.05), (0, np.pi / 4, 0.12 * 2**0.5 - 0.55)],
)
def test_the_centre_of_mass_includes_the_base(tmp_path, base_kg, shoulder, expected):
    robot = make_robot(tmp_path, [link("base", mass=base_kg), *planar_parts()[1:]], feet=["base"])
    assert measured(robot, q=[[shoulder, 0]]).values["com_margin_m"] == approx(expected)


def test_what_the_input_cannot_show_is_null_with_a_reason(arm):
    from_angles, from_points = measured(arm, q=sway()), measured(arm, keypoints=planar_keypoints(sway()))
    assert {from_angles.reasons[key].partition(":")[0] for key in METRICS if "rigidity" in key} == {"unobservable"}
    assert from_points.reasons["limit_violation_frac"] == "missing_input:q"
    assert from_points.values["mean_jerk_mps3"] == approx(from_angles.values["mean_jerk_mps3"])
    assert measured(arm, q=np.zeros((20, 2))).reasons["sparc"] == "degenerate_input:no end effector moves"


@pytest.mark.parametrize("n_frames", range(1, 11))
def test_each_metric_begins_at_its_least_number_of_frames(tmp_path, n_frames):
    spheres = "".join(f'[[spheres]]\nlink = "{name}"\ngroup = "{name}"\nradius_m = 0.1\n' for name in ("base", "tip"))
    robot, q = make_robot(tmp_path, more=spheres, feet=["base"]), sway(n_frames)
    result = measured(robot, q=q, keypoints=planar_keypoints(q))
    assert set(result.values) == {key for key, metric in METRICS.items() if metric.least_frames <= n_frames}
    assert np.isfinite(list(result.values.values())).all()
    assert all(reason.startswith("too_few_frames:") for reason in result.reasons.values())
    assert len(result.values) + len(result.reasons) == 31
    for key, trace in result.traces.items():
        assert METRICS[key].first_frame + len(trace) == n_frames - (key == "torque_frac_rated")
        assert key == "torque_frac_rated" or result.values[key] == approx(trace.mean())


@pytest.mark.parametrize("missing", [np.nan, np.inf])
def test_a_missing_frame_is_left_out_and_not_counted_as_clean(arm, missing):
    q = np.full((12, 2), [3.5, -3.5])
    keypoints = along_x(np.full(12, 0.4), 0.3) + np.arange(12)[:, None, None]
    q[5, 1] = keypoints[5, 2, 1] = missing
    result = measured(arm, q=q, keypoints=keypoints)
    assert result.values["limit_violation_frac"] == result.values["no_teleport_frac"] == 1
    assert np.isfinite(list(result.values.values())).all()
    for key, frames in {"mean_jerk_mps3": [5, 6, 7, 8], "torque_frac_rated": [4, 5, 6]}.items():
        assert (np.flatnonzero(np.isnan(result.traces[key])) + METRICS[key].first_frame).tolist() == frames
    assert result.reasons["sparc"] == "too_few_frames:needs 9 in a row without NaN, has 6"


def test_with_every_other_frame_missing_there_is_no_speed(arm):
    q = sway()
    q[::2] = np.nan
    result = measured(arm, q=q)
    assert set(result.values) == {"limit_violation_frac", "limit_excess_rad", "limit_headroom_rad"}


def test_the_scored_traces_begin_where_the_scorer_expects():
    assert [METRICS[axis.metric].first_frame for axis in AXES] == [axis.first_frame for axis in AXES]


def test_the_methods_page_defines_every_metric():
    page = (Path(__file__).parents[2] / "docs/methods.md").read_text("utf-8")
    assert [key for key in METRICS if f"| `{key}` |" not in page] == []
