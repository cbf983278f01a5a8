"""All that the cell's verdict needs to know of one clip, so that the clip need not be kept."""

from dataclasses import dataclass

import numpy as np

from physgrade.kinematics.doubts import Doubt, Weight
from physgrade.kinematics.joint_doubts import JointSigns
from physgrade.kinematics.metrics import Measured
from physgrade.kinematics.poses import WRONG_SCALE, Poses
from physgrade.kinematics.robot import norms
from physgrade.kinematics.rounding_jerk import Rounding, is_in_ticks, rounding_of
from physgrade.kinematics.series import has_value, without_gaps
from physgrade.scoring.table import Bools, Culprit, Floats

SUSPECT_RESIDUAL_MM = 30
_FARTHEST_KEYPOINT_M = 50
_UNITS_IN_A_METRE = {"millimetres": 1000, "centimetres": 100, "inches": 39.37}
_KEPT = ("mean_jerk_mps3", "rigidity_residual_mm", "limit_violation_frac")
_LEAST_HOLDS, _LEAST_SHARE_OF_HOLDS = 3, 0.02


@dataclass(frozen=True)
class JointSummary:
    """Arrays have an item for each joint."""

    names: list[str]
    turns: Bools
    start: Floats
    lowest: Floats
    median: Floats
    highest: Floats
    is_named: bool  # The log names its columns.
    is_stated: bool  # The robot file has `columns`.


@dataclass(frozen=True)
class ClipSigns:
    name: str
    doubts: list[Doubt]
    idle_joints: set[str]
    positions_from: str
    values: dict[str, float]  # a few of the metrics
    past_limit: Culprit | None
    joints: JointSummary | None
    rounding: Rounding | None
    is_in_ticks: bool  # of an encoder, so that no finer poses exist

    @property
    def jerk(self) -> float | None:
        return self.values.get("mean_jerk_mps3")


def signs_of(name: str, poses: Poses, measured: Measured) -> ClipSigns:
    doubts, idle, joints = [], set(), None
    if poses.q is not None and has_value(poses.q).any():
        joint_signs = JointSigns(poses, poses.q)
        doubts, idle, joints = [joint_signs.doubt()], joint_signs.idle_joints(), _summary(poses, without_gaps(poses.q))
    if poses.keypoints is not None and len(keypoints := without_gaps(poses.keypoints)):
        doubts.append(_keypoint_unit(poses, keypoints) or _keypoint_order(poses, keypoints, measured))
    doubts.append(_repeats(poses))
    values = {key: value for key, value in measured.values.items() if key in _KEPT}
    return ClipSigns(
        name=name,
        doubts=list(filter(None, doubts)),
        idle_joints=idle,
        positions_from=poses.positions_from,
        values=values,
        past_limit=measured.culprits.get("joint_limit"),
        joints=joints,
        rounding=rounding_of(poses, values.get("mean_jerk_mps3")),
        is_in_ticks=is_in_ticks(poses),
    )


def _summary(poses: Poses, q: Floats) -> JointSummary:
    robot, (lowest, median, highest) = poses.robot, np.quantile(q, [0, 0.5, 1], axis=0)
    is_named, is_stated = poses.has_named_columns, poses.log_format.columns is not None
    return JointSummary(robot.settings.joints, robot.turns, q[0].copy(), lowest, median, highest, is_named, is_stated)


def _keypoint_unit(poses: Poses, keypoints: Floats) -> Doubt | None:
    remedy = "Save `keypoints` in metres, in the robot's base frame and the order of the robot file"
    if (scale := poses.bone_scale() or 1) >= WRONG_SCALE:
        unit = next((unit for unit, size in _UNITS_IN_A_METRE.items() if 0.8 < scale / size < 1.25), None)
        evidence = f"`keypoints` seem to be in {unit or 'another unit'}: the bones are {scale:.4g} times as long"
        return Doubt("keypoint unit", Weight.PLAIN if unit else Weight.LIKELY, f"{evidence} as in the URDF", remedy)
    if (reach := np.median(np.abs(keypoints).max(axis=(1, 2)))) > _FARTHEST_KEYPOINT_M:
        evidence = f"`keypoints` seem to be in millimetres or in a distant frame: they reach {reach:.4g}"
        return Doubt("keypoint unit", Weight.LIKELY, evidence, remedy)
    return None


def _keypoint_order(poses: Poses, keypoints: Floats, measured: Measured) -> Doubt | None:
    """The bones are far off, yet each one's length is there, between some other two keypoints."""
    if (residual_mm := measured.values.get("rigidity_residual_mm", 0)) <= SUSPECT_RESIDUAL_MM:
        return None
    sample = keypoints[:: len(keypoints) // 20 + 1]
    distances = norms(sample[:, :, None] - sample[:, None])
    if any(1000 * np.abs(distances - rest).mean(axis=0).min() > residual_mm / 5 for rest in poses.robot.bones.rest_m):
        return None
    evidence = f"`keypoints` seem to be in another order: the bones are {residual_mm:.0f} mm off, and other pairs fit"
    return Doubt("keypoint order", Weight.PLAIN, evidence, "List the links under `keypoints` in the log's order")


def _repeats(poses: Poses) -> Doubt | None:
    setting = poses.robot.settings.repeated_frames
    if setting == "missing" or (setting == "motion" and not poses.is_real):
        return None
    holds, n_moving = poses.holds()
    if len(holds) < max(_LEAST_HOLDS, _LEAST_SHARE_OF_HOLDS * n_moving):
        return None
    n_repeats = sum(hold.stop - hold.start for hold in holds)
    stutter = "" if poses.is_real else ', or to "motion" if the model itself stutters'
    return Doubt(
        "repeats",
        Weight.POSSIBLE,
        f"frames are repeated while the robot moves, which counts as jerk: {n_repeats} of {poses.n_frames} frames "
        f"repeat the one before, first frame {holds[0].start}",
        f'Save each frame once, with its true `fps` or `timestamp`. For a few repeats, set repeated_frames = "missing"'
        f"{stutter}",
    )
