"""Measuring clips in memory, as in a training loop: no files, and no Prefect."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from physgrade.api.arguments import AnyPath
from physgrade.errors import InputError, require_extra

if TYPE_CHECKING:
    from physgrade.kinematics.clip_signs import ClipSigns

Records = Sequence[Mapping[str, Any]]


class MeasuredClip(dict[str, Any]):
    """A clip's record. It also remembers the signs of conventions in its log, which `grade` weighs."""

    signs: "ClipSigns"


class Robot:
    """A robot whose poses can be measured. It needs the `measure` extra.

    Args:
        path: A robot file (TOML), or a bare URDF.

    Example:
        >>> robot = physgrade.Robot("panda.toml")
        >>> clips = [robot.measure(q=q, fps=15) for q in rollouts]
        >>> graded = physgrade.grade(clips, real=[robot.measure(q=q, fps=15, real=True) for q in episodes])
    """

    def __init__(self, path: AnyPath) -> None:
        require_extra("pinocchio", "measure")
        from physgrade.kinematics.robot import load_robot

        self._robot = load_robot(Path(path).expanduser())

    @property
    def joints(self) -> list[str]:
        """The joints, in the order of the columns of `q` unless something else identifies those."""
        return list(self._robot.settings.joints)

    @property
    def keypoints(self) -> list[str]:
        """The links whose origins are the keypoints, in order."""
        return list(self._robot.settings.keypoints)

    def measure(
        self,
        *,
        q: ArrayLike | None = None,
        keypoints: ArrayLike | None = None,
        fps: float | None = None,
        timestamp: ArrayLike | None = None,
        joint_names: Sequence[str] | None = None,
        real: bool = False,
    ) -> dict[str, Any]:
        """Measures one clip, as `physgrade measure` does a pose file with these arrays.

        Args:
            q: Frames x joints, in radians or metres unless the robot file says otherwise. NaN marks a missing frame.
            keypoints: Frames x keypoints x 3, in metres, estimated on their own.
            fps: Frames a second.
            timestamp: The time of each frame, in seconds. A gap is missing frames.
            joint_names: The name of each column of `q`, which can then be in any order.
            real: Whether this is real footage, to which the robot file's `[gt]` table applies.

        Returns:
            The clip's record as in results.jsonl, with the 31 `metrics`, and `traces`: an array for each traced metric.

        Raises:
            PhysgradeError: An array has the wrong shape, or is plainly in another unit or order.
        """
        from physgrade.kinematics.clip_signs import signs_of
        from physgrade.kinematics.conventions import refusal_of_one
        from physgrade.kinematics.logs import Log
        from physgrade.kinematics.metrics import measure_clip
        from physgrade.kinematics.poses import poses_of
        from physgrade.kinematics.raw_files import record_of

        given = {"q": q, "keypoints": keypoints, "fps": fps, "timestamp": timestamp, "joint_names": joint_names}
        try:
            log = Log(**{key: _as_array(key, value) for key, value in given.items() if value is not None})
            poses = poses_of(log, self._robot, real)
        except InputError as error:
            raise InputError(f"The clip {error}") from None
        measured = measure_clip(poses)
        signs = signs_of("", poses, measured)
        if refusal := refusal_of_one(signs):
            raise InputError(f"In this clip, {refusal}")
        # Traces have the precision of traces.npz, so that a clip gets the same events in memory as from files.
        traces = {key: trace.astype(np.float32) for key, trace in measured.traces.items()}
        clip = MeasuredClip(record_of(poses, measured), traces=traces)
        clip.signs = signs
        return clip


def with_conventions_weighed(clips: Records, real: Records) -> tuple[Records, Records]:
    """Refuses what `physgrade measure` would refuse in a cell of these clips, and fails the clips that it would fail.

    Records that are not from `Robot.measure` show no signs, and stay as they are.
    """
    if not any(isinstance(clip, MeasuredClip) for clip in (*clips, *real)):
        return clips, real
    from physgrade.kinematics.conventions import misfits, refusal_of_generated, refusal_of_real

    generated, footage = (
        [
            replace(clip.signs, name=f"{called}[{row}]")
            for row, clip in enumerate(side)
            if isinstance(clip, MeasuredClip)
        ]
        for called, side in (("clips", clips), ("real", real))
    )
    if refusal := refusal_of_real(footage) or refusal_of_generated(generated, footage):
        raise InputError(refusal[0].upper() + refusal[1:])
    odd_clips, odd_real = misfits(generated, footage)
    return _with_failures(clips, "clips", odd_clips), _with_failures(real, "real", odd_real)


def _with_failures(records: Records, called: str, reasons: dict[str, str]) -> Records:
    named = {f"{called}[{row}]": record for row, record in enumerate(records)}
    return [
        {**record, "status": "failed", "error": f"{name} {reasons[name]}"} if name in reasons else record
        for name, record in named.items()
    ]


def _as_array(key: str, value: object) -> Any:
    try:
        return np.asarray(value)
    except ValueError:
        raise InputError(f"has `{key}` with rows of different lengths. Give an array.") from None
