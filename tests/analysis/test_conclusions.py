"""The table of `compare`: robots apart, real footage beside them, and no conclusion that misleads."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from physgrade.analysis.cells import Clips
from physgrade.analysis.compare import text
from physgrade.analysis.compare.episodes import episodes_of
from physgrade.analysis.compare.folder import compare_stored
from physgrade.analysis.compare.plot import draw
from physgrade.cli import app
from physgrade.cli.compare_table import as_plain
from physgrade.store.output import OutputFolder
from tests.analysis.folders import at_levels, scored, write_cells
from tests.trees import DENSE, SETUP, SVG1, clip, run_flow, write_folder

REAL = Path(__file__).parents[3] / "shared" / "data" / "real-a1x"
HUMANOID = SETUP.replace("single_arm", "humanoid")
CUTS = '[cells."*/humanoid/*".segments]\ncuts = { jerk = 50, rigidity = 8 }\n'
CUTS += '[cells."own_cuts/*".segments]\ncuts = { jerk = 500, rigidity = 8 }\n'


def flagging(*counts):
    """Clean clips of four segments. In so many of each, jerk spikes above a cut of 50."""
    clips = []
    for count in counts:
        jerk = np.full(61, 9.0)
        jerk[5 : 16 * count : 16] = 60
        clips.append(clip(jerk=jerk.mean(), frames=64, traces={"jerk": jerk, "rigidity": np.ones(64)}))
    return clips


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The arm's clips have no traces, and so only levels. The humanoid's differ only in their flagged share."""
    root = tmp_path_factory.mktemp("conclusions")
    arm = {
        "dense": at_levels(5, *[3] * 99),
        "gambler": at_levels(*[5] * 16, *[2] * 84),
        "breaker": at_levels(*[5] * 9, *[2] * 91),
        "frozen": at_levels(*[1] * 100, jerk=0.0),
        "half_frozen": at_levels(*[1] * 6, jerk=0.0) + at_levels(*[1] * 94),
        "cleaner": at_levels(5, *[2] * 99),
        "loser": at_levels(*[2] * 30),
        "close": at_levels(5, *[4] * 7, *[3] * 92),
        "gone": at_levels(5, *[3] * 99),
    }
    humanoid = {"dense": flagging(*[1] * 20), "rough": flagging(*[2, 3] * 10), "own_cuts": flagging(*[3] * 20)}
    write_cells(root / "source", {f"{method}/{SETUP}": clips for method, clips in arm.items()})
    write_cells(root / "source", {f"{m}/{HUMANOID}": clips for m, clips in humanoid.items()}, flagging(1, *[0] * 19))
    scored(root, {}, thresholds=CUTS)
    shutil.rmtree(root / "source" / "gone")
    return scored(root, {}, thresholds=CUTS)


@pytest.fixture(scope="module")
def comparison(folder):
    return compare_stored(folder)


def entry_of(comparison, name):
    return next(entry for entry in comparison.entries if entry.name == name)


def test_each_robot_has_its_own_shares_beside_real_footage(comparison):
    humanoid, arm = comparison.groups
    assert (humanoid.name, arm.embodiment) == ("humanoid (ctrlworld, multiview)", "single_arm")
    shares = {entry.name: entry.flagged.value for entry in humanoid.entries}
    assert shares == pytest.approx({"real footage": 1 / 80, "dense": 0.25, "own_cuts": 0.75, "rough": 0.625})
    assert [entry.flagged for entry in arm.entries] == [None] * len(arm.entries)
    assert entry_of(comparison, "gambler").severe.count == 16


def test_the_flagged_share_finds_what_levels_miss(comparison):
    rough = entry_of(comparison, "rough")
    assert (rough.differences["flagged"].value, rough.differences["levels"].value) == (0.375, 0)
    assert rough.conclusion == "worse"
    assert comparison.groups[0].findings == [
        "own_cuts and rough are worse than dense: their flagged share is 37.5 to 50.0 points higher."
    ]


