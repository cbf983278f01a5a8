"""When rounding refuses a cell. It lifts the jerk of generated clips, and in real footage it hides their faults.

An encoder's ticks are the exception if both sides have them, as with the 12-bit servos of an SO-101. No finer poses
exist then, and the sides compare fairly.
"""

from collections.abc import Sequence
from statistics import median

from physgrade.kinematics.clip_signs import ClipSigns
from physgrade.kinematics.doubts import SHARE_OF_REAL
from physgrade.wording import counted

_SHARE_OF_GENERATED = 0.1
_COARSER = 1.5  # times the jerk that rounding gives the real footage
_NOTICEABLY_ROUGH, _BROKEN = 1.5, 3  # times the real footage's jerk


def is_set_by_ticks(real: Sequence[ClipSigns]) -> bool:
    """Whether the ticks of the robot's encoders set the jerk of the real footage."""
    return len(_set_by_rounding(real, in_ticks=True)) > SHARE_OF_REAL * len(real)


def refusal_of_rounded_real(real: Sequence[ClipSigns]) -> str | None:
    rounded = _set_by_rounding(real, in_ticks=False)
    return _describe(rounded, real, "real") if len(rounded) > SHARE_OF_REAL * len(real) else None


def refusal_of_rounded_sides(generated: Sequence[ClipSigns], real: Sequence[ClipSigns]) -> str | None:
    if not (real_jerks := [clip.jerk for clip in real if clip.jerk]):
        # `score` may lend this cell the real footage of another, so its jerk can still count.
        rounded = _set_by_rounding(generated, in_ticks=False)
        return _describe(rounded, generated, "generated") if _are_many(rounded, generated) else None
    band = median(real_jerks)
    if is_set_by_ticks(real):
        flattered = [clip for clip in generated if not clip.is_in_ticks and 0 < (clip.jerk or 0) < _BROKEN * band]
        if 2 * len(flattered) > len(generated):
            return _describe(_set_by_rounding(real, in_ticks=True), real, "real")
    shared_jerk, has_ticks = median(map(_rounding_jerk, real)), any(clip.is_in_ticks for clip in real)
    lifted = [
        clip
        for clip in generated
        if (clip.jerk or 0) > band
        and _rounding_jerk(clip) > _COARSER * shared_jerk
        and not (has_ticks and clip.is_in_ticks)
    ]
    is_far = any(_is_set_by_rounding(clip) and (clip.jerk or 0) > _NOTICEABLY_ROUGH * band for clip in lifted)
    return _describe(lifted, generated, "generated") if is_far or _are_many(lifted, generated) else None


def _are_many(clips: Sequence[ClipSigns], generated: Sequence[ClipSigns]) -> bool:
    return len(clips) > _SHARE_OF_GENERATED * len(generated)


def _rounding_jerk(clip: ClipSigns) -> float:
    return clip.rounding.jerk_mps3 if clip.rounding else 0


def _is_set_by_rounding(clip: ClipSigns) -> bool:
    return clip.rounding is not None and clip.rounding.sets_the_jerk


def _set_by_rounding(clips: Sequence[ClipSigns], in_ticks: bool) -> list[ClipSigns]:
    return [clip for clip in clips if _is_set_by_rounding(clip) and clip.is_in_ticks == in_ticks]


def _describe(rounded: Sequence[ClipSigns], clips: Sequence[ClipSigns], side: str) -> str:
    clip = rounded[0]
    assert clip.rounding
    remedy = (
        "The other side is not rounded alike. Round it to the same steps, or to compare the two as they are"
        if clip.is_in_ticks
        else "Save the poses unrounded, in float32 or float64. If both sides have this resolution from their sensors"
    )
    return (
        f"in {len(rounded):,} of {counted(len(clips), f'{side} clip')}, {clip.rounding.evidence} ({clip.name}). "
        f"{remedy}, set accept_rounding = true in the robot file."
    )
