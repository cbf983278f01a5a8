import pytest

from physgrade.errors import InputError
from physgrade.wording import share
from tests.trees import DENSE, clip, rows_of, summary_of


def test_scored_and_unscored_add_up_to_the_distinct_clips():
    repeated = f"{DENSE}/episode_000000/pred_all_views.mp4"
    clips = [
        clip(rigidity=99),
        clip(status="failed", error="cannot decode /data/x/a.mp4"),
        clip(None, None, None, None),
        clip(teleport=None, coverage={"n_frames_scored": 8}),
        clip(rigidity=6, video=repeated),
    ]
    summary = summary_of(clips)
    counts = [summary[f"n_{what}"] for what in ("clips", "unscored", "duplicates", "partial", "truncated")]
    assert counts == [2, 2, 1, 1, 1]
    assert summary["unscored"][0]["reason"] == "cannot decode (the rest is not published)"
    assert [row["physics_severity"] for row in rows_of(clips)] == [2, 1]


def test_the_median_is_the_upper_middle_level_and_the_histogram_has_all_keys():
    summary = summary_of([clip(), clip(rigidity=20)])
    assert summary["median_severity"] == 4
    assert summary["severity_histogram"] == {"1": 1, "2": 0, "3": 0, "4": 1, "5": 0}
    assert summary["severity_histogram_by_metric"]["teleport"] == {"1": 2, "2": 0, "3": 0, "4": 0, "5": 0}


def test_the_share_with_events_is_among_traced_clips():
    traced = [clip(traces={"rigidity": [peak]}) for peak in (1, 1, 50)]
    assert summary_of([*traced, clip()])["pct_with_violation"] == 33.3
    assert summary_of([clip()])["pct_with_violation"] is None


def test_the_worst_are_ordered_by_severity_events_and_video():
    clips = [clip(rigidity=20), clip(rigidity=20, traces={"rigidity": [50]}), clip(rigidity=20), clip(rigidity=40)]
    assert [entry["episode"][-1] for entry in summary_of(clips)["worst_5"]] == ["3", "1", "0", "2"]


def test_the_rate_beyond_gt_needs_twenty_traced_real_clips():
    generated, real = [clip(traces={"rigidity": [50, 0, 50]}, frames=500)], [clip(traces={"rigidity": [1]})]
    assert summary_of(generated, real * 20)["beyond_gt_per_1000_frames"] == 4
    assert summary_of(generated, real * 19)["beyond_gt_per_1000_frames"] is None


def test_a_frozen_clip_is_clean_but_counted_as_too_smooth():
    assert summary_of([clip(jerk=2.4), clip(jerk=2.5)])["n_too_smooth"] == 1
    assert summary_of([clip(jerk=0)], [])["n_too_smooth"] is None


def test_an_axis_on_which_real_footage_is_severe_is_unreliable():
    summary = summary_of([clip()], [clip(rigidity=1), clip(rigidity=25)])
    assert summary["unreliable_axes"] == ["rigidity"]
    assert summary["gt_control"]["median_severity"] == 4


@pytest.mark.parametrize("folder", ["pred", "gt"])
def test_a_cell_fails_if_no_clip_of_either_folder_can_be_scored(folder):
    good, bad = [clip()], [clip(status="failed")]
    with pytest.raises(InputError, match=f"^{folder}/results.jsonl has no clip that can be scored"):
        summary_of(*((bad, good) if folder == "pred" else (good, bad)))


def test_a_share_is_never_rounded_to_none_or_all():
    assert [share(part, 300) for part in (None, 0, 1, 150, 299, 300)] == ["-", "0%", "<1%", "50%", ">99%", "100%"]
