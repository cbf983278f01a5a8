import shutil

import pytest

from physgrade.analysis.cells import Clips
from physgrade.analysis.compare.caveats import TOO_SMOOTH
from physgrade.analysis.compare.episodes import episodes_of
from physgrade.analysis.compare.folder import compare_stored
from physgrade.analysis.diff.folder import diff_stored
from physgrade.errors import SetupError
from physgrade.store.output import OutputFolder
from physgrade.store.running import next_start, save_stage
from tests.analysis.folders import at_levels, scored
from tests.trees import DENSE, SETUP, SVG1, clip, jsonl, write_folder

BASE = [2] * 12 + [3] * 2 + [4] * 13 + [1] * 101
WORSE = [3] * 12 + [2] * 2 + BASE[14:]


def named(method, *paths, level=1):
    return [at_levels(level, video=f"{method}/{SETUP}/{path}")[0] for path in paths]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A method for each case, all against one baseline."""
    root = tmp_path_factory.mktemp("compare")
    episode = "episode_{:06}/pred_all_views.mp4".format
    methods = {
        "dense": at_levels(*BASE),
        "svg1": at_levels(*WORSE),
        "same": at_levels(*BASE),
        "better": at_levels(*[1] * 128),
        "loser": at_levels(*[1] * 27, *[0] * 30),
        "iters": named("iters", f"iter_1/{episode(0)}", f"iter_2/{episode(0)}", f"iter_1/{episode(1)}", episode(999)),
        "no_axis": [clip(rigidity=None)] * 128,
        "own_band": at_levels(*BASE),
        "frozen": at_levels(*BASE, jerk=0.1),
        "fast": at_levels(*BASE, fps=30.0, jerk=900.0),
        "no_rate": at_levels(*BASE, fps=None),
        "tuned": at_levels(*BASE),
        "broken": at_levels(0),
    }
    write_folder(root / "source", f"own_band/{SETUP}", "gt", [clip(jerk=1.0)])
    write_folder(root / "source", f"fast/{SETUP}", "gt", [clip(jerk=900.0, fps=30.0)])
    cells = {f"{method}/{SETUP}": clips for method, clips in methods.items()}
    cells["lonely/humanoid/output/multiview/ctrlworld/makovian"] = at_levels(1)
    real = at_levels(1, 1, 1, 5, jerk=10.0)
    return scored(root, cells, real, thresholds='[cells."tuned/*".rigidity]\nedges = [100, 200, 300, 400]')


def row_of(folder, method):
    (row,) = compare_stored(folder, "dense", [method]).cells
    return row


def says(row, words):
    return any(words in caveat for caveat in row.caveats)


def test_a_cell_has_its_counts_test_and_shares(folder):
    row = row_of(folder, "svg1")
    tally = row.overall
    assert (tally.n_pairs, tally.worse, tally.tied, tally.better, tally.conclusion) == (128, 12, 114, 2, "worse")
    assert tally.p_value == tally.p_holm == pytest.approx(0.0129, abs=5e-5)
    assert tally.net_worse.value == 10 / 128
    assert (tally.severe.count, tally.baseline_severe.count, tally.gt_severe.value) == (13, 13, 0.25)
    assert [axis.worse for axis in row.axes.values()] == [0, 12, 0, 0]
    assert row.axes["jerk"].gt_severe.value == 0
    assert row.caveats == row.left_out == []


def test_p_is_adjusted_over_the_rows_shown(folder):
    comparison = compare_stored(folder, "dense", ["svg1", "same", "own_band", "tuned", "broken"])
    (tally,) = (row.overall for row in comparison.cells if row.cell == SVG1)
    assert tally.p_holm == pytest.approx(4 * tally.p_value)  # the failed cell has no test
    assert tally.conclusion == "inconclusive"


def test_all_ties_are_inconclusive(folder):
    tally = row_of(folder, "same").overall
    assert (tally.tied, tally.p_value, tally.conclusion) == (128, 1, "inconclusive")
    assert tally.net_worse.low < 0 < tally.net_worse.high


def test_a_method_does_not_win_by_losing_clips(folder):
    honest, loser = row_of(folder, "better"), row_of(folder, "loser")
    assert honest.overall.better == loser.overall.better == 27
    assert (honest.overall.conclusion, loser.overall.conclusion) == ("better", "inconclusive")
    assert says(loser, "clips that it lost")
    assert (loser.overall.n_lost, loser.n_left_out("unscored"), loser.n_left_out("unpaired")) == (101, 30, 101)


def test_iter_folders_are_ignored_but_a_repeated_episode_is_not_guessed(folder):
    row = row_of(folder, "iters")
    assert (row.overall.n_pairs, row.overall.better, row.n_left_out("ambiguous")) == (1, 1, 3)
    assert says(row, "ambiguous")
    assert 2 * row.overall.n_pairs + len(row.left_out) == 4 + 128


def test_a_pair_is_judged_on_the_axes_measured_in_both(folder):
    row = row_of(folder, "no_axis")
    assert (row.overall.tied, row.overall.baseline_severe.count, row.overall.gt_severe.count) == (128, 0, 0)
    assert (row.axes["rigidity"].n_pairs, row.axes["rigidity"].severe, row.axes["rigidity"].p_value) == (0, None, None)
    assert says(row, "without rigidity")


def test_jerk_is_judged_against_one_band(folder):
    assert folder.summary(f"own_band/{SETUP}")["median_severity"] == 5
    row = row_of(folder, "own_band")
    assert (row.overall.tied, row.band_source) == (128, DENSE)


def test_other_thresholds_and_frame_rates_are_marked_and_make_no_difference(folder):
    tuned, fast = row_of(folder, "tuned"), row_of(folder, "fast")
    assert (tuned.overall.tied, fast.overall.tied, fast.axes["jerk"].n_pairs) == (128, 128, 0)
    assert says(tuned, "thresholds differ")
    assert says(fast, "frame rates differ")
    assert says(row_of(folder, "no_rate"), "frame rate is unknown")
    assert len(compare_stored(folder).signature.thresholds) == 2


def test_frozen_clips_mark_the_cell_and_the_method(folder):
    comparison = compare_stored(folder, "dense", ["frozen"])
    for row in (*comparison.cells, *comparison.methods):
        assert (row.n_too_smooth, row.baseline_n_too_smooth, row.caveats) == (128, 0, [TOO_SMOOTH])


@pytest.mark.parametrize(("method", "why"), [("broken", "the cell failed"), ("lonely", "the baseline has no scores")])
def test_a_cell_that_cannot_be_compared_keeps_its_row(folder, method, why):
    comparison = compare_stored(folder, "dense", [method])
    for row in (*comparison.cells, *comparison.methods):
        assert (row.overall.n_pairs, row.overall.net_worse, row.overall.conclusion) == (0, None, "inconclusive")
        assert says(row, why)


def test_bad_choices_say_what_there_is(folder, tmp_path):
    with pytest.raises(SetupError, match=r"--baseline: better, dense"):
        compare_stored(folder, "dence")
    with pytest.raises(SetupError, match="matches no cell"):
        compare_stored(folder, "dense", ["svg1", "nothing"])
    with pytest.raises(SetupError, match="no run on record"):
        compare_stored(OutputFolder(tmp_path))


def test_an_episode_under_several_models_counts_once(tmp_path):
    cells = {}
    for model in "abcd":
        cells |= {DENSE.replace("ctrlworld", model): at_levels(1, 1, 1, 1)}
        cells |= {SVG1.replace("ctrlworld", model): at_levels(2, 2, 2, 2)}
    (row,) = compare_stored(scored(tmp_path, cells, real=at_levels(5, 5, jerk=10.0))).methods
    tally = row.overall
    assert (tally.worse, tally.n_episodes, tally.conclusion) == (16, 4, "inconclusive")
    assert tally.p_value == pytest.approx(2 / 2**4)
    assert says(row, "rigidity is unreliable")


def test_episodes_are_matched_across_spellings_and_told_apart_by_task_and_split():
    def clips(cell, *paths):
        return Clips(cell, [f"{cell}/{path}" for path in paths])

    flat = clips(DENSE.replace("ctrlworld", "dojo"), "iter_1/0007_pred.mp4")
    nested = clips(DENSE, "global/episode_000007.mp4", "a/episode_000001.mp4", "b/episode_000001.mp4")
    other_split = clips(DENSE.replace("makovian", "non_makovian"), "global/episode_000007.mp4")
    assert episodes_of([flat, nested, other_split]).tolist() == [0, 0, 1, 2, 3]


def test_stale_scores_and_unfinished_runs_are_read_and_marked(tmp_path):
    out = scored(tmp_path, {DENSE: at_levels(1, 1), SVG1: at_levels(2, 1)})
    (tmp_path / "thresholds.toml").write_text("[rigidity]\nedges = [8, 10, 20, 35]")
    assert says(compare_stored(out).methods[0], "stale: the thresholds changed")
    with out.locked():
        save_stage(out, next_start(out, "manual", {}).record, "scoring")
        during = compare_stored(out)
    after = compare_stored(out)
    assert during.cells[0].tallies == after.cells[0].tallies
    assert after.cells[0].overall.worse == 1
    assert "in progress" in during.notes[0]
    assert "interrupted" in after.notes[0]
    assert diff_stored(out).cells == []

    shutil.rmtree(out.tables)
    (row,) = compare_stored(out).cells
    assert row.overall.gt_severe is None
    assert says(row, "real footage is no longer")


def test_kiva_records_compare_only_with_their_own_shape_and_cuts(tmp_path):
    source, other_shape = tmp_path / "source", f"other/{SETUP}"
    series = {"jerk": [0, 0, 9e3, 9e3, 0], "rigidity": [1] * 5, "teleport": [0, 500, 500, 500, 500]}
    violations = {axis: {"per_frame": frames} for axis, frames in series.items()}
    for cell, role in ((DENSE, "pred"), (DENSE, "gt"), (SVG1, "pred")):
        (folder := source / cell / role).mkdir(parents=True)
        record = {"path": f"/data/{cell}/episode_000000/{role}_all_views.mp4", "violations": violations}
        (folder / "results.jsonl").write_bytes(jsonl([record]))
    write_folder(source, other_shape, "gt", [clip()])
    out = scored(tmp_path, {other_shape: [clip()]}, thresholds='[cells."svg1/*".kiva]\nteleport_mm_per_s = 100')
    assert out.summary(SVG1)["median_severity"] == 5
    other, svg1 = compare_stored(out).cells
    assert (other.overall.n_pairs, svg1.overall.tied, svg1.axes["teleport"].n_pairs) == (0, 1, 0)
    assert says(other, "different shapes")
    assert says(svg1, "without teleport")
