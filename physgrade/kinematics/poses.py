"""A clip's pose file: reading it, and refusing what is plainly in another shape or unit."""

import io
import zipfile
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from physgrade.errors import InputError
from physgrade.kinematics.robot import Robot
from physgrade.limits import MAX_POSE_BYTES, MAX_POSE_FRAMES
from physgrade.scoring.table import Bools, Floats

_KEYS = ("fps", "q", "keypoints")
_FPS_RANGE = (1, 10_000)  # below it, the number is more likely a time step
_LARGEST_VALUE = 1e6
_FARTHEST_KEYPOINT_M = 50
_WRONG_SCALE = 5
_STRAY_SHARE = 0.1  # fewer wild frames than this are a fault to be scored, not a wrong unit


@dataclass(frozen=True)
class Poses:
    """A frame with any value missing is NaN throughout."""

    fps: float
    q: Floats | None = None  # frames x joints
    keypoints: Floats | None = None  # frames x keypoints x 3

    @property
    def given(self) -> dict[str, Floats]:
        return {key: array for key, array in (("q", self.q), ("keypoints", self.keypoints)) if array is not None}

    @property
    def positions_from(self) -> str:
        return "q" if self.keypoints is None else "keypoints"

    @property
    def n_frames(self) -> int:
        return len(next(iter(self.given.values())))


def has_value(series: Floats) -> Bools:
    """For each frame. Its first value tells, since a missing frame is NaN throughout."""
    return ~np.isnan(series[(slice(None),) + (0,) * (series.ndim - 1)])


def without_gaps(series: Floats) -> Floats:
    return series if (whole := has_value(series)).all() else series[whole]


def read_poses(data: bytes, robot: Robot) -> Poses:
    """Messages go on from the file's name."""
    arrays = _read_arrays(data)
    settings = robot.settings
    if "q" not in arrays and "keypoints" not in arrays:
        raise InputError("has neither `q` nor `keypoints`. Save one or both, under those names.")
    poses = Poses(
        _rate(arrays.get("fps")),
        _frames(arrays.get("q"), "q", (len(settings.joints),), settings.joints),
        _frames(arrays.get("keypoints"), "keypoints", (len(settings.keypoints), 3), settings.keypoints),
    )
    if poses.q is not None and poses.keypoints is not None and len(poses.q) != len(poses.keypoints):
        raise InputError(f"has {len(poses.q)} frames of `q` but {len(poses.keypoints)} of `keypoints`. Align them.")
    if not any(len(without_gaps(array)) for array in poses.given.values()):
        raise InputError("has no frame without a NaN or an infinite value. Estimate its poses again.")
    if poses.q is not None and len(q := without_gaps(poses.q)):
        _check_joint_units(q, robot)
    if poses.keypoints is not None and len(keypoints := without_gaps(poses.keypoints)):
        _check_keypoint_units(keypoints, robot)
    return poses


def _read_arrays(data: bytes) -> dict[str, NDArray[Any]]:
    """Other members are never opened, so they may hold anything."""
    arrays, what = {}, "is not a whole .npz archive"
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for key in _KEYS:
                if (member := f"{key}.npy") not in archive.namelist():
                    continue
                if archive.getinfo(member).file_size > MAX_POSE_BYTES:
                    raise InputError(f"has `{key}` over the limit of {MAX_POSE_BYTES >> 20} MiB. Split the clip.")
                what = f"has a `{key}` that is damaged or holds Python objects"
                with archive.open(member) as file:
                    arrays[key] = npy.read_array(file, allow_pickle=False)
                    if file.read(1):  # The CRC is checked only at the member's end.
                        raise ValueError
    except InputError:
        raise
    except Exception:  # zipfile, its codecs and numpy's header parser each have errors of their own
        raise InputError(f"{what}. Write it again with np.savez, from arrays of numbers.") from None
    for key, array in arrays.items():
        if array.dtype.kind not in "fiu":
            raise InputError(f"has `{key}` of type {array.dtype}. Save it as numbers.")
    return arrays


def _rate(fps: NDArray[Any] | None) -> float:
    if fps is None:
        raise InputError("has no `fps`, and a frame rate is never guessed. Save it too: np.savez(path, fps=15, ...).")
    lowest, highest = _FPS_RANGE
    if fps.size != 1 or not lowest <= fps.item() <= highest:
        found = f"{fps.item():g}" if fps.size == 1 else f"of shape {fps.shape}"
        raise InputError(f"has `fps` {found}. Save the frames per second, as one number from {lowest} to {highest:,}.")
    return float(str(fps.flat[0]))  # by its digits, so that 29.97 is one rate in float32 and in float64


def _frames(array: NDArray[Any] | None, key: str, frame_shape: tuple[int, ...], names: list[str]) -> Floats | None:
    if array is None:
        return None
    if array.shape[1:] != frame_shape or not array.size:
        raise InputError(
            f"has `{key}` of shape {array.shape}, where frames x {' x '.join(map(str, frame_shape))} belongs, "
            f"for {', '.join(names) or 'no joints'}. Correct the array, or the list in the robot file."
        )
    if len(array) > MAX_POSE_FRAMES:
        raise InputError(f"is over the limit of {MAX_POSE_FRAMES:,} frames. Split the clip.")
    frames = array.astype(np.float64, order="C")
    frames[~np.isfinite(frames).reshape(len(frames), -1).all(axis=1)] = np.nan
    if (np.abs(frames) > _LARGEST_VALUE).any():
        raise InputError(f"has {np.nanmax(np.abs(frames)):g} in `{key}`. Write NaN for a value that is not known.")
    return frames


def _check_joint_units(q: Floats, robot: Robot) -> None:
    excess = np.maximum(robot.lower - q, q - robot.upper)
    past_a_turn = (np.abs(q) > 2 * np.pi) & ~robot.is_continuous & ((excess > 1) | ~robot.has_limits)
    for is_wild, found, unit in (
        (past_a_turn & robot.turns, "degrees", "radians"),
        ((excess > 1) & ~robot.turns, "millimetres or the like", "metres"),
    ):
        if is_wild.any(axis=1).mean() > _STRAY_SHARE:
            frame, joint = np.unravel_index(np.argmax(np.abs(q) * is_wild), q.shape)
            raise InputError(
                f"has `q` in {found}, it seems: {robot.settings.joints[joint]} reaches {q[frame, joint]:.4g}. "
                f"Save it in {unit}."
            )


def _check_keypoint_units(keypoints: Floats, robot: Robot) -> None:
    if len(robot.bones.rest_m):
        scale = np.median(robot.bones.lengths_m(keypoints).sum(axis=1)) / robot.bones.rest_m.sum()
        if not 1 / _WRONG_SCALE < scale < _WRONG_SCALE:
            unit = "in millimetres" if 500 < scale < 2000 else "in another unit than metres"
            raise InputError(
                f"has `keypoints` {unit}, it seems: the bones are {scale:.4g} times as long as in the URDF. "
                "Save them in metres, in the order of the robot file."
            )
    if (reach := np.median(np.abs(keypoints).max(axis=(1, 2)))) > _FARTHEST_KEYPOINT_M:
        raise InputError(
            f"has `keypoints` in millimetres or in a distant frame, it seems: they reach {reach:.4g}. "
            "Save them in metres, in the robot's base frame."
        )
