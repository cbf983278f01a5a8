"""A cell's rollup: score_summary.json."""

import hashlib
import re
from collections import Counter
from itertools import compress
from typing import Any

import numpy as np

from physgrade.scoring.axes import AXIS_NAMES, JERK_ROW, LEVELS, SEGMENT_AXIS_NAMES
from physgrade.scoring.cell import Scores
from physgrade.scoring.flagged import mean_share
from physgrade.scoring.ground_truth import commonest_rate, jerk_gap, median
from physgrade.scoring.names import episode_of
from physgrade.scoring.severity import counted_levels
from physgrade.scoring.table import Ints
from physgrade.versions import FORMAT_VERSION, RULES_VERSION

Summary = dict[str, Any]

# The readers that `measure` writes. They name the kind of poses, and not the estimator that gave them.
_POSE_READER = re.compile(r"(q|keypoints) [0-9a-f]{8}")


def summarise(scores: Scores, scored_lines: bytes) -> Summary:
    table, control, is_scored = scores.table, scores.control, scores.is_scored
    frames = table.n_frames_scored[is_scored]
    return {
        "format_version": FORMAT_VERSION,
        "cell": table.cell,
        "band_jerk_mps3_from_gt": scores.band.jerk_mps3,
        "band_source": control.table.cell if control else None,
        "reader_id": table.reader,
        "gt_reader_id": control.table.reader if control else None,
        **_rollup(scores, control),
        "segment_axes": scores.thresholds.segments["axes"],
        "segment_cuts": {name: scores.reference.cuts.get(name) for name in SEGMENT_AXIS_NAMES},
        "worst_5": _worst(scores, 5),
        "n_unscored": int((~is_scored).sum()),
        "unscored": [
            {"video": table.videos[clip], "reason": scores.why_unscored(clip)}
            for clip in np.flatnonzero(~is_scored).tolist()
        ],
        "n_partial": int((is_scored & (scores.grades.levels == 0).any(axis=0)).sum()),
        "n_duplicates": table.n_duplicates,
        "n_truncated": int((frames < table.n_frames[is_scored]).sum()),
        "fps": _rate(scores),
        "median_frames": median(np.sort(frames[~np.isnan(frames)])),
        "gt_control": _rollup(control, control) if control else None,
        "unreliable_axes": _unreliable_axes(control) if control else [],
        **_past_limit(control),
        **_jerk_gap(scores),
        "lost_axes": _lost_axes(scores),
        "absent_axes": _absent_axes(scores),
        "signature": {
            "rules": RULES_VERSION,
            "thresholds": scores.thresholds.hash,
            "inputs": hashlib.sha256(f"{table.digest} {control.table.digest if control else ''}".encode()).hexdigest(),
            "scored": hashlib.sha256(scored_lines).hexdigest(),
        },
    }


def _rollup(scores: Scores, control: Scores | None) -> Summary:
    grades = scores.grades
    n_events, shares = scores.n_events[scores.is_traced], scores.flags.pct[scores.is_scored]
    return {
        "n_clips": int(scores.is_scored.sum()),
        "median_severity": _median_level(grades.severity),
        "severity_histogram": _histogram(grades.severity),
        "severity_histogram_by_metric": dict(zip(AXIS_NAMES, map(_histogram, grades.levels), strict=True)),
        "pct_with_violation": round(100 * int((n_events > 0).sum()) / len(n_events), 1) if len(n_events) else None,
        "beyond_gt_per_1000_frames": _beyond_gt_rate(scores, control) if control else None,
        "n_too_smooth": int(scores.grades.is_too_smooth.sum()) if grades.levels[JERK_ROW].any() else None,
        "pct_flagged": mean_share(shares),
        "n_segmented": int((~np.isnan(shares)).sum()),
    }


def _histogram(levels: Ints) -> dict[str, int]:
    counts = np.bincount(levels, minlength=LEVELS.stop).tolist()
    return {str(level): counts[level] for level in LEVELS}


