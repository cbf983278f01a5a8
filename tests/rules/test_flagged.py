"""The flagged share: by example, and against a slow reading that goes segment by segment."""

import json
import math
import statistics

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from physgrade.reading import summary_caveats
from physgrade.scoring.records import scored_lines
from tests.trees import clip, random_clips, rows_of, scores_of, summary_of

FIRST_FRAME = {"jerk": 3, "rigidity": 0}
REDUCE = {"jerk": max, "rigidity": statistics.median}
CUTS = "[segments]\ncuts = { jerk = 20, rigidity = 10 }\n"


def traced(jerk=(1,) * 37, rigidity=(1,) * 40, **more):
    return clip(traces={"jerk": jerk, "rigidity": rigidity}, frames=len(rigidity), **more)


def shares(clips, real=None, thresholds=CUTS):
    return [(row["pct_flagged"], row["flagged_segments"]) for row in rows_of(clips, real, thresholds)]


def test_one_frame_of_jerk_flags_a_segment_but_rigidity_needs_its_median():
    spike = [1] * 13 + [21] + [1] * 23  # at frame 16
    assert shares([traced(jerk=spike), traced(rigidity=[99] * 7 + [1] * 25 + [11] * 8)]) == [
        (33.3333, [[16, 31]]),
        (33.3333, [[32, 39]]),
    ]


def test_a_value_on_the_cut_is_not_flagged():
    assert shares([traced(jerk=[20] * 37, rigidity=[10] * 40)]) == [(0, [])]


def test_frames_are_counted_in_the_video():
    strided = traced(rigidity=[11] * 40) | {"clip": {"fps": 5, "n_frames": 40, "stride": 3}}
    assert shares([strided]) == [(100, [[0, 45], [48, 93], [96, 117]])]


def test_a_clip_without_an_axis_in_use_has_no_share_and_stays_out_of_the_mean():
    clips = [traced(rigidity=[11] * 40), clip(traces={"rigidity": [1] * 40}), traced(fps=30), clip()]
    assert shares(clips)[1:] == [(None, None)] * 3
    summary = summary_of(clips, None, CUTS)
    assert (summary["pct_flagged"], summary["n_segmented"]) == (100, 1)
    assert shares(clips, None, CUTS + 'axes = ["rigidity"]')[1:3] == [(0, [])] * 2


def test_given_cuts_need_no_ground_truth():
    assert shares([traced(jerk=[21] * 37)], real=[]) == [(100, [[0, 15], [16, 31], [32, 39]])]
    assert shares([traced(jerk=[21] * 37)], real=[], thresholds="") == [(None, None)]


@pytest.mark.parametrize(("n_real", "is_fitted"), [(19, False), (20, True)])
def test_a_cut_needs_forty_real_segments(n_real, is_fitted):
    summary = summary_of(random_clips(1), random_clips(0, n_real))
    found = [*summary["segment_cuts"].values(), summary["pct_flagged"], summary["gt_control"]["pct_flagged"]]
    assert [value is not None for value in found] == [is_fitted] * 4


def test_a_share_that_rests_on_fewer_axes_than_were_asked_for_says_so():
    summary = summary_of([traced()], [traced()], "[segments]\ncuts = { rigidity = 10 }")
    assert summary["segment_cuts"] == {"jerk": None, "rigidity": 10}
    assert [text.partition(",")[0] for text in summary_caveats(summary)] == ["the flagged share leaves out jerk"]


frames = st.lists(st.sampled_from([0, 1, 2, 3, 5, 8, math.nan, math.inf]) | st.floats(0, 9, width=32), max_size=14)
clips = st.builds(
    lambda stride, fps, **more: clip(**more) | {"clip": {"fps": fps, "n_frames": 17, "stride": stride}},
    jerk=st.sampled_from([5, 5, 5, None]),
    rigidity=st.sampled_from([5, 5, 5, None]),
    stride=st.integers(1, 3),
    fps=st.sampled_from([5, 5, 5, 5, 30]),
    traces=st.fixed_dictionaries({"rigidity": frames}, optional={"jerk": frames}),
)
rules = st.fixed_dictionaries(
    {
        "frames": st.integers(1, 6),
        "percentile": st.sampled_from([50, 80, 95]),
        "min_gt_segments": st.integers(1, 6),
        "axes": st.sampled_from([["jerk", "rigidity"], ["jerk"], ["rigidity"]]),
    }
)


def slow_segments(given_clip, length, rate):
    """By axis, the value of each segment that has one."""
    values = {axis: {} for axis in REDUCE}
    for (axis, reduce), value in zip(REDUCE.items(), given_clip["metrics"].values(), strict=False):
        if value is None or (axis == "jerk" and rate not in (None, given_clip["clip"]["fps"])):
            continue
        numbered = list(enumerate(given_clip["traces"].get(axis, []), FIRST_FRAME[axis]))
        for segment in range(17):
            if finite := [v for frame, v in numbered if frame // length == segment and math.isfinite(v)]:
                values[axis][segment] = reduce(finite)
    return values


def slow_share(values, cuts):
    if not cuts or None in cuts.values() or not all(values[axis] for axis in cuts):
        return None, None
    flagged = {segment for axis in cuts for segment, value in values[axis].items() if value > cuts[axis]}
    return 100 * len(flagged) / len({segment for axis in cuts for segment in values[axis]}), sorted(flagged)


def slow_mean(found):
    known = [share for share, _ in found if share is not None]
    return pytest.approx(statistics.mean(known), abs=2e-4) if known else None


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(
    st.lists(clips, min_size=1, max_size=4),
    st.lists(clips, min_size=1, max_size=8),
    rules,
    st.sampled_from([{}, {}, {"jerk": 3}, {"jerk": 5, "rigidity": 2}]),
)
def test_the_columnar_code_agrees_with_the_slow_reading_whole_or_clip_by_clip(generated, real, rule, given_cuts):
    length = rule["frames"]
    rates = [c["clip"]["fps"] for c in real if c["metrics"]["mean_jerk_mps3"] is not None]
    ours, theirs = (
        [slow_segments(c, length, min(statistics.multimode(rates), default=None)) for c in side]
        for side in (generated, real)
    )

    def cut(axis, among, fewest=1):
        values = [value for segments in among for value in segments[axis].values()]
        return given_cuts.get(axis, np.percentile(values, rule["percentile"]) if len(values) >= fewest else None)

    cuts = {axis: found for axis in rule["axes"] if (found := cut(axis, theirs, rule["min_gt_segments"])) is not None}
    expected = [slow_share(values, cuts) for values in ours]
    held_out = [
        slow_share(values, {axis: cut(axis, [v for j, v in enumerate(theirs) if j % 5 != i % 5]) for axis in cuts})
        for i, values in enumerate(theirs)
    ]

    keys = rule | {f"cuts.{axis}": value for axis, value in given_cuts.items()}
    text = "[segments]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    summary = summary_of(generated, real, text)
    assert summary["segment_cuts"] == dict.fromkeys(REDUCE) | cuts
    assert (summary["pct_flagged"], summary["gt_control"]["pct_flagged"]) == (slow_mean(expected), slow_mean(held_out))
    for found, (share, flagged), each in zip(shares(generated, real, text), expected, generated, strict=True):
        stride = each["clip"]["stride"]
        ranges = flagged and [[s * length * stride, min(s * length + length - 1, 16) * stride] for s in flagged]
        assert found == (share and pytest.approx(share, abs=1e-4), ranges)
    scores = scores_of(generated, real, text)
    assert b"".join(scored_lines(scores.part(i, i + 1)) for i in range(len(generated))) == scored_lines(scores)
