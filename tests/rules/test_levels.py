import math

import numpy as np
import pytest

from tests.trees import clip, rows_of, summary_of

# With a band of 10.
EDGES = {
    "jerk": (10, 15, 20, 30),
    "rigidity": (5, 10, 20, 35),
    "joint_limit": (0, 0.05, 0.15, 0.30),
    "teleport": (0, 0.02, 0.05, 0.10),
}
EVERY_EDGE = [(axis, level, edge) for axis, edges in EDGES.items() for level, edge in enumerate(edges, 2) if edge]


def level_of(axis, value):
    return rows_of([clip(**{axis: value})])[0]["severity_by_metric"][axis]


@pytest.mark.parametrize(("axis", "level", "edge"), EVERY_EDGE)
def test_a_value_on_an_edge_takes_the_higher_level(axis, level, edge):
    assert level_of(axis, edge) == level_of(axis, float(np.float32(edge))) == level
    assert level_of(axis, edge * 0.9999) == level - 1


@pytest.mark.parametrize("axis", EDGES)
def test_zero_is_clean(axis):
    assert level_of(axis, 0) == 1


@pytest.mark.parametrize("axis", ["joint_limit", "teleport"])
def test_any_share_above_zero_is_minor(axis):
    assert level_of(axis, 1e-9) == 2


def test_the_documented_example_clip():
    [row] = rows_of([clip(jerk=31.5, rigidity=17.8, joint_limit=0.72, teleport=0.0)], [clip(jerk=13.2)])
    assert row["severity_by_metric"] == {"jerk": 4, "rigidity": 3, "joint_limit": 5, "teleport": 1}
    assert (row["physics_severity"], row["verdict"], row["headline"]) == (5, "broken", "joint_limit")
    assert row["values"] == {
        "jerk_mps3": 31.5,
        "rigidity_worst_bone_mm": 17.8,
        "limit_violation_frac": 0.72,
        "no_teleport_frac": 0.0,
    }


def test_the_headline_has_the_greatest_excess_and_a_tie_goes_to_the_earlier_axis():
    rows = rows_of([clip(jerk=30, rigidity=70), clip(jerk=60, rigidity=70), clip()])
    assert [row["headline"] for row in rows] == ["rigidity", "jerk", None]


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (None, "no value"),
        (math.nan, "not finite"),
        (math.inf, "not finite"),
        ("0.1", "not a number"),
        (True, "not a number"),
        (-0.1, "negative"),
        (1.5, "fraction above 1"),
    ],
)
def test_an_invalid_value_is_unmeasured_and_never_clean(value, reason):
    [row] = rows_of([clip(teleport=value, traces={"teleport": [1, 1], "rigidity": [0]})])
    assert row["severity_by_metric"]["teleport"] is None
    assert row["values"]["no_teleport_frac"] is None
    assert reason in row["unmeasured"]["teleport"]
    assert row["violations"] == []


def test_the_records_own_reason_is_kept_without_machine_paths():
    given = clip(rigidity=None, metrics_unavailable={"rigidity_worst_bone_mm": "missing_input:/home/a b/rig.urdf"})
    assert rows_of([given])[0]["unmeasured"] == {"rigidity": "missing_input (the rest is not published)"}


@pytest.mark.parametrize(
    ("real", "reason"),
    [([], "no ground truth"), ([clip(jerk=0)], "is 0"), ([clip(jerk=None)], "no jerk values")],
)
def test_without_a_band_jerk_keeps_its_value_and_has_no_level(real, reason):
    [row] = rows_of([clip(jerk=99.0)], real)
    assert (row["values"]["jerk_mps3"], row["severity_by_metric"]["jerk"]) == (99.0, None)
    assert reason in row["unmeasured"]["jerk"]
    assert reason in summary_of([clip(jerk=99.0)], real)["lost_axes"]["jerk"]


def test_a_clip_at_another_rate_is_left_out_of_the_band_and_has_no_jerk_level():
    real = [clip(jerk=10), clip(jerk=20), clip(jerk=900, fps=30)]
    generated = [clip(jerk=30, fps=5.04), clip(jerk=30, fps=5.06), clip(jerk=30, fps=None)]
    assert [row["severity_by_metric"]["jerk"] for row in rows_of(generated, real)] == [4, None, 4]
    summary = summary_of(generated, real)
    assert (summary["band_jerk_mps3_from_gt"], summary["fps"]) == (15, None)


def test_a_tie_between_rates_goes_to_the_lower():
    assert summary_of([clip()], [clip(jerk=80, fps=10), clip(jerk=10, fps=5)])["band_jerk_mps3_from_gt"] == 10