def _median_level(levels: Ints) -> int | None:
    """The upper middle value, so that it is always a level."""
    measured = np.sort(levels[levels > 0])
    return int(measured[len(measured) // 2]) if len(measured) else None


def _beyond_gt_rate(scores: Scores, control: Scores) -> float | None:
    frames = float(scores.table.n_frames_scored[scores.meets_traced_gt].sum())
    if control.is_traced.sum() < scores.thresholds.events["min_gt_clips"] or not frames:
        return None
    return round(1000 * int(scores.n_beyond_gt.sum()) / frames, 4)


def _worst(scores: Scores, count: int) -> list[Summary]:
    grades, videos = scores.grades, scores.table.videos
    # The sort is stable and the table is in the order of `video`, which breaks ties.
    clips = np.lexsort((-scores.n_events, -grades.severity))[:count].tolist()
    return [
        {
            "video": videos[clip],
            "episode": episode_of(videos[clip]),
            "severity": int(grades.severity[clip]),
            "headline": AXIS_NAMES[grades.headline[clip]] if grades.severity[clip] > 1 else None,
            "n_violations": int(scores.n_events[clip]) if scores.is_traced[clip] else None,
        }
        for clip in clips
        if scores.is_scored[clip]
    ]


def _rate(scores: Scores) -> float | None:
    """None unless every clip states its rate, the ground truth's too."""
    if any(np.isnan(side.table.fps[side.is_scored]).any() for side in (scores, scores.control) if side):
        return None
    return commonest_rate(scores.table.fps[scores.is_scored])


def _unreliable_axes(control: Scores) -> list[str]:
    limit = control.thresholds.ground_truth["unreliable_level"]
    medians = map(_median_level, counted_levels(control.grades.levels, control.thresholds))
    return [name for name, level in zip(AXIS_NAMES, medians, strict=True) if level and level >= limit]


def _past_limit(control: Scores | None) -> Summary:
    """The joint that is past its limit in the most real clips, at its furthest. Only our own records name joints."""
    by_axis = control.table.culprits.values() if control else ()
    if not (culprits := [named["joint_limit"] for named in by_axis if "joint_limit" in named]):
        return {}
    [(joint, _)] = Counter(culprit["name"] for culprit in culprits).most_common(1)
    worst = max((culprit for culprit in culprits if culprit["name"] == joint), key=lambda culprit: abs(culprit["by"]))
    return {"gt_past_limit": {"name": joint, "by": worst["by"], "unit": worst["unit"]}}


def _jerk_gap(scores: Scores) -> Summary:
    if not scores.control or not _POSE_READER.fullmatch(scores.table.reader or ""):
        return {}
    generated, real = (
        side.table.values[JERK_ROW, side.grades.levels[JERK_ROW] > 0] for side in (scores, scores.control)
    )
    gap = jerk_gap(float(generated.min()), float(real.max())) if generated.size and real.size else None
    return {"jerk_gap": gap} if gap else {}


def _lost_axes(scores: Scores) -> dict[str, str]:
    """The axes that most scored clips lack, each with its commonest reason. Losing one makes a cell look cleaner."""
    lost = {}
    for name, levels in zip(AXIS_NAMES, scores.grades.levels, strict=True):
        lacking = np.flatnonzero(scores.is_scored & (levels == 0)).tolist()
        if 2 * len(lacking) > scores.is_scored.sum() and name in scores.thresholds.severity_axes:
            lost[name] = Counter(scores.unmeasured(clip)[name] for clip in lacking).most_common(1)[0][0]
    return lost


def _absent_axes(scores: Scores) -> list[str]:
    """The axes that the scorer does not measure: no clip has a value on them, generated or real."""
    values = np.concatenate([side.table.values for side in (scores, scores.control) if side], axis=1)
    return list(compress(AXIS_NAMES, np.isnan(values).all(axis=1)))
