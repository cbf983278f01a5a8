"""The columnar code, held against a slow reading of the rules that goes clip by clip and frame by frame."""

import json
import math
import statistics
from itertools import groupby

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from physgrade.scoring.records import scored_lines
from tests.trees import DENSE, clip, rows_of, scores_of

EDGES = {
    "jerk": (1, 1.5, 2, 3),
    "rigidity": (5, 10, 20, 35),
    "joint_limit": (0, 0.05, 0.15, 0.3),
    "teleport": (0, 0.02, 0.05, 0.1),
}
FIRST_FRAME = {"jerk": 3, "rigidity": 0, "joint_limit": 0, "teleport": 1}
FLAGS = ("joint_limit", "teleport")

# Few distinct values, many on edges, so that ties and boundaries are common.
amounts = st.sampled_from([0, 4, 5, 10, 15, 20, 30, 35, 60, 70]) | st.floats(0, 80, width=32)
shares = st.sampled_from([None, 0, 0, 0.02, 0.05, 0.1, 0.15, 0.3, 1])
levels_trace = st.lists(amounts | st.sampled_from([math.nan, math.inf]), max_size=12)
flags_trace = st.lists(st.sampled_from([0, 1, 1, math.nan]), max_size=12)
clips = st.builds(
    clip,
    jerk=st.none() | amounts,
    rigidity=amounts,
    joint_limit=shares,
    teleport=shares,
    fps=st.sampled_from([5, 5, 5, 30, None]),
    traces=st.fixed_dictionaries({}, optional={a: flags_trace if a in FLAGS else levels_trace for a in EDGES}),
)
cells = st.lists(clips, min_size=1, max_size=6)
seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)


def level(axis, value):
    return 1 + sum(value * (1 + 1e-6) >= edge for edge in EDGES[axis]) if value > 0 else 1


def is_on_rate(given_clip, rate):
    return rate is None or given_clip["clip"]["fps"] in (None, rate)


def slow_clip(given_clip, band, rate):
    """Its levels by axis, its events, and its traced axes."""
    scales = dict.fromkeys(EDGES, 1) | {"jerk": band if is_on_rate(given_clip, rate) else None}
    values = dict(zip(EDGES, given_clip["metrics"].values(), strict=True))
    levels = {a: level(a, v / scales[a]) if v is not None and scales[a] else None for a, v in values.items()}
    traces = {a: t for a, t in given_clip["traces"].items() if levels[a] and any(map(math.isfinite, t))}
    events = []
    for axis, trace in traces.items():
        hot = [math.isfinite(v) and (v == 1 if axis in FLAGS else level(axis, v / scales[axis]) >= 3) for v in trace]
        for is_hot, positions in groupby(range(len(trace)), hot.__getitem__):
            if is_hot:
                run, shift = list(positions), FIRST_FRAME[axis]
                top = max(run, key=trace.__getitem__)
                peak = len(run) / len(trace) if axis in FLAGS else trace[top]
                severity = level(axis, peak / scales[axis])
                events.append(
                    {
                        "metric": axis,
                        "frames": [run[0] + shift, run[-1] + shift],
                        "peak_frame": top + shift,
                        "peak_val": float(np.round(peak, 4)),
                        "severity": severity,
                        "size": len(run) if axis in FLAGS else peak,
                        "order": (
                            -severity,
                            -peak / scales[axis] / EDGES[axis][3],
                            run[0] + shift,
                            list(EDGES).index(axis),
                        ),
                    }
                )
    return levels, sorted(events, key=lambda event: event.pop("order")), set(traces)


def slow_cell(generated, real):
    with_jerk = [c for c in real if c["metrics"]["mean_jerk_mps3"] is not None]
    rate = min(statistics.multimode(c["clip"]["fps"] for c in with_jerk if c["clip"]["fps"]), default=None)
    jerks = [c["metrics"]["mean_jerk_mps3"] for c in with_jerk if is_on_rate(c, rate)]
    band = statistics.median(jerks) if jerks else None
    control, marks = [slow_clip(c, band, rate) for c in real], {}
    for axis in EDGES:
        tops = [
            max([0] + [e["size"] for e in events if e["metric"] == axis]) for _, events, has in control if axis in has
        ]
        marks[axis] = sorted(tops)[math.ceil(0.95 * (len(tops) - 1))] if tops else None
    for levels, events, traced in (slow_clip(c, band, rate) for c in generated):
        for event in events:
            size, mark = event.pop("size"), marks[event["metric"]]
            event["beyond_gt"] = None if mark is None else size > mark
        yield levels, max(filter(None, levels.values())), events, len(events) if traced else None


@seeded
@given(cells, cells)
def test_the_columnar_code_agrees_with_the_slow_reading(generated, real):
    keys = ("severity_by_metric", "physics_severity", "violations", "n_violation_events")
    assert [tuple(row[key] for key in keys) for row in rows_of(generated, real)] == list(slow_cell(generated, real))


@seeded
@given(cells, cells, st.randoms())
def test_the_order_of_records_changes_no_score(generated, real, rng):
    named = [c | {"video": f"{DENSE}/episode_{number:06}/pred_all_views.mp4"} for number, c in enumerate(generated)]
    assert rows_of(rng.sample(named, len(named)), rng.sample(real, len(real))) == rows_of(generated, real)


@seeded
@given(cells, cells, st.integers(1, 4))
def test_the_batch_size_changes_no_byte(generated, real, size):
    scores = scores_of(generated, real)
    batches = [scored_lines(scores.part(start, start + size)) for start in range(0, len(generated), size)]
    assert b"".join(batches) == scored_lines(scores)
    assert len([json.loads(line) for line in b"".join(batches).splitlines()]) == len(generated)
