"""Metrics of where the links are. Each gives one number, or a series whose mean is the metric."""

import numpy as np

from physgrade.kinematics.motion import Motion, Unavailable, above, present
from physgrade.kinematics.robot import norms
from physgrade.scoring.table import Bools, Floats

ACCELERATION_LIMIT_MPS2 = 5
TELEPORT_SPEED_MPS = 2
GRAVITY_MPS2 = 9.81
CONTACT_MM = 1
FOOT_REACH_M = 0.12


def _bones(motion: Motion, with_gripper: bool) -> tuple[Floats, Bools]:
    lengths_mm = motion.bone_lengths_mm
    if not (chosen := ~motion.robot.bones.in_gripper | with_gripper).any():
        raise Unavailable("unobservable:the URDF holds no two of the keypoints at a fixed distance")
    return lengths_mm[:, chosen], chosen


def residual(motion: Motion, with_gripper: bool = False) -> Floats:
    lengths_mm, chosen = _bones(motion, with_gripper)
    return np.abs(lengths_mm - 1000 * motion.robot.bones.rest_m[chosen])


def wobble(motion: Motion, with_gripper: bool = False) -> float:
    return float(present(_bones(motion, with_gripper)[0], 2).std(axis=0).mean())


def worst_bone(motion: Motion, with_gripper: bool = False) -> Floats:
    _, chosen = _bones(motion, with_gripper)
    return np.abs(motion.bone_stretch_mm[:, chosen]).max(axis=1)  # type: ignore[no-any-return]


def speed(motion: Motion) -> Floats:
    return motion.speeds


def acceleration(motion: Motion) -> Floats:
    return motion.acceleration_norms


def jerk(motion: Motion) -> Floats:
    return norms(motion.rate_of(motion.accelerations))


def greatest_acceleration(motion: Motion) -> float:
    return float(present(motion.acceleration_norms).max())


def acceleration_violations(motion: Motion) -> Floats:
    return above(motion.acceleration_norms, ACCELERATION_LIMIT_MPS2)


def teleports(motion: Motion) -> Floats:
    return above(motion.speeds.max(axis=1), TELEPORT_SPEED_MPS)


def angular_speed(motion: Motion) -> Floats:
    return norms(motion.angular_velocities)


def greatest_angular_speed(motion: Motion) -> float:
    return float(present(angular_speed(motion)).max())


def angular_acceleration(motion: Motion) -> Floats:
    return norms(motion.rate_of(motion.angular_velocities))


def energy_spread(motion: Motion, gravity_mps2: float = 0) -> float:
    """With a unit mass at each keypoint."""
    energy = (motion.speeds**2 / 2 + gravity_mps2 * motion.keypoints[:-1, :, 2]).sum(axis=1)
    return float(present(energy, 2).std(ddof=1))


def momentum_change(motion: Motion) -> Floats:
    return norms(motion.accelerations.sum(axis=1))


def penetration(motion: Motion) -> Floats:
    return motion.overlaps_mm


def self_collisions(motion: Motion) -> Floats:
    return above(motion.overlaps_mm, CONTACT_MM)


def balance_margin(motion: Motion) -> Floats:
    """Positive where the centre of mass is over the box round the feet."""
    body, feet = motion.robot.body, motion.robot.settings.feet
    if not feet or body.total_mass_kg <= 0:
        raise Unavailable("missing_input:masses in the URDF" if feet else "missing_input:feet")
    centre = body.centres_of_mass(motion.placements)[:, :2]
    soles = body.positions(motion.placements, feet)[:, :, :2]
    inside = np.minimum(centre - soles.min(axis=1), soles.max(axis=1) - centre) + FOOT_REACH_M
    return np.maximum(inside.min(axis=1), 0) - norms(np.minimum(inside, 0))  # type: ignore[no-any-return]
