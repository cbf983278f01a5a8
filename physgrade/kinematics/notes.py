"""What a user should know about a cell that was measured: likely causes of bad scores that are not the model's."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median

from physgrade.kinematics.clip_signs import SUSPECT_RESIDUAL_MM, ClipSigns
from physgrade.kinematics.conventions import lesser_doubts
from physgrade.kinematics.measured_cell import Outcome, Receipt
from physgrade.kinematics.robot_file import RobotFile
from physgrade.kinematics.rounded_sides import is_set_by_ticks
from physgrade.scoring.ground_truth import jerk_gap
from physgrade.scoring.names import BASELINE_METHOD, under_method
from physgrade.wording import two_estimators

_RESTING_SHARE = 0.05  # of a clip's frames


def notes_on_clips(generated: Sequence[ClipSigns], real: Sequence[ClipSigns], settings: RobotFile) -> list[str]:
    clips = [*generated, *real]
    notes = [*lesser_doubts(generated, "generated"), *lesser_doubts(real, "real"), *_past_limits(real, settings)]
    if is_set_by_ticks(real):
        notes.append("the ticks of the robot's encoders set the real footage's jerk, so finer roughness goes unseen.")
    if len(sources := Counter(clip.positions_from for clip in clips)) > 1:
        notes.append(
            f"positions come from `keypoints` in {sources['keypoints']} of its clips and from `q` in {sources['q']}. "
            "Their noise differs, so their jerk does not compare. Give all the clips the same arrays."
        )
    residuals_mm = [mm for clip in clips if (mm := clip.values.get("rigidity_residual_mm")) is not None]
    if residuals_mm and (typical_mm := median(residuals_mm)) > SUSPECT_RESIDUAL_MM:
        notes.append(
            f"its bones are typically {typical_mm:.0f} mm off their lengths in the URDF. "
            "Check the order and the scale of `keypoints`, and that this is the right robot."
        )
    return notes


def _past_limits(real: Sequence[ClipSigns], settings: RobotFile) -> list[str]:
    resting = [clip for clip in real if clip.values.get("limit_violation_frac", 0) >= _RESTING_SHARE]
    culprits = [clip.past_limit for clip in resting if clip.past_limit]
    notes = []
    for (joint, unit), count in Counter((culprit["name"], culprit["unit"]) for culprit in culprits).items():
        by = max(abs(culprit["by"]) for culprit in culprits if culprit["name"] == joint)
        key, steps = f"limit_margin_{unit}", 100 if unit == "rad" else 1000
        margin = math.floor((getattr(settings, key) + by) * steps + 1.01) / steps
        notes.append(
            f"{joint} rests up to {by:.2g} {unit} past its limit in {count:,} of {len(real):,} real clips, so the "
            f"robot goes further than its URDF says, and true motion is graded down. Set {key} = {margin:g} in the "
            "robot file."
        )
    return notes


def with_notes(outcomes: Sequence[Outcome]) -> list[Outcome]:
    receipts = {outcome.cell: outcome.receipt for outcome in outcomes if outcome.receipt and not outcome.error}
    notes = {cell: (*receipt.warnings, *notes_on_sides(cell, receipts)) for cell, receipt in receipts.items()}
    return [replace(outcome, notes=notes.get(outcome.cell, ())) for outcome in outcomes]


def notes_on_sides(cell: str, receipts: Mapping[str, Receipt]) -> list[str]:
    """`receipts` has all the cells of the run, since `score` lends the baseline's ground truth to the others."""
    own = receipts[cell]
    if "pred" not in own.n_clips:
        is_lent = any(under_method(other, BASELINE_METHOD) == cell for other in receipts if other != cell)
        return [] if is_lent else ["it has only real footage, which no cell uses. To use it, name it with --gt."]
    lender = own if "gt" in own.n_clips else receipts.get(under_method(cell, BASELINE_METHOD), own)
    if "pred" not in own.jerk_ranges or "gt" not in lender.jerk_ranges:
        return []
    gap = jerk_gap(own.jerk_ranges["pred"][0], lender.jerk_ranges["gt"][1])
    return [f"{two_estimators(gap)}."] if gap else []
