"""The flagged share in an output folder: its tables, its history, and two readings from outside."""

import re
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import physgrade
from benchmarks.make_sweep import runs_of, write_run
from physgrade.analysis.stored import current_cells
from physgrade.cli.report import report_run
from physgrade.store.output import OutputFolder
from tests.trees import DENSE, PISA, SVG1, random_clips, run_flow, visible_files, write_folder

FROZEN = Path(__file__).parents[2] / "examples/kiva-frozen.toml"
REAL = Path(__file__).parents[3] / "shared/data/real-sweep"
RIGIDITY_CUT = "segments]\ncuts = { rigidity = 3 }"


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    root = tmp_path_factory.mktemp("flagged")
    write_folder(root / "source", DENSE, "gt", random_clips(0, 25))
    write_folder(root / "source", PISA, "gt", random_clips(9, 25, roughness=3))
    for seed, cell in enumerate((DENSE, SVG1, PISA), 1):
        write_folder(root / "source", cell, "pred", random_clips(min(seed, 2), 25, roughness=1.3))
    run_flow(root / "source", root / "scores")
    return root


@pytest.fixture
def copy(first_run, tmp_path):
    shutil.copytree(first_run, tmp_path, dirs_exist_ok=True)
    (settings := tmp_path / "scores/.physgrade/settings.json").write_text(
        settings.read_text().replace(str(first_run), str(tmp_path))
    )
    return tmp_path


def test_each_real_clip_has_one_row_however_many_cells_borrow_it(first_run):
    scores = physgrade.load(first_run / "scores")
    real = pq.read_table(first_run / "scores/physgrade/real_clips.parquet").to_pylist()
    assert [(row["cell"], row["state"]) for row in real] == [(DENSE, "current")] * 25 + [(PISA, "current")] * 25
    for cell in scores.cells.to_pylist():
        theirs = [row["pct_flagged"] for row in real if row["gt_id"] == cell["gt_id"]]
        ours = [row["pct_flagged"] for row in scores.clips.to_pylist() if row["cell"] == cell["cell"]]
        assert (cell["pct_flagged"], cell["gt_pct_flagged"]) == pytest.approx((sum(ours) / 25, sum(theirs) / 25))


def test_the_table_of_a_run_has_each_share_under_a_name_of_its_own(first_run, capsys):
    status, cells = current_cells(out := OutputFolder(first_run / "scores"))
    shares = {"n_severe": 5, "gt_n_severe": 1, "pct_flagged": 30, "gt_pct_flagged": 10}
    rows = {name: cell.row | shares for name, cell in cells.items()}
    report_run(status.run, rows, out)
    header, first, *rest = (re.split(" {2,}", line) for line in capsys.readouterr().out.splitlines())
    shown = dict(zip(header, first, strict=False))
    names = "severe", "real severe", "flagged", "real flagged"
    assert [shown[name] for name in names] == ["20%", "4%", "30.0%", "10.0%"]
    assert "A flagged share needs" not in str(rest)

    report_run(status.run, rows | {SVG1: rows[SVG1] | {"pct_flagged": None}}, out)
    assert "A flagged share needs" in capsys.readouterr().out


def test_a_cell_is_judged_under_the_baselines_cuts(first_run):
    cells = current_cells(OutputFolder(first_run / "scores"))[1]
    # The two have the same clips, but one has rougher real footage of its own.
    assert cells[PISA].pct_flagged.mean() < cells[SVG1].pct_flagged.mean()
    assert cells[PISA].pct_flagged_under(cells[DENSE]).tolist() == cells[SVG1].pct_flagged.tolist()
    assert cells[SVG1].real_pct_flagged.mean() == pytest.approx(cells[SVG1].row["gt_pct_flagged"])


def test_whatif_foretells_what_diff_reports_of_new_cuts_and_the_tables_are_as_if_new(copy):
    (file := copy / "cuts.toml").write_text(f"[cells.svg1.{RIGIDITY_CUT}")
    (foretold,) = physgrade.whatif(copy / "scores", thresholds=file).cells
    (copy / "scores/physgrade/real_clips.parquet").unlink()
    run_flow(None, copy / "scores", thresholds=file)
    assert physgrade.diff(copy / "scores").cells == [foretold]
    assert foretold.causes[0].text == "the thresholds changed: segments.cuts from {} to {rigidity = 3}"
    assert foretold.new_pct_flagged > foretold.old_pct_flagged
    assert {
        (clip.causes, clip.old == clip.new, clip.new_pct_flagged > clip.old_pct_flagged) for clip in foretold.clips
    } == {(("thresholds",), True, True)}
    run_flow(copy / "source", copy / "anew", thresholds=file)
    assert visible_files(copy / "scores") == visible_files(copy / "anew")
    assert pq.read_table(copy / "scores/physgrade/real_clips.parquet").num_rows == 75


def test_new_real_footage_replaces_the_old_and_diff_names_the_cuts(copy):
    write_folder(copy / "source", PISA, "gt", random_clips(9, 26))
    run_flow(None, copy / "scores")
    (changed,) = physgrade.diff(copy / "scores").cells
    assert "its segment cuts went from" in changed.causes[0].text
    assert physgrade.load(copy / "scores").real_clips["cell"].to_pylist() == [DENSE] * 25 + [PISA] * 26


def test_a_clip_that_moves_because_other_axes_count_is_put_down_to_the_thresholds(first_run, tmp_path):
    (file := tmp_path / "axes.toml").write_text('[severity]\naxes = ["joint_limit"]')
    found = physgrade.whatif(first_run / "scores", thresholds=file)
    assert {(clip.new, clip.causes, len(clip.axes)) for cell in found.cells for clip in cell.clips} == {
        (1, ("thresholds",), 0)
    }
    assert [sum(row[1:]) for row in found.gt_levels.table] == [0] * 5


def test_the_plain_script_agrees_on_a_synthetic_sweep(tmp_path, run_module):
    for run in runs_of(tmp_path / "sweep", methods=2, clips=0.05):
        write_run(run)
    run_flow(tmp_path / "sweep", tmp_path / "scores")
    assert "12 of 12 cells agree" in run_module(
        "benchmarks.plain_flagged", tmp_path / "sweep", "--check", tmp_path / "scores"
    )


@pytest.mark.skipif(not REAL.exists(), reason="the real records are not in the repository")
@pytest.mark.parametrize(
    ("thresholds", "cuts", "dense", "svg1", "real"),
    [(None, [393.398, 5.9075], 54.17, 41.67, 13.64), (FROZEN, [354.3347, 8.38], 62.5, 50, 9.09)],
)
def test_the_real_clips_give_the_authors_figures(out, thresholds, cuts, dense, svg1, real):
    run_flow(REAL, out, thresholds=thresholds)
    found = [
        [*row["segment_cuts"].values(), row["pct_flagged"], row["gt_pct_flagged"]]
        for row in physgrade.load(out).cells.to_pylist()
    ]
    assert found == [pytest.approx([*cuts, share, real], abs=0.005) for share in (dense, svg1)]
