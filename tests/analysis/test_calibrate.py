"""Calibration on real footage. All of it is synthetic here, at the noise of each robot's reader."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from benchmarks.make_sweep import METHODS, ROBOTS, runs_of, write_run
from physgrade.analysis.calibrate.folder import calibrate_stored
from physgrade.analysis.stored import current_cells
from physgrade.analysis.whatif.folder import whatif_stored
from physgrade.errors import SetupError
from physgrade.scoring.axes import RIGIDITY
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.store.output import OutputFolder
from physgrade.store.settings import Settings, load_thresholds
from physgrade.store.setup import Setup
from tests.analysis.folders import scored
from tests.trees import DENSE, SETUP, SVG1, clip, random_clips, run_flow, write_folder

NOISY = [clip(jerk=10.0, rigidity=float(mm)) for mm in range(1, 41)]


def sweep(folder, seed, methods, thresholds=None):
    for run in runs_of(folder / "sweep", seed=seed, clips=0.35, nested=True):
        _, _, method, _, split, *_ = run
        if method in methods and split == "makovian":
            write_run(run)
    run_flow(folder / "sweep", folder / "scores", thresholds=thresholds)
    return OutputFolder(folder / "scores")


def every_file(out):
    return {path: path.read_bytes() for path in out.root.rglob("*") if path.is_file()}


def rows_by_robot(out):
    rows = [cell.row for cell in current_cells(out)[1].values()]
    return {robot: [row for row in rows if row["embodiment"] == robot] for robot in ROBOTS}


def test_the_file_fits_the_real_clips_of_another_seed_and_keeps_the_order_of_methods(tmp_path):
    methods = METHODS[0], METHODS[4], METHODS[9]
    found = calibrate_stored(first := sweep(tmp_path / "first", 0, methods))
    (file := tmp_path / "calibrated.toml").write_text(found.thresholds, "utf-8")
    assert [group.before.real_severe > 30 for group in found.groups] == [True, True, False]
    assert all(group.after.real_severe <= 5 for group in found.groups)

    for rows in rows_by_robot(sweep(tmp_path / "second", 1, methods[:1], file)).values():
        assert sum(row["gt_n_severe"] for row in rows) <= 0.05 * sum(row["gt_n_clips"] for row in rows)

    def shares():
        return np.array(
            [
                [np.mean([row["pct_flagged"] for row in rows if row["method"] == method]) for method in methods]
                for _, rows in sorted(rows_by_robot(first).items())
            ]
        )

    before = shares()
    run_flow(None, first.root, thresholds=file)
    assert np.array_equal(shares().argsort(), before.argsort())
    assert shares().mean(axis=1) == pytest.approx([group.after.generated_flagged for group in found.groups], abs=1e-3)
    assert calibrate_stored(first).thresholds == found.thresholds  # a second time, it has nothing to add


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    own = "# Our lab's.\n[teleport]\nedges = [0, 0.1, 0.2, 0.3]\n\n"
    own += '[cells."*/single_arm/output/multiview/ctrlworld".rigidity]\nedges = [4, 10, 20, 40]\n'
    return scored(tmp_path_factory.mktemp("noisy"), {DENSE: NOISY, SVG1: NOISY}, NOISY, own), own


def test_a_ladder_is_loosened_just_enough_and_never_tightened(noisy):
    found = calibrate_stored(noisy[0])
    # Two of forty may stay noticeable, so the edge must pass 38 mm.
    assert [(change.section, change.value) for change in found.groups[0].changes] == [
        ("rigidity", [15.24, 38.1, 76.2, 152.4])
    ]
    assert (found.groups[0].n_real_clips, found.groups[0].before.real_severe) == (40, 52.5)
    assert any("needs 40 real segments" in note for note in found.groups[0].notes)


def test_the_users_file_is_kept_word_for_word_and_nothing_is_written(noisy):
    out, own = noisy
    before = every_file(out)
    text = calibrate_stored(out).thresholds
    assert text.startswith(own)
    assert "of 40 real clips" in text
    assert "These values win over those above" in text
    assert ThresholdsFile.parse(text).for_cell(f"a_new_method/{SETUP}").edges(RIGIDITY)[1] == 38.1
    assert len(whatif_stored(out, ThresholdsFile.parse(text)).cells) == 2
    assert every_file(out) == before


def test_redirecting_over_the_present_file_loses_no_setting(noisy):
    out, own = noisy
    (file := out.root.parent / "thresholds.toml").write_text("")
    try:
        found = calibrate_stored(out)
        assert found.thresholds.startswith(own)
        (note,) = found.notes
        assert "without any edits that you made since" in note
        # Had the command failed, the file would have stayed empty.
        with pytest.raises(SetupError, match="sets no threshold") as refusal:
            Setup.read(out, Settings.remembered(out), keep_last_valid=False)
        assert Path(str(refusal.value).rpartition("last valid is in ")[2]).read_text() == own
    finally:
        file.write_text(own)


def test_the_command_prints_the_file_and_reports_beside_it(noisy, physgrade):
    done = physgrade("calibrate", "--out", noisy[0].root)
    assert done.stdout == json.loads(physgrade("calibrate", "--out", noisy[0].root, "--json").stdout)["thresholds"]
    assert "52.5% -> 0.0%" in done.stderr


def test_a_held_out_outlier_shows_in_the_report(tmp_path):
    real = [clip(jerk=10.0, rigidity=mm) for mm in (1.0, 2.0, 3.0, 4.0, 90.0)]
    (group,) = calibrate_stored(scored(tmp_path, {DENSE: real}, real)).groups
    assert (group.after.generated_severe, group.after.real_severe) == (0, 20)


def test_readers_are_kept_apart_and_copies_of_real_footage_count_once(tmp_path):
    def read_by(reader, clips):
        return [each | {"run": {"reader_id": reader}} for each in clips]

    odd = f'we[i]rd "é"/{SETUP}'
    for cell, reader, roughness in ((DENSE, "quiet", 0.2), (SVG1, "quiet", 0.2), (odd, "noisy", 9)):
        for role in ("pred", "gt"):
            write_folder(tmp_path / "source", cell, role, read_by(reader, random_clips(0, 25, roughness)))
    run_flow(tmp_path / "source", tmp_path / "scores")
    found = calibrate_stored(out := OutputFolder(tmp_path / "scores"))
    assert [(group.cells, group.n_real_clips) for group in found.groups] == [([DENSE, SVG1], 25), ([odd], 25)]
    file = ThresholdsFile.parse(found.thresholds)
    assert file.for_cell(SVG1).edges(RIGIDITY) == [5, 10, 20, 35]
    assert file.for_cell(odd).edges(RIGIDITY)[0] > 20
    assert "as measured by noisy, at" in found.thresholds.replace("\n# ", " ")
    assert file.warnings([DENSE, SVG1, odd]) == []

    shutil.rmtree(out.tables)
    with pytest.raises(SetupError, match="physgrade score --force"):
        calibrate_stored(out)


def test_without_real_footage_the_file_is_still_one_that_score_takes(tmp_path):
    write_folder(tmp_path / "source", SVG1, "pred", NOISY)
    run_flow(tmp_path / "source", tmp_path / "scores")
    found = calibrate_stored(OutputFolder(tmp_path / "scores"))
    (file := tmp_path / "calibrated.toml").write_text(found.thresholds, "utf-8")
    assert load_thresholds(file).hash == load_thresholds(None).hash
    assert found.groups[0].notes == ["It has no real footage, so nothing was fitted."]
