"""Which joint went furthest past its limit, and which bone strayed furthest from its length."""

from collections.abc import Mapping

import numpy as np

from physgrade.kinematics.motion import Motion
from physgrade.scoring.table import Culprit


def find_culprits(motion: Motion, values: Mapping[str, float]) -> dict[str, Culprit]:
    """By axis. `values` are the clip's metrics."""
    robot, culprits = motion.robot, {}
    if values.get("rigidity_worst_bone_mm"):
        stretch_mm = motion.bone_stretch_mm * ~robot.bones.in_gripper
        frame, bone = divmod(int(np.nanargmax(np.abs(stretch_mm))), stretch_mm.shape[1])
        name = " to ".join(robot.settings.keypoints[end] for end in robot.bones.ends[:, bone])
        culprits["rigidity"] = _culprit(name, stretch_mm[frame, bone], "mm", frame)
    if values.get("limit_violation_frac"):
        # The axis counts frames, so the culprit is the joint that is outside in the most. Its excess breaks ties.
        excess = np.nan_to_num(motion.limit_excess)
        joint = int(np.lexsort((excess.max(axis=0), (excess > 0).sum(axis=0)))[-1])
        frame = int(excess[:, joint].argmax())
        by = np.copysign(excess[frame, joint], motion.q_as_read[frame, joint] - robot.upper[joint])
        culprits["joint_limit"] = _culprit(
            robot.settings.joints[joint], by, "rad" if robot.turns[joint] else "m", frame
        )
    return culprits


def _culprit(name: str, by: float, unit: str, frame: int) -> Culprit:
    return {"name": name, "by": float(f"{by:.3g}"), "unit": unit, "frame": frame}
