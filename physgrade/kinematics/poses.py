"""From a log to poses: joints in the robot's order, in radians and metres, at evenly spaced frames."""

from dataclasses import dataclass

import numpy as np

from physgrade.errors import InputError
from physgrade.kinematics.angles import unwrapped
from physgrade.kinematics.columns import is_ordered_by_name, match_columns
from physgrade.kinematics.logs import Array, Log
from physgrade.kinematics.repeats import find_holds
from physgrade.kinematics.robot import Robot
from physgrade.kinematics.robot_file import LogFormat
from physgrade.kinematics.rounding import SERVO_TICK_RAD, is_cut_short, quanta_of
from physgrade.kinematics.series import has_value, without_gaps
from physgrade.kinematics.timeline import FPS_RANGE, timeline_of
from physgrade.limits import MAX_POSE_FRAMES
from physgrade.scoring.table import Floats

WRONG_SCALE = 5  # bones this many times too long or too short are in another unit
_LARGEST_VALUE = 1e6


@dataclass(frozen=True)
class Poses:
    """A frame with any value missing is NaN throughout."""

    robot: Robot  # with only the joints that the log has
    is_real: bool
    fps: float
    given: dict[str, Floats]  # `q` as frames x joints, `keypoints` as frames x keypoints x 3, or both
    quanta: dict[str, Floats]  # for each number in a frame of those, the step to which it was rounded
    is_cut_short: bool  # whether `q` was saved in float16 or to a few decimals
    has_named_columns: bool  # whether the log itself says which column of `q` is which joint

    @property
    def q(self) -> Floats | None:
        return self.given.get("q")

    @property
    def keypoints(self) -> Floats | None:
        return self.given.get("keypoints")

    @property
    def positions_from(self) -> str:
        return "q" if self.keypoints is None else "keypoints"

    @property
    def n_frames(self) -> int:
        return len(self.given[self.positions_from])

    @property
    def log_format(self) -> LogFormat:
        return self.robot.settings.log_format(self.is_real)

    def holds(self) -> tuple[list[slice], int]:
        """The runs of repeated frames amid motion, and the number of steps with such motion."""
        series, quanta = self.given[self.positions_from], self.quanta[self.positions_from]
        if self.keypoints is None and self.is_cut_short:
            # Ticks that were rounded again lie on no grid, but they are still the smallest steps.
            steps = np.abs(np.diff(series, axis=0))
            smallest = steps.min(axis=0, where=steps > 0, initial=SERVO_TICK_RAD)
            quanta = np.maximum(quanta, smallest * self.robot.turns)
        weights = self.robot.levers_m if self.keypoints is None else 1
        return find_holds(series * weights, self.fps, float((quanta * weights).max()))

    def bone_scale(self) -> float | None:
        """How many times as long as in the URDF the bones are, in the median frame."""
        bones = self.robot.bones
        if self.keypoints is None or not len(bones.rest_m) or not len(keypoints := without_gaps(self.keypoints)):
            return None
        return float(np.median(bones.lengths_m(keypoints).sum(axis=1)) / bones.rest_m.sum())


