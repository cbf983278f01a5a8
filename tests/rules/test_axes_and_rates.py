"""Which axes count, the axes that a scorer never measures, and the frame rate of records that state none."""

from physgrade.reading import summary_caveats
from physgrade.wording import absent_axes_notes
from tests.trees import clip, rows_of, summary_of

TWO_AXES = '[severity]\naxes = ["jerk", "rigidity"]'


def test_an_axis_that_does_not_count_is_still_shown():
    (row,) = rows_of([clip(rigidity=7.0, joint_limit=0.9)], thresholds=TWO_AXES)
    assert (row["physics_severity"], row["headline"], row["severity_by_metric"]["joint_limit"]) == (2, "rigidity", 5)


def test_an_axis_that_does_not_count_is_neither_unreliable_nor_lost():
    cell = [clip(teleport=None)], [clip(joint_limit=0.9)]
    assert [(s["unreliable_axes"], list(s["lost_axes"])) for s in (summary_of(*cell), summary_of(*cell, TWO_AXES))] == [
        (["joint_limit"], ["teleport"]),
        ([], []),
    ]


def test_an_unreliable_axis_points_to_calibration():
    (note,) = summary_caveats(summary_of([clip()], [clip(rigidity=50.0)]))
    assert note.endswith("physgrade calibrate")


def test_a_clip_with_no_axis_that_counts_is_unscored_and_not_clean():
    (unscored,) = summary_of([clip(), clip(jerk=None, rigidity=None)], thresholds=TWO_AXES)["unscored"]
    assert unscored["reason"].startswith("no axis that counts towards severity was measured")


def test_a_stated_rate_fills_in_only_where_a_record_has_none():
    clips = [clip(fps=None), clip(fps=5), clip() | {"clip": {"stride": 2}}]

    def has_jerk(rate):
        rows = rows_of(clips, [clip(fps=5)], f"[records]\nfps = {rate}")
        return [row["severity_by_metric"]["jerk"] is not None for row in rows]

    assert (has_jerk(5), has_jerk(10)) == ([True, True, False], [False, True, True])
    unstated = [clip(fps=None)]
    assert [summary_of(unstated, unstated, text)["fps"] for text in ("", "[records]\nfps = 16")] == [None, 16]


def test_an_axis_that_the_scorer_never_measures_is_said_once_and_a_lost_one_on_its_cell():
    two_axes = [clip(joint_limit=None, teleport=None)]
    absent, lost = summary_of(two_axes, two_axes), summary_of(two_axes, [clip()])
    assert (absent["absent_axes"], summary_caveats(absent)) == (
        ["joint_limit", "teleport"],
        absent_axes_notes([absent]),
    )
    assert (lost["absent_axes"], len(summary_caveats(lost))) == ([], 2)

    def notes(*cells):
        rows = [row | {"cell": f"{method}/{robot}/output/v/m/s"} for row, method, robot in cells]
        return [note.partition(" values")[0] for note in absent_axes_notes(rows)]

    assert notes((absent, "a", "arm"), (absent, "b", "arm")) == ["The records have no joint_limit or teleport"]
    assert notes((absent, "a", "arm"), (absent, "b", "arm"), (lost, "a", "dog")) == [
        "The records of arm have no joint_limit or teleport"
    ]
