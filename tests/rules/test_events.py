import math

from tests.trees import clip, rows_of


def events_of(traces, real=None, **more):
    return rows_of([clip(traces=traces) | more], real)[0]["violations"]


def test_an_event_is_a_run_at_level_three_with_its_first_highest_frame():
    assert events_of({"rigidity": [9.9, 10, 25, 25, 9]}) == [
        {"metric": "rigidity", "frames": [1, 3], "peak_frame": 2, "peak_val": 25, "severity": 4, "beyond_gt": None}
    ]


def test_frames_are_counted_in_the_video():
    [event] = events_of({"jerk": [0, 16, 40]}, clip={"fps": 5, "stride": 2})
    assert (event["frames"], event["peak_frame"]) == ([8, 10], 10)


def test_a_run_of_flags_peaks_at_its_first_frame_with_its_share_of_the_trace():
    [event] = events_of({"teleport": [0] * 10 + [1] + [0] * 39})
    assert (event["frames"], event["peak_frame"], event["peak_val"], event["severity"]) == ([11, 11], 11, 0.02, 3)


def test_a_frame_that_is_not_finite_is_in_no_event():
    events = events_of({"rigidity": [12, math.nan, 11, math.inf]})
    assert [event["frames"] for event in events] == [[0, 0], [2, 2]]


def test_events_are_ordered_by_severity_excess_first_frame_and_axis():
    events = events_of({"rigidity": [11, 0, 11, 70, 0, 12, 0, 70], "jerk": [0, 0, 0, 0, 60]})
    assert [(event["metric"], event["frames"][0]) for event in events] == [
        ("rigidity", 2),
        ("jerk", 7),
        ("rigidity", 7),
        ("rigidity", 5),
        ("rigidity", 0),
    ]


def test_no_event_crosses_two_clips():
    rows = rows_of([clip(traces={"rigidity": [0, 50]}), clip(traces={"rigidity": [50, 0]})])
    assert [[event["frames"] for event in row["violations"]] for row in rows] == [[[1, 1]], [[0, 0]]]


def test_a_clip_without_traces_has_no_count_of_events():
    rows = rows_of([clip(), clip(traces={"rigidity": [math.nan]}), clip(traces={"rigidity": [1]})])
    assert [row["n_violation_events"] for row in rows] == [None, None, 0]


def test_beyond_gt_means_above_the_95th_percentile_of_real_peaks():
    real = [clip(traces={"rigidity": [peak]}) for peak in [1] * 38 + [20, 30, 90]]
    events = events_of({"rigidity": [21, 0, 20]}, real)
    assert [event["beyond_gt"] for event in events] == [True, False]


def test_flags_are_held_against_the_ground_truth_by_length_in_frames():
    real = [clip(traces={"teleport": [1, 1] + [0] * 98})]
    events = events_of({"teleport": [1, 1, 1, 0, 1, 1]}, real)
    assert [event["beyond_gt"] for event in events] == [True, False]
