"""Generated clips that do not resemble the real footage, and would if their `q` were read in another way.

A world model starts from a real frame, so where the sides share episodes, their first poses are the best evidence.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from physgrade.kinematics.angles import TURN
from physgrade.kinematics.clip_signs import ClipSigns, JointSummary
from physgrade.scoring.table import Floats

_LEAST_JOINTS = 4  # Fewer can match in another order by chance.
_APART, _STARTS_APART = 0.7, 0.1  # radians or metres
_MANY_CLIPS = 5
_NEARER, _NEARER_IF_MANY = 20, 5  # Few clips need a closer match to rule out chance.


def starts_in_degrees(clip: ClipSigns, real: Sequence[ClipSigns]) -> bool:
    """Whether its first pose, read as degrees, is that of a real clip."""
    if (own := clip.joints) is None:
        return False
    start = np.where(own.turns, np.radians(own.start), own.start)
    starts = (other.joints.start for other in real if other.joints and other.joints.names == own.names)
    return any(_NEARER * np.linalg.norm(_wrapped(start - other)) < np.linalg.norm(other) for other in starts)


def refusal_of_order(generated: Sequence[ClipSigns], real: Sequence[ClipSigns]) -> str | None:
    ours, theirs = ([clip.joints for clip in side if clip.joints] for side in (generated, real))
    both = [*ours, *theirs]
    if not ours or not theirs or len(names := both[0].names) < _LEAST_JOINTS:
        return None
    if all(clip.is_named for clip in both) or any(clip.is_stated or clip.names != names for clip in both):
        return None
    if not (evidence := _by_first_poses(ours, theirs) or _by_ranges(ours, theirs)):
        return None
    return (
        f"the two sides seem to have their columns in different orders: {evidence}. "
        "In the robot file, state `columns`, and the real footage's under [gt]."
    )


def _by_first_poses(ours: list[JointSummary], theirs: list[JointSummary]) -> str | None:
    starts, real_starts = (_wrapped(np.array([clip.start for clip in side])) for side in (ours, theirs))
    # Sorting takes the order out of a pose. Each clip proposes the order that fits its nearest real pose best.
    nearest = real_starts[KDTree(np.sort(real_starts)).query(np.sort(starts))[1]]
    orders = np.take_along_axis(starts.argsort(), nearest.argsort().argsort(), axis=1)
    [(order, _)] = Counter(map(tuple, orders.tolist())).most_common(1)
    tree = KDTree(real_starts)
    as_read, reordered = tree.query(starts)[0], tree.query(starts[:, order])[0]
    nearer = _NEARER_IF_MANY if len(ours) >= _MANY_CLIPS else _NEARER
    if 2 * (n_fitting := (as_read > np.maximum(nearer * reordered, _STARTS_APART)).sum()) <= len(ours):
        return None
    joint = int(np.abs(starts - starts[:, order]).sum(axis=0).argmax())
    return (
        f"{n_fitting:,} of {len(ours):,} generated clips start from a real clip's pose only with "
        f"columns = {list(order)}, which has {ours[0].names[joint]} in column {order[joint]}"
    )


def _by_ranges(ours: list[JointSummary], theirs: list[JointSummary]) -> str | None:
    # With many clips on each side, the real clips' usual range tells more than their widest.
    outlying = 0.25 if min(len(ours), len(theirs)) >= _MANY_CLIPS else 0
    lowest = np.quantile([clip.lowest for clip in theirs], outlying, axis=0)
    highest = np.quantile([clip.highest for clip in theirs], 1 - outlying, axis=0)
    typical = np.median([clip.median for clip in ours], axis=0)
    readings = typical[:, None] + TURN * np.arange(-2, 3)[:, None, None]  # A whole turn changes no pose.
    misfits = np.abs(readings - np.clip(readings, lowest, highest)).min(axis=0)  # columns x joints
    as_read, at_best = misfits.diagonal(), misfits[linear_sum_assignment(misfits)]
    if (as_read > _APART).sum() < 2 or _NEARER * at_best.sum() > as_read.sum():
        return None
    joint = int(as_read.argmax())
    return (
        f"{ours[0].names[joint]} is typically {typical[joint]:.3g} in the generated clips and runs from "
        f"{lowest[joint]:.3g} to {highest[joint]:.3g} in the real ones, and another order would fit"
    )


def _wrapped(angles: Floats) -> Floats:
    return (angles + TURN / 2) % TURN - TURN / 2
