"""The 31 metrics as a table, and measuring one clip with it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from physgrade.kinematics import joint_metrics as joints
from physgrade.kinematics import keypoint_metrics as points
from physgrade.kinematics import smoothness
from physgrade.kinematics.culprits import find_culprits
from physgrade.kinematics.motion import Motion, Unavailable, present
from physgrade.kinematics.poses import Poses
from physgrade.scoring.table import Culprit, Floats


@dataclass(frozen=True)
class Metric:
    unit: str
    least_frames: int
    compute: Callable[[Motion], float | Floats]  # a number, or a series: frames first, and averaged over the rest
    first_frame: int | None = None  # of its trace, if it has one
    over_frames: Callable[[Floats], np.floating] = np.mean


METRICS = {
    "rigidity_residual_mm": Metric("mm", 1, points.residual),
    "rigidity_wobble_mm": Metric("mm", 2, points.wobble),
    "rigidity_worst_bone_mm": Metric("mm", 2, points.worst_bone, first_frame=0),
    "rigidity_residual_all_mm": Metric("mm", 1, partial(points.residual, with_gripper=True)),
    "rigidity_wobble_all_mm": Metric("mm", 2, partial(points.wobble, with_gripper=True)),
    "rigidity_worst_bone_all_mm": Metric("mm", 2, partial(points.worst_bone, with_gripper=True), first_frame=0),
    "mean_speed_mps": Metric("m/s", 2, points.speed, first_frame=1),
    "mean_accel_mps2": Metric("m/s^2", 3, points.acceleration, first_frame=2),
    "mean_jerk_mps3": Metric("m/s^3", 4, points.jerk, first_frame=3),
    "max_accel_mps2": Metric("m/s^2", 3, points.greatest_acceleration),
    "accel_violation_frac": Metric("fraction", 3, points.acceleration_violations, first_frame=2),
    "no_teleport_frac": Metric("fraction", 2, points.teleports, first_frame=1),
    "mean_angvel_radps": Metric("rad/s", 2, points.angular_speed),
    "max_angvel_radps": Metric("rad/s", 2, points.greatest_angular_speed),
    "mean_angacc_radps2": Metric("rad/s^2", 3, points.angular_acceleration),
    "kinetic_energy_tstd": Metric("J/kg", 3, points.energy_spread),
    "total_energy_tstd": Metric("J/kg", 3, partial(points.energy_spread, gravity_mps2=points.GRAVITY_MPS2)),
    "momentum_dp_mean": Metric("m/s^2", 3, points.momentum_change),
    "limit_violation_frac": Metric("fraction", 1, joints.limit_violations, first_frame=0),
    "limit_excess_rad": Metric("rad", 1, joints.limit_excess),
    "limit_headroom_rad": Metric("rad", 1, joints.limit_headroom),
    "mean_qdot_radps": Metric("rad/s", 2, joints.speed),
    "mean_qddot_radps2": Metric("rad/s^2", 3, joints.acceleration),
    "vel_violation_frac": Metric("fraction", 2, joints.speed_violations),
    "effort_proxy": Metric("rad/s^2/(N m)", 3, joints.effort),
    "torque_frac_rated": Metric("percent", 3, joints.torque_percent, 1, partial(np.percentile, q=98)),
    "sparc": Metric("1", smoothness.SPARC_LEAST_FRAMES, smoothness.sparc),
    "log_dimensionless_jerk": Metric("1", smoothness.JERK_LEAST_FRAMES, smoothness.log_dimensionless_jerk),
    "penetration_mm": Metric("mm", 1, points.penetration),
    "self_collision_frac": Metric("fraction", 1, points.self_collisions),
    "com_margin_m": Metric("m", 1, points.balance_margin),
}


@dataclass(frozen=True)
class Measured:
    """Each key of METRICS is in `values` or in `reasons`."""

    values: dict[str, float] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    traces: dict[str, Floats] = field(default_factory=dict)
    culprits: dict[str, Culprit] = field(default_factory=dict)  # by axis


def measure_clip(poses: Poses) -> Measured:
    motion, measured, n_frames = Motion(poses), Measured(), poses.n_frames
    for key, metric in METRICS.items():
        try:
            if n_frames < metric.least_frames:
                raise Unavailable(f"too_few_frames:needs {metric.least_frames}, has {n_frames}")
            result = metric.compute(motion)
            if isinstance(result, np.ndarray):
                series = result.mean(axis=1) if result.ndim > 1 else result
                result = float(metric.over_frames(present(series)))
                if metric.first_frame is not None:
                    measured.traces[key] = series
            measured.values[key] = result
        except Unavailable as reason:
            measured.reasons[key] = str(reason)
    measured.culprits.update(find_culprits(motion, measured.values))
    return measured