@pytest.mark.parametrize(
    ("method", "how"),
    [
        ("gambler", "84 clips at a lower level and 15 at a higher one, but it has 16 severe clips against 1"),
        ("breaker", "9 broken clips against 1"),
        ("frozen", "100 too-smooth clips against 0, which may be frozen"),
        ("half_frozen", "6 too-smooth clips against 0"),
    ],
)
def test_measures_that_disagree_are_mixed_everywhere(comparison, method, how):
    (row,), (cell,) = ([r for r in rows if r.method == method] for rows in (comparison.methods, comparison.cells))
    assert {entry_of(comparison, method).conclusion, row.overall.conclusion, cell.overall.conclusion} == {"mixed"}
    assert cell.axes["rigidity"].conclusion == "mixed"
    assert any(found.startswith(f"{method} is mixed") and how in found for found in comparison.groups[1].findings)


def test_a_method_that_is_only_better_is_better(comparison):
    assert entry_of(comparison, "cleaner").conclusion == "better"
    assert "levels" in comparison.measures  # which its conclusion rests on


def test_every_interval_agrees_with_its_conclusion(comparison):
    close, loser = entry_of(comparison, "close"), entry_of(comparison, "loser")
    assert close.differences["levels"].p_value < 0.05 < close.differences["levels"].p_holm
    assert loser.differences["levels"].p_holm < 0.05
    assert close.conclusion == loser.conclusion == "inconclusive"

    shown = [
        (entry.conclusion, [gap for measure, gap in entry.differences.items() if measure in comparison.measures])
        for entry in comparison.entries
        if entry.conclusion
    ]
    tallies = [tally for row in comparison.methods + comparison.cells for tally in row.tallies.values()]
    for conclusion, gaps in shown + [(tally.conclusion, [tally.net_worse]) for tally in tallies if tally.n_pairs]:
        is_worse, is_better = any(gap.low > 0 for gap in gaps), any(gap.high < 0 for gap in gaps)
        allowed = {"worse": [(True, False)], "better": [(False, True)], "inconclusive": [(False, False)]}
        assert (is_worse, is_better) in allowed.get(conclusion, [(True, True), (True, False), (False, True)])


def test_a_missing_cell_is_left_out_and_not_counted(folder, comparison):
    assert "gone" not in {entry.name for entry in comparison.entries} | {row.method for row in comparison.cells}
    assert "missing from the source: 1 cell" in comparison.notes[-1]
    (row,) = compare_stored(folder, cells=["[cg][lo][on]*"]).cells
    assert (row.method, row.overall.p_holm) == ("close", row.overall.p_value)


def test_the_baseline_alone_is_held_against_real_footage(folder):
    alone = compare_stored(folder, cells=["dense/humanoid"])
    real, dense = alone.entries
    assert (alone.against, real.conclusion, dense.conclusion) == ("real footage", None, "worse")
    assert dense.differences["flagged"].value == pytest.approx(0.25 - 1 / 80)
    assert text.findings(alone) == ["dense is worse than real footage: its flagged share is 25.0% against 1.2%."]


@pytest.mark.parametrize(
    ("cells", "code"), [("rough", 3), ("frozen", 3), ("dense/humanoid", 3), ("cleaner", 0), ("loser", 0)]
)
def test_the_gate_stops_what_is_worse_or_mixed(folder, cells, code, capsys):
    command = ["compare", "--out", str(folder.root), "--cells", cells, "--format", "json"]
    assert app([*command, "--fail-on-worse"]) == code
    assert json.loads(capsys.readouterr().out)["findings"]
    assert app(command) == 0


def test_the_gate_does_not_pass_a_cell_that_is_gone(folder):
    assert compare_stored(folder, cells=["cleaner"]).unchecked == []
    (reason,) = compare_stored(folder, cells=["[cg][lo][en]*"]).unchecked
    assert reason == f"gone/{SETUP} has only old scores: it is no longer in the source."


def test_levels_do_not_widen_the_table(comparison):
    lines = as_plain(comparison).splitlines()
    interval = text.difference_text(entry_of(comparison, "cleaner").differences["levels"])
    assert "net worse" not in lines[0]
    assert any(line.endswith(f"by levels, net worse % is {interval}") for line in lines)


def test_the_table_as_csv_has_every_entry(folder, comparison, capsys):
    assert app(["compare", "--out", str(folder.root), "--format", "table-csv"]) == 0
    rows = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    assert [row["method"] for row in rows] == [entry.name for entry in comparison.entries]
    (rough,) = (row for row in rows if row["method"] == "rough")
    shown = [rough[key] for key in ("embodiment", "flagged", "flagged_difference", "levels_difference", "conclusion")]
    assert shown == ["humanoid", "0.625", "0.375", "0.0", "worse"]


