"""A robot, ready to be measured: its body, its joints' limits and its bones."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from physgrade.errors import SetupError
from physgrade.kinematics.body import Body
from physgrade.kinematics.robot_file import RobotFile, is_bare_urdf, read_robot_file
from physgrade.kinematics.urdf import Urdf
from physgrade.scoring.table import Bools, Floats, Ints

# A wrist often moves a link called `gripper_link`, so of a link only the other words count.
_GRIPPER_WORD = re.compile(r"^\S*grip|finger|jaw|claw|thumb|knuckle", re.IGNORECASE)
_RIGID_WITHIN_M = 1e-4  # URDFs round their right angles, so a fixed distance varies a little
_SHORTEST_BONE_M = 1e-3  # between points that coincide there is only noise to measure


@dataclass(frozen=True)
class Bones:
    ends: Ints  # 2 x bones: rows of the keypoints
    rest_m: Floats
    in_gripper: Bools

    def lengths_m(self, keypoints: Floats) -> Floats:
        return norms(keypoints[:, self.ends[0]] - keypoints[:, self.ends[1]])


@dataclass(frozen=True)
class Robot:
    """Arrays have an item for each column of `q`. A limit that is not known is infinite."""

    name: str
    settings: RobotFile
    urdf: Urdf
    body: Body
    bones: Bones
    lower: Floats  # widened by the margin, as is `upper`
    upper: Floats
    speed_limits: Floats
    effort_limits: Floats
    turns: Bools  # in radians; the others slide, in metres
    is_continuous: Bools
    is_bare: bool  # whether the settings are a bare URDF's defaults
    _parts: dict[tuple[str, ...], "Robot"] = field(default_factory=dict, repr=False, compare=False)

    @property
    def has_limits(self) -> Bools:
        return np.isfinite(self.lower)

    @cached_property
    def spans(self) -> Floats:
        """From limit to limit, without the margin."""
        return np.array([upper - lower for lower, upper, *_ in map(self.body.limits, self.settings.joints)])

    @cached_property
    def levers_m(self) -> Floats:
        """How far the keypoints typically move for a unit of each joint. For a wheel, that is 0."""
        count, step = len(self.turns), 1e-4
        poses = np.random.default_rng(0).uniform(-1, 1, (8, 1, count)).clip(self.lower, self.upper)
        nudged = poses + step * np.eye(count + 1, count, k=-1)
        points = self.body.positions(self.body.placements(nudged.reshape(-1, count)), self.settings.keypoints)
        points = points.reshape(len(poses), count + 1, -1, 3)
        return (norms(points[:, 1:] - points[:, :1]).mean(axis=(0, 2)) / step).round(6)  # type: ignore[no-any-return]

    @cached_property
    def is_gripper(self) -> Bools:
        """Going by the names of the joint and of the link that it moves."""
        names = [f"{name} {self.urdf.joints[name].child}" for name in self.settings.joints]
        return np.array([bool(_GRIPPER_WORD.search(name)) for name in names], bool)

    @cached_property
    def has_doubtful_order(self) -> bool:
        """Whether the defaults list a joint before its parent, which no log is likely to do."""
        joints = self.settings.joints
        return self.is_bare and any(self.urdf.joints_below(name) & set(joints[:at]) for at, name in enumerate(joints))

    def excess(self, q: Floats) -> Floats:
        """How far each value is outside its joint's limits, or 0."""
        return np.abs(q - np.clip(q, self.lower, self.upper))

    def with_only(self, joints: list[str]) -> "Robot":
        """The same robot, with its other joints at rest."""
        if (key := tuple(joints)) not in self._parts:
            self._parts[key] = _robot(self.settings.model_copy(update={"joints": joints}), self.urdf, self.is_bare)
        return self._parts[key]

    def remarks(self) -> list[str]:
        """What this robot's numbers leave out, which a user might not expect."""
        listed = np.array(self.settings.joints, str)
        unlisted = [name for name, joint in self.urdf.joints.items() if joint.kind != "fixed" and not joint.mimic]
        groups = {
            "Not in q, so held at rest": [name for name in unlisted if name not in listed],
            "No position limits in the URDF": listed[~self.has_limits].tolist(),
            "No speed limit in the URDF": listed[np.isinf(self.speed_limits)].tolist(),
            "No effort limit in the URDF": listed[np.isinf(self.effort_limits)].tolist(),
            "In no bone, so not checked for stretching": np.delete(self.settings.keypoints, self.bones.ends).tolist(),
        }
        remarks = [f"{what}: {', '.join(names)}." for what, names in groups.items() if names]
        return remarks + ([f"Torque is not measured ({why})."] if (why := self.body.why_no_torques()) else [])


def norms(vectors: Floats) -> Floats:
    """Along the last axis. For short vectors `np.linalg.norm` takes several times as long."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))  # type: ignore[no-any-return]


def load_robot(path: Path) -> Robot:
    """From a robot file or a bare URDF."""
    return _robot(*read_robot_file(path), is_bare_urdf(path))


def _robot(settings: RobotFile, urdf: Urdf, is_bare: bool) -> Robot:
    try:
        body = Body(urdf, settings.joints)
        lower, upper, speed, effort = np.array([body.limits(name) for name in settings.joints]).reshape(-1, 4).T
    except SetupError as error:
        raise SetupError(f"{settings.urdf}: {error}") from None
    kinds = np.array([urdf.joints[name].kind for name in settings.joints], str)
    margins = np.where(kinds == "prismatic", settings.limit_margin_m, settings.limit_margin_rad)
    return Robot(
        name=urdf.model.name,
        settings=settings,
        urdf=urdf,
        body=body,
        bones=_bones(settings, urdf, body),
        lower=lower - margins,
        upper=upper + margins,
        speed_limits=speed,
        effort_limits=effort,
        turns=kinds != "prismatic",
        is_continuous=kinds == "continuous",
        is_bare=is_bare,
    )


def _bones(settings: RobotFile, urdf: Urdf, body: Body) -> Bones:
    """The shortest set of fixed distances that links all the keypoints which such distances can link."""
    points = body.positions(body.random_placements(32), settings.keypoints)
    distances = norms(points[:, :, None] - points[:, None])
    rest = distances.mean(axis=0)
    is_bone = (np.ptp(distances, axis=0) < _RIGID_WITHIN_M) & (rest >= _SHORTEST_BONE_M)
    gripper = set().union(*map(urdf.links_below, settings.end_effectors)) - set(settings.end_effectors)
    in_gripper = np.array([link in gripper for link in settings.keypoints])
    # The arm is linked first, so that its bones are the same with and without keypoints on the gripper.
    # Rounding keeps the last bits of equal lengths from choosing between them.
    cost = rest.round(6) + (in_gripper[:, None] | in_gripper) * rest.max()
    ends = np.array(np.nonzero(minimum_spanning_tree(np.triu(cost * is_bone)).toarray()))
    return Bones(ends, rest[ends[0], ends[1]], in_gripper[ends[0]] | in_gripper[ends[1]])
