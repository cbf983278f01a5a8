"""Pinocchio's kinematics and dynamics, for all the frames of a clip at once."""

from collections.abc import Sequence

import numpy as np
import pinocchio

from physgrade.errors import SetupError
from physgrade.kinematics.urdf import Urdf
from physgrade.scoring.table import Floats, Ints

_WIDEST_PART_M = 5  # as a radius of gyration


class Body:
    """`q` is frames x the listed joints. Any other joint follows the one that it mimics, or else rests."""

    def __init__(self, urdf: Urdf, joints: Sequence[str]) -> None:
        self._model = model = urdf.model
        movable = {
            name: model.joints[model.getJointId(name)] for name, joint in urdf.joints.items() if joint.has_one_axis
        }
        places = np.array([[joint.idx_q, joint.idx_v, joint.nq] for joint in movable.values()], int).reshape(-1, 3)
        self._plain, self._continuous = (places[places[:, 2] == size, :2].T for size in (1, 2))
        self.total_mass_kg = float(sum(inertia.mass for inertia in model.inertias))
        self._unit_mass_model = model.copy()
        for joint in range(1, model.njoints):
            self._unit_mass_model.inertias[joint] = pinocchio.Inertia.FromSphere(float(joint == 1), 1)

        # Every joint's position is `q @ coupling + rest`.
        self._coupling, self._rest = np.zeros((len(joints), model.nv)), np.zeros(model.nv)
        for name, joint in movable.items():
            leader, multiplier, offset = _leader(urdf, name, joints)
            if leader in joints:
                self._coupling[joints.index(leader), joint.idx_v] = multiplier
            else:
                offset += multiplier * float(np.clip(0, *self.limits(leader)[:2]))
            self._rest[joint.idx_v] = offset

    def limits(self, name: str) -> tuple[float, float, float, float]:
        """Lower, upper, speed and effort. What is not known is infinite: exporters write zeros for it."""
        model = self._model
        joint = model.joints[model.getJointId(name)]
        lower, upper = model.lowerPositionLimit[joint.idx_q], model.upperPositionLimit[joint.idx_q]
        if lower > upper:
            raise SetupError(f"joint {name} has its lower limit above its upper one. Swap them in the URDF.")
        if joint.nq == 2 or lower == upper == 0:
            lower, upper = -np.inf, np.inf
        speed, effort = model.velocityLimit[joint.idx_v], model.effortLimit[joint.idx_v]
        return lower, upper, speed if speed > 0 else np.inf, effort if effort > 0 else np.inf

    def why_no_torques(self) -> str | None:
        """A reason for the record."""
        if pinocchio.computeTotalMass(self._model) <= 0:
            return "missing_input:masses in the URDF"
        for name, part in list(zip(self._model.names, self._model.inertias, strict=True))[1:]:
            if (inertia := part.inertia.max()) > max(part.mass * _WIDEST_PART_M**2, 1):
                return (
                    f"degenerate_input:the URDF gives the {part.mass:.2g} kg on {name} an inertia of "
                    f"{inertia:.3g} kg m^2, which must be in another unit"
                )
        return None

    def carriers(self, links: Sequence[str]) -> Ints:
        """The joint that each link is fixed to, as a column of `placements`."""
        return np.array([self._frame(link).parentJoint for link in links], np.int64)

    def placements(self, q: Floats) -> Floats:
        """Frames x joints x 3 x 4: the rotation and then the translation, in the base frame."""
        return self._placements(self._configurations(q))

    def random_placements(self, count: int) -> Floats:
        """With every joint of the URDF moved on its own, listed or not. The same each time."""
        moves = np.random.default_rng(0).uniform(-2, 2, (count, self._model.nv))
        neutral = pinocchio.neutral(self._model)
        return self._placements(np.array([pinocchio.integrate(self._model, neutral, move) for move in moves]))

    def positions(self, placements: Floats, links: Sequence[str], offsets_m: Floats | None = None) -> Floats:
        """Frames x links x 3: each link's origin, or the point at an offset in its own frame."""
        local = np.ones((len(links), 4))
        local[:, :3] = 0 if offsets_m is None else offsets_m
        weights = np.zeros((self._model.njoints, 4, len(links)))
        for column, (frame, point) in enumerate(zip(map(self._frame, links), local, strict=True)):
            weights[frame.parentJoint, :, column] = frame.placement.homogeneous @ point
        return np.ascontiguousarray(_weighted(placements, weights).swapaxes(1, 2))

    def torques(self, q: Floats, speeds: Floats, accelerations: Floats) -> Floats:
        """Frames x the listed joints. A joint also bears the load of those that mimic it."""
        states = self._configurations(q).T, (speeds @ self._coupling).T, (accelerations @ self._coupling).T
        torques: Floats = pinocchio.rneaInParallel(1, pinocchio.ModelPool(self._model, 1), *states)
        return (self._coupling @ torques.reshape(self._model.nv, len(q))).T

    def centres_of_mass(self, placements: Floats) -> Floats:
        """Of the whole robot. Pinocchio's `centerOfMass` leaves out the links that are fixed to the base."""
        moments = np.array([inertia.mass * np.append(inertia.lever, 1) for inertia in self._model.inertias])
        return _weighted(placements, moments / self.total_mass_kg)

    def _frame(self, link: str) -> pinocchio.Frame:
        return self._model.frames[self._model.getFrameId(link, pinocchio.BODY)]

    def _configurations(self, q: Floats) -> Floats:
        """Pinocchio keeps a continuous joint as a cosine and a sine."""
        values = q @ self._coupling + self._rest
        configurations = np.tile(pinocchio.neutral(self._model), (len(q), 1))
        configurations[:, self._plain[0]] = values[:, self._plain[1]]
        configurations[:, self._continuous[0]] = np.cos(values[:, self._continuous[1]])
        configurations[:, self._continuous[0] + 1] = np.sin(values[:, self._continuous[1]])
        return configurations

    def _placements(self, configurations: Floats) -> Floats:
        """The static regressor is every joint's translation and rotation side by side, over the total mass.

        On a model of unit mass, one call thus gives what `data.oMi` gives at several times the cost.
        """
        model, data, n_frames = self._unit_mass_model, self._unit_mass_model.createData(), len(configurations)
        found = np.array([pinocchio.computeStaticRegressor(model, data, one) for one in configurations])
        columns = found.reshape(n_frames, 3, model.njoints - 1, 4)
        placements = np.empty((n_frames, 3, model.njoints, 4))  # in this order, `_weighted` need not copy it
        placements[:, :, 0] = np.eye(3, 4)
        placements[:, :, 1:, :3], placements[:, :, 1:, 3] = columns[..., 1:], columns[..., 0]
        return placements.swapaxes(1, 2)


def _weighted(placements: Floats, weights: Floats) -> Floats:
    """Places a point of each joint, given in that joint's frame as x, y, z and a weight, and adds them up."""
    return np.tensordot(placements, weights, axes=([1, 3], [0, 1]))


def _leader(urdf: Urdf, name: str, listed: Sequence[str]) -> tuple[str, float, float]:
    """The joint at the end of a chain of mimics, with the multiplier and offset from it to this one."""
    leader, multiplier, offset = name, 1.0, 0.0
    for _ in urdf.joints:
        if leader in listed or not (mimic := urdf.joints[leader].mimic):
            return leader, multiplier, offset
        leader, multiplier, offset = mimic.joint, multiplier * mimic.multiplier, offset + multiplier * mimic.offset
        if leader not in urdf.joints or not urdf.joints[leader].has_one_axis:
            break
    raise SetupError(f"joint {name} mimics {leader!r}, which is no joint that moves on its own. Correct the URDF.")
