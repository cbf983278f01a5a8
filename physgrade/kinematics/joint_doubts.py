"""Signs that `q` is in another unit or order than the robot file says."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from physgrade.kinematics.angles import TURN
from physgrade.kinematics.doubts import Doubt, Weight
from physgrade.kinematics.poses import Poses
from physgrade.kinematics.series import without_gaps
from physgrade.scoring.table import Bools, Floats

_FAR_RAD, _FAR_M = 0.15, 0.015  # further past a limit than calibration or a soft stop explains
_STRAY_SHARE = 0.1  # fewer wild frames than this are a fault to be scored
_NEARLY_ALL = 0.9
_USUAL_SPEED_LIMIT_RADPS = 4  # where the URDF has none


class JointSigns:
    def __init__(self, poses: Poses, q: Floats) -> None:
        """`q` has a whole frame."""
        self._poses, self._robot, self._q = poses, poses.robot, without_gaps(q)
        self._joints = np.array(self._robot.settings.joints, str)
        self._excess = self._robot.excess(self._q)
        self._is_far = self._excess > np.where(self._robot.turns, _FAR_RAD, _FAR_M)
        # A gripper at 0 is at 0 in every unit, so such frames tell nothing.
        self._is_used = np.abs(self._q) > np.minimum(self._robot.spans, 1) / 10
        stated = [*poses.log_format.scale, *poses.log_format.offset]
        self._is_unstated: Bools = ~np.isin(self._joints, stated)

    def idle_joints(self) -> set[str]:
        return set(self._joints[~self._is_used.any(axis=0)].tolist())

    def doubt(self) -> Doubt | None:
        """The likeliest explanation only, since one wrong unit gives several signs."""
        return self._degrees() or self._radians() or self._gripper() or self._outside()

    def _degrees(self) -> Doubt | None:
        q, robot = self._q, self._robot
        if self._poses.log_format.angle_unit == "degrees":
            return None
        in_question = robot.turns & ~robot.is_gripper & self._is_unstated
        in_question &= np.where(robot.has_limits, _often(self._is_far), robot.levers_m > 0)
        if not in_question.any() or len(q) < 3:
            return None
        steps = np.abs(np.diff(q, axis=0))
        limits = np.where(np.isfinite(robot.speed_limits), robot.speed_limits, _USUAL_SPEED_LIMIT_RADPS)
        overspeed = steps * self._poses.fps / limits
        is_large = _often((np.abs(q) > TURN) & ((self._excess > 1) | ~robot.has_limits & _often(overspeed > 1)))
        is_large &= np.median(steps, axis=0) < 0.3 * np.abs(q).mean(axis=0)  # Wild values are noise, in any unit.
        is_smooth = np.median(np.abs(np.diff(q, 2, axis=0)), axis=0) < np.median(steps, axis=0)
        is_wild = in_question & (is_large | is_smooth & _often(overspeed > 3))
        if not is_wild.any():
            return None
        moving = robot.turns & ~robot.is_gripper & (np.abs(q).max(axis=0) > 0)
        would_fit = (robot.excess(np.radians(np.median(q, axis=0))) < 0.02)[moving].all()
        is_large &= in_question
        is_steady = is_smooth | (np.median(steps, axis=0) < 0.01 * np.abs(q).mean(axis=0))  # unlike a random walk
        is_plain = would_fit and 2 * is_large.sum() > moving.sum() and (is_large & is_steady).any()
        joint = int((np.abs(q).max(axis=0) * is_wild).argmax())
        return Doubt(
            "degrees",
            Weight.PLAIN if is_plain else Weight.POSSIBLE,
            f"`q` seems to be in degrees: {self._range_of(joint)}",
            'In the robot file, set angle_unit = "degrees", '
            f"or for another unit scale = {{ {self._key(joint)} = RADIANS_PER_UNIT }}",
        )

    def _radians(self) -> Doubt | None:
        """Radians that are read as degrees hardly move, and would be scored as clean."""
        converted = self._robot.turns & self._is_unstated & ~self._robot.is_gripper
        if self._poses.log_format.angle_unit != "degrees" or not converted.any():
            return None
        reach = np.degrees(np.abs(self._q).max(axis=0)) * converted
        if not 0 < reach.max() <= TURN:
            return None
        evidence = (
            f"`q` seems to be in radians: no joint passes the {reach.max():.3g} of {self._joints[reach.argmax()]}"
        )
        return Doubt("radians", Weight.PLAIN, evidence, 'Remove angle_unit = "degrees" from the robot file')

    def _gripper(self) -> Doubt | None:
        q, robot = self._q, self._robot
        reach, far_share = np.abs(q).max(axis=0), self._is_far.mean(axis=0)
        is_mostly_far = (2 * self._is_far.sum(axis=0) > self._is_used.sum(axis=0)) & (far_share > _STRAY_SHARE / 2)
        ends_at_one = (reach > 0.95) & (reach <= 1) & _often(self._is_far)
        is_off = (robot.is_gripper | ~robot.turns) & self._is_unstated & (is_mostly_far | ends_at_one)
        if not is_off.any():
            return None
        joint = int(is_off.argmax())
        span, weight = robot.spans[joint], Weight.POSSIBLE
        if reach[joint] > 5 * span or ends_at_one[joint]:
            moves_widely = np.ptp(q[:, joint]) > 2 * span and far_share[joint] > 0.25
            weight = Weight.PLAIN if moves_widely else Weight.LIKELY
        full, name = (1 if reach[joint] <= 1.05 else 100), self._key(joint)
        lower = robot.body.limits(str(self._joints[joint]))[0]
        offset = f" and offset = {{ {name} = {lower:.4g} }}" if lower else ""
        return Doubt(
            "gripper",
            weight,
            f"a joint seems to be normalised, or in a unit of its own such as millimetres: {self._range_of(joint)}",
            f"In the robot file, leave it out of `joints` and choose the others with `columns`, or give its unit: "
            f"if 0 to {full} is its whole travel, set scale = {{ {name} = {span / full:.4g} }}{offset}",
            str(self._joints[joint]),
        )

    def _outside(self) -> Doubt | None:
        """Real footage is never far past a limit. A model may be, but it starts from a real frame."""
        far_share = self._is_far.mean(axis=0)
        is_off, is_always_off = far_share > _STRAY_SHARE, far_share > _NEARLY_ALL
        if not self._poses.is_real:
            is_off &= (is_always_off | (self._excess[0] > 0)) & self._is_unstated
        if not is_off.any():
            return None
        joint = int((far_share * is_off).argmax())
        can_reorder = self._fits_in_another_order()
        return Doubt(
            "outside",
            (Weight.PLAIN if is_always_off.sum() > 1 else Weight.POSSIBLE) if can_reorder else Weight.FAINT,
            f"{'the columns of `q` may be in another order' if can_reorder else '`q` does not fit the URDF'}: "
            f"{self._range_of(joint)}",
            "In the robot file, give the order with `joints` or `columns`, another sign or zero with `scale` and "
            f"`offset`, or wider limits with limit_margin_{'rad' if self._robot.turns[joint] else 'm'}",
        )

    def _fits_in_another_order(self) -> bool:
        extremes = np.quantile(self._q, [_STRAY_SHARE / 2, 1 - _STRAY_SHARE / 2], axis=0)
        misfits = self._robot.excess(extremes[:, :, None]).max(axis=0)  # columns x joints
        return bool(misfits[linear_sum_assignment(misfits)].max() < _FAR_M)

    def _range_of(self, joint: int) -> str:
        name, values = str(self._joints[joint]), self._q[:, joint]
        lower, upper, *_ = self._robot.body.limits(name)
        found = f"{name} runs from {values.min():.4g} to {values.max():.4g}"
        if np.isinf(lower):
            return f"{found}, at up to {np.abs(np.diff(values)).max() * self._poses.fps:.3g} a second"
        return f"{found}, and its limits are {lower:.4g} to {upper:.4g} {'rad' if self._robot.turns[joint] else 'm'}"

    def _key(self, joint: int) -> str:
        name = str(self._joints[joint])
        return name if name.isidentifier() else f'"{name}"'


def _often(holds: Bools) -> Bools:
    return holds.mean(axis=0) > _STRAY_SHARE  # type: ignore[no-any-return]
