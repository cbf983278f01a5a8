"""The rows of scored.jsonl."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import orjson

from physgrade.scoring.axes import AXES, AXIS_NAMES, VERDICTS
from physgrade.scoring.cell import Scores
from physgrade.scoring.names import episode_of
from physgrade.scoring.table import Culprit

_VALUE_KEYS = [axis.value_key for axis in AXES]
_OPENINGS = np.array([b'{"metric":%b,"frames":[' % orjson.dumps(name) for name in AXIS_NAMES], object)
_BEYOND = (b"false", b"true", b"null")
_CLOSINGS = np.array([[b',"severity":%d,"beyond_gt":%b},' % (n, word) for word in _BEYOND] for n in range(6)], object)
_encoded = partial(orjson.dumps, option=orjson.OPT_SERIALIZE_NUMPY)


def scored_lines(scores: Scores) -> bytes:
    return b"".join([orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in scored_rows(scores)])


def scored_rows(scores: Scores) -> Iterator[dict[str, Any]]:
    """Unscored clips have no row. An invalid value is NaN here, which orjson writes as null."""
    grades, events = scores.grades, scores.events
    axes_with_events = set(
        zip(events.clip.tolist(), events.axis.tolist(), strict=True) if scores.table.culprits else ()
    )
    clips = zip(
        scores.table.videos,
        grades.severity.tolist(),
        grades.headline.tolist(),
        np.where(grades.levels > 0, grades.levels, None).T.tolist(),  # type: ignore[call-overload]
        scores.table.values.T.tolist(),
        np.where(scores.is_traced, scores.n_events, None).tolist(),  # type: ignore[call-overload]
        _violations(scores),
        zip(scores.flags.pct.tolist(), scores.flags.ranges(), strict=True),
        strict=True,
    )
    for clip, (video, severity, headline, levels, values, n_events, violations, flagged) in enumerate(clips):
        if severity:
            row = {
                "video": video,
                "episode": episode_of(video),
                "physics_severity": severity,
                "verdict": VERDICTS[severity - 1],
                "headline": AXIS_NAMES[headline] if severity > 1 else None,
                "severity_by_metric": dict(zip(AXIS_NAMES, levels, strict=True)),
                "values": dict(zip(_VALUE_KEYS, values, strict=True)),
                "pct_flagged": flagged[0],
                "flagged_segments": flagged[1],
                "n_violation_events": n_events,
                "violations": violations,
                "unmeasured": scores.unmeasured(clip) if None in levels else {},
            }
            if video in scores.table.culprits and (culprits := _culprits(scores, clip, axes_with_events)):
                row["culprits"] = culprits
            yield row


def _culprits(scores: Scores, clip: int, axes_with_events: set[tuple[int, int]]) -> dict[str, Culprit]:
    """Some bone is always the worst, so a culprit is named only where its axis has something to explain."""
    named = scores.table.culprits[scores.table.videos[clip]]
    return {
        axis: named[axis]
        for row, axis in enumerate(AXIS_NAMES)
        if axis in named and (scores.grades.levels[row, clip] > 1 or (clip, row) in axes_with_events)
    }


def _violations(scores: Scores) -> Iterator[orjson.Fragment]:
    """Each clip's events. They are most of the file, and joining encoded columns beats making a dict for each."""
    events = scores.events.worst_first()
    beyond = np.where(np.isnan(scores.marks)[events.axis], 2, scores.is_beyond_gt(events))
    pieces = [b"", b"", b'],"peak_frame":', b"", b',"peak_val":', b"", b""] * len(beyond)
    if pieces:
        pieces[0::7] = _OPENINGS[events.axis].tolist()
        pieces[1::7] = _encoded(np.column_stack([events.first_frame, events.last_frame]))[2:-2].split(b"],[")
        pieces[3::7] = _encoded(events.peak_frame)[1:-1].split(b",")
        pieces[5::7] = _encoded(events.peak_val.round(4))[1:-1].split(b",")
        pieces[6::7] = _CLOSINGS[events.severity, beyond].tolist()
    for start, stop in pairwise([0, *(7 * np.cumsum(scores.n_events)).tolist()]):
        yield orjson.Fragment(b"[%b]" % b"".join(pieces[start:stop])[:-1])
