"""All that the cell's verdict needs to know of one clip, so that the clip need not be kept."""

from dataclasses import dataclass, replace

import numpy as np

from physgrade.kinematics.doubts import Doubt, Weight
from physgrade.kinematics.joint_doubts import JointSigns
from physgrade.kinematics.metrics import Measured
from physgrade.kinematics.motion import Motion
from physgrade.kinematics.poses import WRONG_SCALE, Poses
from physgrade.kinematics.robot import norms
from physgrade.kinematics.rounding import rounding_errors
from physgrade.kinematics.series import has_value, without_gaps
from physgrade.scoring.table import Culprit, Floats

SUSPECT_RESIDUAL_MM = 30
_FARTHEST_KEYPOINT_M = 50
_UNITS_IN_A_METRE = {"millimetres": 1000, "centimetres": 100, "inches": 39.37}
_KEPT = ("mean_jerk_mps3", "rigidity_residual_mm", "limit_violation_frac")
_LEAST_HOLDS, _LEAST_SHARE_OF_HOLDS = 3, 0.02
_MOSTLY_ROUNDING = 0.6  # of a clip's jerk; on real motion, rounding has then raised it by about half


@dataclass(frozen=True)
class ClipSigns:
    name: str
    doubts: list[Doubt]
    idle_joints: set[str]
    positions_from: str
    values: dict[str, float]  # a few of the metrics
    past_limit: Culprit | None
    q_ranges: dict[str, Floats]  # each joint's least, median and greatest value; none if `columns` states their order

    @property
    def jerk(self) -> float | None:
        return self.values.get("mean_jerk_mps3")


def signs_of(name: str, poses: Poses, measured: Measured) -> ClipSigns:
    doubts, idle, q_ranges = [], set(), {}
    if poses.q is not None and has_value(poses.q).any():
        joints = JointSigns(poses, poses.q)
        doubts, idle = [joints.doubt()], joints.idle_joints()
        if poses.log_format.columns is None:
            ranges = np.quantile(without_gaps(poses.q), [0, 0.5, 1], axis=0).T
            q_ranges = dict(zip(poses.robot.settings.joints, ranges, strict=True))
    if poses.keypoints is not None and len(keypoints := without_gaps(poses.keypoints)):
        doubts.append(_keypoint_unit(poses, keypoints) or _keypoint_order(poses, keypoints, measured))
    doubts += [_repeats(poses), _rounding(poses, measured)]
    values = {key: value for key, value in measured.values.items() if key in _KEPT}
    past_limit = measured.culprits.get("joint_limit")
    return ClipSigns(name, list(filter(None, doubts)), idle, poses.positions_from, values, past_limit, q_ranges)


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


def _rounding(poses: Poses, measured: Measured) -> Doubt | None:
    key, settings = poses.positions_from, poses.robot.settings
    if settings.accept_rounding or not (jerk := measured.values.get("mean_jerk_mps3")) or not poses.quanta[key].any():
        return None
    series, quanta = poses.given[key], poses.quanta[key]
    shifts_m = quanta * poses.robot.levers_m if key == "q" else quanta.max(axis=1)
    if 3 * shifts_m.sum() * poses.fps**3 < jerk:  # This spares most clips the forward kinematics below.
        return None
    disturbed = replace(poses, given={key: series + rounding_errors(series, quanta)})
    errors_m = Motion(disturbed).keypoints - Motion(poses).keypoints
    if np.nanmean(norms(np.diff(errors_m, 3, axis=0))) * poses.fps**3 < _MOSTLY_ROUNDING * jerk:
        return None
    worst = int(shifts_m.argmax())
    name = (settings.joints if key == "q" else settings.keypoints)[worst]
    return Doubt(
        "rounding",
        Weight.PLAIN,
        f"`{key}` is rounded so coarsely (in float16, or to few decimals) that this sets the jerk: {name} moves in "
        f"steps of {quanta[worst].max():.2g}, at {poses.fps:g} fps",
        "Save the poses unrounded, in float32 or float64. If both sides have this resolution from their sensors, "
        "set accept_rounding = true",
    )