def test_the_plot_draws_the_intervals_and_real_footage(comparison):
    shares, differences, *_ = draw(comparison).subfigs[0].axes
    assert [label.get_text().split()[0] for label in shares.get_yticklabels()] == ["dense", "own_cuts", "rough"]
    (real,) = (line for line in shares.lines if line.get_label() == "real footage")
    assert real.get_xdata()[0] == pytest.approx(1.25)
    gap = entry_of(comparison, "rough").differences["flagged"]
    bar, point = (list(line.get_xdata()) for line in differences.lines if line.get_ydata()[0] == 2)
    assert bar + point == pytest.approx([100 * gap.low, 100 * gap.high, 37.5])


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["episode_1/seed_0", "episode_1/seed_1", "episode_2/seed_0"], [0, 0, 1]),
        (["seed_0/episode_1", "seed_1/episode_1", "seed_1/episode_2"], [0, 0, 1]),
        (["episode_01_s3", "episode_01-sample4", "episode_01/left", "episode_10"], [0, 0, 0, 1]),
        (["ep7/0", "ep7/1/full_pred", "ep8/0"], [0, 0, 1]),
        (["0007_seed1_pred", "0007_seed2_pred", "0008_seed1_pred"], [0, 0, 1]),
        (["0007_seed1", "0007_seed2"], [0, 0]),
        (["episode_1/seed_0", "episode_1/seed_1"], [0, 0]),
        (["pick/rollout_0", "pick/rollout_1", "pour/rollout_0"], [0, 0, 1]),
        (["pick/episode_1", "pour/episode_1", "pick_episode_2", "pour_episode_2"], [0, 1, 2, 3]),
        (["ep3/episode_1", "ep3/episode_2"], [0, 1]),
        (["videos/sample_0", "videos/sample_1"], [0, 1]),
        (["step_1", "step_2", "cups3", "cups4"], [0, 1, 2, 3]),
    ],
)
def test_samples_of_one_episode_are_recognised(paths, expected):
    assert episodes_of([Clips(DENSE, [f"{DENSE}/{path}.mp4" for path in paths])]).tolist() == expected


def test_five_samples_each_of_two_episodes_are_two_pieces_of_evidence(tmp_path):
    paths = [f"episode_{episode}/seed_{seed}.mp4" for episode in (1, 2) for seed in range(5)]
    cells = {cell: [clip(jerk, video=f"{cell}/{path}") for path in paths] for cell, jerk in ((DENSE, 9), (SVG1, 25))}
    found = compare_stored(scored(tmp_path, cells))
    for row in found.methods + found.cells:
        tally = row.overall
        assert (tally.worse, tally.n_episodes, tally.p_value, tally.conclusion) == (10, 2, 0.5, "inconclusive")
    svg1 = entry_of(found, "svg1")
    assert (svg1.n_episodes, svg1.conclusion) == (2, "inconclusive")
    assert "samples of one episode" in " ".join(svg1.caveats)
    assert text.findings(found)[0].endswith("With 2 episodes no difference can be significant: that takes at least 7.")


def test_splits_are_pooled_and_models_and_views_are_not(tmp_path):
    setups = [SETUP, *(SETUP.replace(*change) for change in (("mak", "non_mak"), ("ctrl", "x"), ("multi", "single")))]
    for setup in setups:
        write_folder(tmp_path / "source", f"svg1/{setup}", "pred", at_levels(2, 2))
    found = compare_stored(scored(tmp_path, {f"dense/{setup}": at_levels(1, 1) for setup in setups}))
    assert {(group.model, group.view): [entry.n_clips for entry in group.entries] for group in found.groups} == {
        ("ctrlworld", "multiview"): [6, 4, 4],
        ("ctrlworld", "singleview"): [3, 2, 2],
        ("xworld", "multiview"): [3, 2, 2],
    }


@pytest.mark.skipif(not REAL.is_dir(), reason="the real records are not at hand")
def test_the_real_clips_give_the_known_shares_and_too_little_evidence(tmp_path):
    run_flow(REAL, tmp_path)
    found = compare_stored(OutputFolder(tmp_path))
    assert np.round([100 * entry.flagged.value for entry in found.entries], 2).tolist() == [13.64, 54.17, 41.67]
    assert (found.entries[2].n_pairs, found.entries[2].conclusion) == (4, "inconclusive")
    assert "frame rate is unknown" in found.entries[2].caveats[0]