def poses_of(log: Log, robot: Robot, is_real: bool = False) -> Poses:
    """Reads what is certain. Whatever needs the rest of the cell to be judged is left to `conventions`."""
    for key in ("fps", "q", "keypoints", "timestamp"):
        if (array := getattr(log, key)) is not None and array.dtype.kind not in "fiu":
            raise InputError(f"has `{key}` of type {array.dtype}. Save it as numbers.")
    given, quanta, is_short, is_named = {}, {}, False, False
    if log.q is not None:
        log_format = robot.settings.log_format(is_real)
        _require_shape(log.q, "q", log.q.ndim == 2 and bool(robot.settings.joints), robot.settings.joints)
        robot, columns = match_columns(log, robot, log_format)
        logged = _frames(log.q[:, columns], "q")
        given["q"], quanta["q"] = _joint_positions(logged, robot, log_format)
        is_short, is_named = is_cut_short(logged), is_ordered_by_name(log, robot)
    if log.keypoints is not None:
        names = robot.settings.keypoints
        _require_shape(log.keypoints, "keypoints", log.keypoints.shape[1:] == (len(names), 3), names)
        given["keypoints"] = keypoints = _frames(log.keypoints, "keypoints")
        quanta["keypoints"] = quanta_of(keypoints.reshape(len(keypoints), -1)).reshape(-1, 3)
    if not given:
        raise InputError("has neither `q` nor `keypoints`. Save one or both, under those names.")
    n_rows, *others = map(len, given.values())
    if others and others != [n_rows]:
        raise InputError(f"has {n_rows} frames of `q` but {others[0]} of `keypoints`. Align them.")

    if log.timestamp is None:
        fps = _rate(log.fps)
    elif log.timestamp.shape in ((n_rows,), (n_rows, 1)):
        timeline = timeline_of(log.timestamp.ravel().astype(np.float64), None if log.fps is None else _rate(log.fps))
        fps, given = timeline.fps, {key: timeline.place(series) for key, series in given.items()}
    else:
        raise InputError(f"has `timestamp` of shape {log.timestamp.shape} for {n_rows} frames. Save one for each.")
    poses = Poses(robot, is_real, fps, given, quanta, is_short, is_named)
    if not any(has_value(series).any() for series in poses.given.values()):
        raise InputError("has no frame without a NaN or an infinite value. Estimate its poses again.")
    if (scale := poses.bone_scale()) is not None and scale <= 1 / WRONG_SCALE:
        # A shrunken robot hardly moves or stretches, so it would be scored as clean.
        raise InputError(f"has bones {scale:.4g} times as long as in the URDF. Save `keypoints` in metres, or NaN.")
    if robot.settings.repeated_frames == "missing":
        for hold in poses.holds()[0]:
            for series in poses.given.values():
                series[hold] = np.nan
    return poses


def _joint_positions(logged: Floats, robot: Robot, log_format: LogFormat) -> tuple[Floats, Floats]:
    """The positions in radians or metres, and their quanta. `logged` has a column for each joint."""
    joints = robot.settings.joints
    units = np.where(robot.turns & (log_format.angle_unit == "degrees"), np.pi / 180, 1)
    scales = np.array([log_format.scale.get(name, unit) for name, unit in zip(joints, units, strict=True)])
    offsets = np.array([log_format.offset.get(name, 0) for name in joints])
    return unwrapped(logged * scales + offsets, robot), quanta_of(logged) * np.abs(scales)


def _rate(fps: Array | None) -> float:
    if fps is None:
        raise InputError("has no `fps`, and a frame rate is never guessed. Give it too, as in fps=15.")
    lowest, highest = FPS_RANGE
    if fps.size != 1 or not lowest <= fps.item() <= highest:
        found = f"{fps.item():g}" if fps.size == 1 else f"of shape {fps.shape}"
        raise InputError(f"has `fps` {found}. Save the frames per second, as one number from {lowest} to {highest:,}.")
    return float(str(fps.flat[0]))  # by its digits, so that 29.97 is one rate in float32 and in float64


def _require_shape(array: Array, key: str, fits: bool, names: list[str]) -> None:
    if not fits or not array.size:
        raise InputError(
            f"has `{key}` of shape {array.shape}, where frames x {len(names)}{'' if key == 'q' else ' x 3'} belongs, "
            f"for {', '.join(names) or 'no joints'}. Correct the array, or the list in the robot file."
        )


def _frames(array: Array, key: str) -> Floats:
    if len(array) > MAX_POSE_FRAMES:
        raise InputError(f"is over the limit of {MAX_POSE_FRAMES:,} frames. Split the clip.")
    frames = array.astype(np.float64, order="C")
    frames[~np.isfinite(frames).reshape(len(frames), -1).all(axis=1)] = np.nan
    if (np.abs(frames) > _LARGEST_VALUE).any():
        raise InputError(f"has {np.nanmax(np.abs(frames)):g} in `{key}`. Write NaN for a value that is not known.")
    return frames
