"""Weighs the doubts about a cell's clips. Many clips with one sign show a convention; one is a broken clip."""

from collections.abc import Iterator, Sequence

from physgrade.kinematics.clip_signs import ClipSigns
from physgrade.kinematics.doubts import SHARE_OF_REAL, Doubt, Weight
from physgrade.kinematics.matching_sides import refusal_of_order, starts_in_degrees
from physgrade.kinematics.rounded_sides import refusal_of_rounded_real, refusal_of_rounded_sides
from physgrade.wording import counted

_SHARE_OF_GENERATED, _SHARE_OF_PLAIN = 1 / 3, 0.1
_LEAST_CLIPS = {Weight.PLAIN: 1, Weight.LIKELY: 1, Weight.POSSIBLE: 2, Weight.FAINT: 3}
_ABOUT_JOINTS = ("degrees", "radians", "gripper", "outside")
_ABOUT_LIMITS = ("gripper", "outside")  # Positions are clipped to the limits, so these hardly change the jerk.

Suspects = list[tuple[ClipSigns, Doubt]]


def refusal_of_one(clip: ClipSigns) -> str | None:
    """For a clip whose cell is not known."""
    return next((f"{doubt.evidence}. {doubt.remedy}." for doubt in clip.doubts if doubt.weight is Weight.PLAIN), None)


def refusal_of_real(real: Sequence[ClipSigns]) -> str | None:
    for suspects, n_telling in _by_kind(real):
        if len(suspects) > SHARE_OF_REAL * n_telling:
            own_keys = " If only the real footage is logged so, put the keys under [gt]."
            return _describe(suspects, real, "real") + own_keys * (suspects[0][1].kind in _ABOUT_JOINTS)
    return refusal_of_rounded_real(real)


def refusal_of_generated(generated: Sequence[ClipSigns], real: Sequence[ClipSigns]) -> str | None:
    for suspects, n_telling in _by_kind(generated):
        if _is_convention([doubt.weight for _, doubt in suspects], n_telling, len(generated), bool(real)):
            way_out = " To score the motion as it stands, state the joint's `scale`, even if it is 1."
            return _describe(suspects, generated, "generated") + way_out * (suspects[0][1].kind in _ABOUT_JOINTS)
    return refusal_of_rounded_sides(generated, real) or refusal_of_order(generated, real)


def misfits(generated: Sequence[ClipSigns], real: Sequence[ClipSigns]) -> tuple[dict[str, str], dict[str, str]]:
    """In a cell that is not refused, the generated and the real clips that fail alone, each with its reason.

    Real footage is never broken, so a sign in it is a fault of the log. One such clip would raise the percentiles
    that events and segments are held against. A generated clip fails only when it is certain to be misread.
    """

    def reason(doubt: Doubt) -> str:
        return f"is logged unlike the others: {doubt.evidence}. Save it as they are saved."

    return (
        {
            clip.name: reason(doubt)
            for clip in generated
            for doubt in clip.doubts
            if doubt.kind == "degrees" and starts_in_degrees(clip, real)
        },
        {clip.name: reason(doubt) for clip in real for doubt in clip.doubts if doubt.kind not in _ABOUT_LIMITS},
    )


def lesser_doubts(clips: Sequence[ClipSigns], side: str) -> list[str]:
    """For a cell that is not refused."""
    return [
        f"{_describe(suspects, clips, side, with_remedy=False)} That does not show a convention of the whole cell, "
        "so it is measured as it stands."
        for suspects, _ in _by_kind(clips)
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
