"""The series that several metrics share. Each has frames on its first axis, and is NaN where a frame is missing."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from physgrade.kinematics.poses import Poses
from physgrade.kinematics.robot import norms
from physgrade.kinematics.series import has_value, without_gaps
from physgrade.scoring.table import Floats

_ON_THE_LIMIT = 1e-6  # a joint that stands on its limit can be this far past it in float32


class Unavailable(Exception):
    """A metric cannot be had. The message is its reason in the record."""


def present(series: Floats, least: int = 1) -> Floats:
    """The frames that have values, if there are enough."""
    if len(found := without_gaps(series)) < least:
        raise Unavailable("too_few_frames:too few in a row are free of NaN")
    return found


def above(series: Floats, threshold: float | Floats) -> Floats:
    """1 or 0, but NaN stays NaN: a missing frame must not count as clean."""
    return np.where(np.isnan(series), np.nan, series > threshold)


def where_present(function: Callable[[Floats], Floats], series: Floats) -> Floats:
    """For a function that cannot take NaN."""
    found = function(present(series))
    if len(found) == len(series):
        return found
    result = np.full((len(series), *found.shape[1:]), np.nan)
    result[has_value(series)] = found
    return result


class Motion:
    def __init__(self, poses: Poses) -> None:
        self.poses, self.robot = poses, poses.robot

    def rate_of(self, series: Floats) -> Floats:
        return (series[1:] - series[:-1]) * self.poses.fps

    @property
    def q_as_read(self) -> Floats:
        if self.poses.q is None:
            raise Unavailable("missing_input:q")
        return self.poses.q

    @cached_property
    def q(self) -> Floats:
        """Clipped to the limits. A continuous joint is unwrapped, so that passing a full turn is no jump."""
        q = np.clip(self.q_as_read, self.robot.lower, self.robot.upper)
        if (continuous := self.robot.is_continuous).any():
            q[:, continuous] = where_present(lambda angles: np.unwrap(angles, axis=0), q[:, continuous])
        return q

    @cached_property
    def limit_excess(self) -> Floats:
        """Rounding can put a joint that stands on its limit past it, by half of a step."""
        excess = self.robot.excess(self.q_as_read)
        return np.where(excess <= _ON_THE_LIMIT + self.poses.quanta["q"] / 2, 0, excess)

    @cached_property
    def joint_speeds(self) -> Floats:
        return self.rate_of(self.q)

    @cached_property
    def joint_accelerations(self) -> Floats:
        return self.rate_of(self.joint_speeds)

    @cached_property
    def placements(self) -> Floats:
        return where_present(self.robot.body.placements, self.q)

    @cached_property
    def keypoints(self) -> Floats:
        """As estimated, or else from forward kinematics."""
        if self.poses.keypoints is not None:
            return self.poses.keypoints
        return self.robot.body.positions(self.placements, self.robot.settings.keypoints)

    def path_of(self, link: str) -> Floats:
        if link in (names := self.robot.settings.keypoints):
            return self.keypoints[:, names.index(link)]
        return self.robot.body.positions(self.placements, [link])[:, 0]

    @cached_property
    def velocities(self) -> Floats:
        return self.rate_of(self.keypoints)

    @cached_property
    def accelerations(self) -> Floats:
        return self.rate_of(self.velocities)

    @cached_property
    def speeds(self) -> Floats:
        return norms(self.velocities)

    @cached_property
    def acceleration_norms(self) -> Floats:
        return norms(self.accelerations)

    @cached_property
    def angular_velocities(self) -> Floats:
        """A link turns as the joint that carries it does."""
        rotations = self.placements[:, self.robot.body.carriers(self.robot.settings.keypoints), :, :3]
        steps = rotations[1:] @ np.ascontiguousarray(rotations[:-1].swapaxes(2, 3))
        return where_present(_rotation_vectors, steps) * self.poses.fps

    @cached_property
    def bone_lengths_mm(self) -> Floats:
        if self.poses.keypoints is None:
            raise Unavailable("unobservable:keypoints that come from joint angles cannot stretch")
        return 1000 * self.robot.bones.lengths_m(self.poses.keypoints)

    @cached_property
    def bone_stretch_mm(self) -> Floats:
        """From each bone's median length in this clip."""
        return self.bone_lengths_mm - np.median(present(self.bone_lengths_mm, 2), axis=0)

    @cached_property
    def overlaps_mm(self) -> Floats:
        """The deepest in each frame, between spheres of different groups."""
        if not (spheres := self.robot.settings.spheres):
            raise Unavailable("missing_input:collision spheres")
        offsets = np.array([sphere.centre_m for sphere in spheres])
        centres = self.robot.body.positions(self.placements, [sphere.link for sphere in spheres], offsets)
        radii = np.array([sphere.radius_m for sphere in spheres])
        groups = np.array([sphere.group for sphere in spheres])
        deepest = np.zeros(len(centres))
        for one, group in enumerate(groups):  # a sphere at a time, since all pairs at once could fill the memory
            if (others := groups > group).any():
                overlaps = radii[one] + radii[others] - norms(centres[:, others] - centres[:, one, None])
                deepest = np.maximum(deepest, overlaps.max(axis=1))
        return 1000 * deepest


def _rotation_vectors(matrices: Floats) -> Floats:
    """By way of quaternions, since scipy's `as_rotvec` would take a fifth of the time of all the metrics."""
    rotations = Rotation.from_matrix(matrices.reshape(-1, 3, 3), assume_valid=True)  # type: ignore[call-arg]
    quaternions = rotations.as_quat().reshape(*matrices.shape[:2], 4)
    axes, cosines = quaternions[..., :3], quaternions[..., 3]
    sines = norms(axes)
    angles = np.copysign(2 * np.arctan2(sines, np.abs(cosines)), cosines)
    return axes * (angles / np.where(sines > 0, sines, 1))[..., None]  # type: ignore[no-any-return]
