"""Why a cell's scores changed, and what each cause can reach."""

import numpy as np

from physgrade.analysis.cells import ScoredCell
from physgrade.analysis.diff.changes import Cause
from physgrade.scoring.axes import AXES
from physgrade.scoring.flagged import Cuts
from physgrade.scoring.severity import Band
from physgrade.scoring.thresholds import Thresholds, toml_value


def causes_of(old: ScoredCell, new: ScoredCell) -> list[Cause]:
    causes = []
    rules = old.signature["rules"], new.signature["rules"]
    real_changed = False
    if old.signature["inputs"] != new.signature["inputs"]:
        clips_changed, real_changed = (a != b for a, b in zip(old.input_keys, new.input_keys, strict=True))
        if rules[0] != rules[1]:  # New rules give new keys, so only the values can tell.
            clips_changed = old.clips.videos != new.clips.videos or not np.array_equal(
                old.clips.values, new.clips.values, equal_nan=True
            )
            real_changed = not clips_changed
        if clips_changed:
            causes.append(Cause("inputs", "its inputs changed"))
    moves = [f"jerk band went from {_band(old.band)} to {_band(new.band)}"] if old.band != new.band else []
    if real_changed and rules[0] == rules[1] and old.cuts != new.cuts:
        moves.append(f"segment cuts went from {_cuts(old.cuts)} to {_cuts(new.cuts)}")
    if moves:
        causes.append(Cause("band", f"the ground truth's {', and its '.join(moves)}"))
    elif real_changed:
        causes.append(Cause("band", "its ground truth changed, though not the jerk band"))
    if old.signature["thresholds"] != new.signature["thresholds"]:
        causes.append(_thresholds_cause(old, new))
    if rules[0] != rules[1]:
        causes.append(Cause("rules", f"the rules changed from version {rules[0]} to {rules[1]}"))
    return causes or [Cause("rules", "the same inputs and thresholds gave other scores, so the program changed")]


def reach_of(cause: Cause, old: ScoredCell, new: ScoredCell) -> list[bool]:
    """Whether it can change: which axes count towards severity, the level on each axis, and the flagged share."""
    if cause.kind == "band":
        levels = [axis.is_relative and old.band != new.band for axis in AXES]
        return [False, *levels, (old.cuts, old.band.fps) != (new.cuts, new.band.fps)]
    if cause.kind == "thresholds" and cause.keys:
        rates_changed = not {"ground_truth.fps_tolerance", "records.fps"}.isdisjoint(cause.keys)
        levels = [
            f"{axis.name}.edges" in cause.keys or cut_differs or (axis.is_relative and rates_changed)
            for axis, cut_differs in zip(AXES, old.cuts_differ(new), strict=True)
        ]
        segments_changed = any(key.startswith("segments.") for key in cause.keys)
        return ["severity.axes" in cause.keys, *levels, segments_changed or rates_changed]
    return [True] * (len(AXES) + 2)


def _thresholds_cause(old: ScoredCell, new: ScoredCell) -> Cause:
    if not old.thresholds or not new.thresholds:
        hashes = f"from {old.signature['thresholds']} to {new.signature['thresholds']}"
        return Cause("thresholds", f"the thresholds changed {hashes}; physgrade/thresholds/ no longer has both")
    edits = _edits(old.thresholds, new.thresholds)
    listed = ", ".join(f"{key} {edit}" for key, edit in edits.items())
    return Cause("thresholds", f"the thresholds changed: {listed}", tuple(edits))


def _edits(old: Thresholds, new: Thresholds) -> dict[str, str]:
    return {
        f"{section}.{key}": f"from {toml_value(old.sections[section][key])} to {toml_value(value)}"
        for section, values in new.sections.items()
        for key, value in values.items()
        if value != old.sections[section][key]
    }


def _cuts(cuts: Cuts) -> str:
    return " and ".join(f"{cuts[axis.name]:g} {axis.unit}" for axis in AXES if axis.name in cuts) or "none"


def _band(band: Band) -> str:
    if band.jerk_mps3 is None:
        return "none"
    return f"{band.jerk_mps3:g} m/s³" + (f" at {band.fps:g} fps" if band.fps else "")
