"""Weighs the doubts about a cell's clips. Many clips with one sign show a convention; one is a broken clip."""

from collections.abc import Iterator, Sequence
from statistics import median

import numpy as np
from scipy.optimize import linear_sum_assignment

from physgrade.kinematics.angles import TURN
from physgrade.kinematics.clip_signs import ClipSigns
from physgrade.kinematics.doubts import Doubt, Weight
from physgrade.wording import counted

_SHARE_OF_REAL = 0.25  # Real footage is never broken, but fewer odd clips than this hardly move its median.
_SHARE_OF_GENERATED, _SHARE_OF_PLAIN = 1 / 3, 0.1
_LEAST_CLIPS = {Weight.PLAIN: 1, Weight.LIKELY: 1, Weight.POSSIBLE: 2, Weight.FAINT: 3}
_NOTICEABLY_ROUGHER = 1.5
_LEAST_JOINTS = 4  # Fewer can match in another order by chance.
_APART = 0.7  # radians or metres
_ABOUT_JOINTS = ("degrees", "radians", "gripper", "outside")

Suspects = list[tuple[ClipSigns, Doubt]]


def refusal_of_one(clip: ClipSigns) -> str | None:
    """For a clip whose cell is not known. Whether rounding matters depends on the real footage."""
    plain = (doubt for doubt in clip.doubts if doubt.weight is Weight.PLAIN and doubt.kind != "rounding")
    return next((f"{doubt.evidence}. {doubt.remedy}." for doubt in plain), None)


def refusal_of_real(real: Sequence[ClipSigns]) -> str | None:
    for suspects, n_telling in _by_kind(real):
        if len(suspects) > _SHARE_OF_REAL * n_telling:
            own_keys = " If only the real footage is logged so, put the keys under [gt]."
            return _describe(suspects, real, "real") + own_keys * (suspects[0][1].kind in _ABOUT_JOINTS)
    return None


def refusal_of_generated(generated: Sequence[ClipSigns], real: Sequence[ClipSigns]) -> str | None:
    band = median(jerks) if (jerks := [clip.jerk for clip in real if clip.jerk]) else None
    for suspects, n_telling in _by_kind(generated):
        kind = suspects[0][1].kind
        if kind == "rounding" and band:
            # Rounding is never the model's fault, and it matters only where it lifts a clip above the band.
            is_refused = any((clip.jerk or 0) > _NOTICEABLY_ROUGHER * band for clip, _ in suspects)
        else:
            is_refused = _is_convention([doubt.weight for _, doubt in suspects], n_telling, len(generated), bool(real))
        if is_refused:
            way_out = " To score the motion as it stands, state the joint's `scale`, even if it is 1."
            return _describe(suspects, generated, "generated") + way_out * (kind in _ABOUT_JOINTS)
    return _other_order(generated, real)


def _other_order(generated: Sequence[ClipSigns], real: Sequence[ClipSigns]) -> str | None:
    """The generated clips keep far from the real footage's poses, and would match them with their columns swapped."""
    joints = list(real[0].q_ranges) if real else []
    if (
        len(joints) < _LEAST_JOINTS
        or any(list(clip.q_ranges) != joints for clip in (*generated, *real))
        or not generated
    ):
        return None
    ours, theirs = (np.array([list(clip.q_ranges.values()) for clip in side]) for side in (generated, real))
    typical, lowest, highest = np.median(ours[..., 1], axis=0), theirs[..., 0].min(axis=0), theirs[..., 2].max(axis=0)
    readings = typical[:, None] + TURN * np.arange(-2, 3)[:, None, None]  # A whole turn changes no pose.
    misfits = np.abs(readings - np.clip(readings, lowest, highest)).min(axis=0)  # columns x joints
    as_read, at_best = misfits.diagonal(), misfits[linear_sum_assignment(misfits)]
    if (as_read > _APART).sum() < 2 or at_best.sum() > as_read.sum() / 20:
        return None
    joint = int(as_read.argmax())
    return (
        f"the two sides seem to have their columns in different orders: {joints[joint]} is typically "
        f"{typical[joint]:.3g} in the generated clips and runs from {lowest[joint]:.3g} to {highest[joint]:.3g} in the "
        "real ones, and another order would fit. In the robot file, state `columns`, and the real footage's under [gt]."
    )


def lesser_doubts(clips: Sequence[ClipSigns], side: str) -> list[str]:
    """For a cell that is not refused."""
    return [
        f"{_describe(suspects, clips, side, with_remedy=False)} That does not show a convention of the whole cell, "
        "so it is measured as it stands."
        for suspects, _ in _by_kind(clips)
        if suspects[0][1].kind != "rounding"
    ]


def _is_convention(weights: list[Weight], n_telling: int, n_clips: int, has_real: bool) -> bool:
    if n_clips == 1:
        return weights[0] is Weight.PLAIN or (weights[0] is Weight.LIKELY and not has_real)
    if weights.count(Weight.PLAIN) >= max(2, _SHARE_OF_PLAIN * n_clips):
        return True
    return len(weights) >= max(2, _SHARE_OF_GENERATED * n_telling, min(_LEAST_CLIPS[weight] for weight in weights))


def _by_kind(clips: Sequence[ClipSigns]) -> Iterator[tuple[Suspects, int]]:
    """The clips with each kind of doubt, and the number of clips that could have shown it."""
    kinds: dict[str, Suspects] = {}
    for clip in clips:
        for doubt in clip.doubts:
            kinds.setdefault(doubt.kind, []).append((clip, doubt))
    for suspects in sorted(kinds.values(), key=len, reverse=True):
        yield suspects, sum(suspects[0][1].joint not in clip.idle_joints for clip in clips)


def _describe(suspects: Suspects, clips: Sequence[ClipSigns], side: str, with_remedy: bool = True) -> str:
    clip, doubt = min(suspects, key=lambda suspect: suspect[1].weight.value)
    found = f"in {len(suspects):,} of {counted(len(clips), f'{side} clip')}, {doubt.evidence} ({clip.name})."
    return f"{found} {doubt.remedy}." if with_remedy else found
