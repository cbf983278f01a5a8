"""The rows of scored.jsonl."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson

from scoring.axes import AXES, AXIS_NAMES, VERDICTS
from scoring.cell import Scores
from scoring.names import episode_of

_VALUE_KEYS = [axis.value_key for axis in AXES]
_NAMES = np.array(AXIS_NAMES, object)
_NO_YES_UNKNOWN = np.array([False, True, None], object)


def scored_lines(scores: Scores) -> bytes:
    return b"".join([orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in scored_rows(scores)])


def scored_rows(scores: Scores) -> Iterator[dict[str, Any]]:
    """Unscored clips have no row. An invalid value is NaN here, which orjson writes as null."""
    grades = scores.grades
    clips = zip(
        scores.table.videos,
        grades.severity.tolist(),
        grades.headline.tolist(),
        np.where(grades.levels > 0, grades.levels, None).T.tolist(),  # type: ignore[call-overload]
        scores.table.values.T.tolist(),
        scores.is_traced.tolist(),
        _violations(scores),
        strict=True,
    )
    for clip, (video, severity, headline, levels, values, is_traced, violations) in enumerate(clips):
        if severity:
            yield {
                "video": video,
                "episode": episode_of(video),
                "physics_severity": severity,
                "verdict": VERDICTS[severity - 1],
                "headline": AXIS_NAMES[headline] if severity > 1 else None,
                "severity_by_metric": dict(zip(AXIS_NAMES, levels, strict=True)),
                "values": dict(zip(_VALUE_KEYS, values, strict=True)),
                "n_violation_events": len(violations) if is_traced else None,
                "violations": violations,
                "unmeasured": scores.unmeasured(clip) if None in levels else {},
            }


def _violations(scores: Scores) -> Iterator[list[dict[str, Any]]]:
    """Each clip's events. They are made a clip at a time, which keeps them in the processor's cache."""
    events = scores.events.worst_first()
    beyond = np.where(np.isnan(scores.marks)[events.axis], 2, scores.is_beyond_gt(events))
    columns = (
        _NAMES[events.axis],
        events.first_frame,
        events.last_frame,
        events.peak_frame,
        events.peak_val.round(4),
        events.severity,
        _NO_YES_UNKNOWN[beyond],
    )
    start = 0
    for stop in np.cumsum(scores.n_events).tolist():
        yield [
            {
                "metric": metric,
                "frames": (first, last),
                "peak_frame": peak_frame,
                "peak_val": peak_val,
                "severity": severity,
                "beyond_gt": beyond_gt,
            }
            for metric, first, last, peak_frame, peak_val, severity, beyond_gt in zip(
                *[column[start:stop].tolist() for column in columns], strict=True
            )
        ]
        start = stop
