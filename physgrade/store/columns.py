"""The columns of the Parquet tables, and a cell's values for them."""

from collections import Counter
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from physgrade.scoring.axes import AXES, AXIS_NAMES, JERK_ROW, LEVELS, SEVERE, VERDICTS
from physgrade.scoring.cell import Scores
from physgrade.scoring.names import episode_of
from physgrade.scoring.summary import Summary
from physgrade.scoring.table import Bools
from physgrade.scoring.thresholds import hash_of_values
from physgrade.versions import RULES_VERSION

Columns = dict[str, list[Any]]


def clip_columns(scores: Scores) -> Columns:
    """A row for each line of scored.jsonl. None means not measured."""
    table, grades, flags = scores.table, scores.grades, scores.flags

    def column(values: NDArray[Any], known: Bools | None = None) -> list[Any]:
        known = values == values if known is None else known  # NaN is unequal to itself
        return np.where(known, values, None)[scores.is_scored].tolist()  # type: ignore[call-overload,no-any-return]

    videos = column(np.array(table.videos, object))
    return {
        "video": videos,
        "episode": [episode_of(video) for video in videos],
        "physics_severity": column(grades.severity),
        "verdict": column(np.array(VERDICTS, object)[grades.severity - 1]),
        "headline": column(np.array(AXIS_NAMES, object)[grades.headline], grades.severity > 1),
        **{f"severity_{name}": column(row, row > 0) for name, row in zip(AXIS_NAMES, grades.levels, strict=True)},
        **{axis.value_key: column(row) for axis, row in zip(AXES, table.values, strict=True)},
        "jerk_ratio": column(grades.ladder_inputs[JERK_ROW]),
        "too_smooth": column(scores.grades.is_too_smooth, grades.levels[JERK_ROW] > 0),
        "n_violation_events": column(scores.n_events, scores.is_traced),
        "n_beyond_gt": column(scores.n_beyond_gt, scores.meets_traced_gt),
        "fps": column(table.fps),
        "n_frames_scored": column(np.nan_to_num(table.n_frames_scored).astype(int), table.n_frames_scored >= 0),
        "pct_flagged": column(flags.pct),
        "flagged_segments": list(compress(flags.ranges(), scores.is_scored)),
    }


def real_clip_columns(control: Scores) -> Columns:
    """A row for each scored clip of a cell's ground truth."""
    clips = clip_columns(control)
    return clips | {"gt_id": [_gt_id(control)] * len(clips["video"])}


def _gt_id(control: Scores) -> str:
    return hash_of_values([RULES_VERSION, control.table.cell, control.table.digest, control.thresholds.hash])


def cell_row(scores: Scores, summary: Summary, clips: Columns) -> dict[str, Any]:
    """The summary, flattened. Keys that cells.parquet does not declare are dropped when it is written."""
    control = summary["gt_control"] or {}
    headlines = Counter(headline for headline in clips["headline"] if headline)
    return summary | {
        "record_shape": scores.table.shape,
        "gt_id": _gt_id(scores.control) if scores.control else None,
        "gt_fps": scores.band.fps,
        **{f"n_level_{level}": summary["severity_histogram"][str(level)] for level in LEVELS},
        "n_severe": n_severe(summary["severity_histogram"]),
        "main_failure": max(AXIS_NAMES, key=headlines.__getitem__) if headlines else None,
        "gt_n_clips": control.get("n_clips"),
        "gt_pct_flagged": control.get("pct_flagged"),
        "gt_n_severe": n_severe(control["severity_histogram"]) if control else None,
        "lost_axes": [{"axis": axis, "reason": reason} for axis, reason in summary["lost_axes"].items()],
    }


def n_severe(histogram: dict[str, int]) -> int:
    """Clips that are severe or broken."""
    return sum(count for level, count in histogram.items() if int(level) >= SEVERE)
