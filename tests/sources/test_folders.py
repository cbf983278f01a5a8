"""Parts of a tree, single runs, links, and where --out may be."""

import json
import shutil
from pathlib import Path

import pytest

from physgrade.errors import SetupError
from tests.sources.runs import Reading
from tests.trees import DENSE, PISA, SVG1, clip, random_clips, write_folder


@pytest.fixture
def whole(source, tmp_path):
    return Reading(source, tmp_path / "whole").files(SVG1)


@pytest.mark.parametrize("part", ["svg1", "svg1/single_arm/output", SVG1, f"{SVG1}/pred"])
def test_a_part_of_a_tree_gives_the_bytes_of_the_whole(source, whole, out, part):
    reading = Reading(source / part, out)
    assert reading.cells.keys() == {SVG1}
    assert reading.files(SVG1) == whole


def test_a_part_that_was_renamed_or_is_a_link_is_scored_as_in_the_whole(source, tmp_path, out):
    (source / "svg1").rename(tmp_path / "other disk")
    (source / "svg1_v2").symlink_to(tmp_path / "other disk")
    cell = SVG1.replace("svg1", "svg1_v2")
    assert Reading(source / "svg1_v2", out).files(cell) == Reading(source, tmp_path / "whole").files(cell)


def test_a_folder_does_not_pass_for_a_method_whose_name_it_only_begins_with(source, out):
    (source / "svg1").rename(source / "svg10")
    assert Reading(source, out).errors.keys() == {SVG1.replace("svg1", "svg10")}


def test_two_trees_below_one_source_keep_their_cells_apart(source, tmp_path, out):
    for week in ("week1", "week2"):
        shutil.copytree(source, tmp_path / "weeks" / week)
    reading = Reading(tmp_path / "weeks", out)
    assert (len(reading.cells), reading.errors) == (6, {})
    assert reading.files(f"week2/{SVG1}")[1]["band_source"] == f"week2/{DENSE}"


def test_a_single_run_is_named_by_its_records_and_takes_gt_from_the_flag(source, whole, tmp_path, out):
    run = shutil.copytree(source / SVG1 / "pred", tmp_path / "mon dossier é")
    assert Reading(run, out, gt=source / DENSE / "gt").files(SVG1) == whole


def test_a_single_run_without_dataset_paths_has_its_own_name_and_finds_its_twin(tmp_path, out):
    for side in ("pred", "gt"):
        write_folder(tmp_path, side, "run.a1x", [clip(video="/mnt/x/episode_1.mp4")])
    row = json.loads(Reading(tmp_path / "pred/run.a1x", out).lines["run.a1x"])
    assert (row["video"], row["unmeasured"]) == ("run.a1x/episode_1.mp4", {})


def test_a_single_run_that_is_emptied_fails_under_the_name_that_it_had(source, tmp_path, out):
    run = shutil.copytree(source / SVG1 / "pred", tmp_path / "run1")
    Reading(run, out)
    (run / "results.jsonl").write_bytes(b"")
    assert Reading(run, out).errors.keys() == {SVG1}


def test_links_are_followed_but_not_in_circles(source, tmp_path, out):
    write_folder(tmp_path / "elsewhere", itm := SVG1.replace("svg1", "itm"), "pred", random_clips(5))
    (source / "itm").symlink_to(tmp_path / "elsewhere/itm")
    (source / "dense/loop").symlink_to(source)
    assert Reading(source, out).lines.keys() == {DENSE, SVG1, PISA, itm}


def test_ground_truth_behind_a_broken_link_is_not_replaced_by_a_borrowed_one(source, out):
    (source / SVG1 / "gt").symlink_to("unmounted")
    [(cell, error)] = Reading(source, out).errors.items()
    assert cell == SVG1 and "broken link" in error


def test_generated_clips_are_refused_as_ground_truth(source, out):
    with pytest.raises(SetupError, match="holds generated clips"):
        Reading(source / SVG1, out, gt=source / DENSE / "pred")


def test_an_output_folder_never_hides_cells(source):
    with pytest.raises(SetupError, match="holds raw files"):
        Reading(source, source / "svg1")


def test_an_unchanged_tree_keeps_the_signature_of_its_inputs_from_the_first_release(out):
    stored = Path(__file__).parents[1] / "stored/format-1"
    reading = Reading(stored / "source", out)
    for cell in (DENSE, SVG1):
        summary = json.loads((stored / "scores" / cell / "pred/score_summary.json").read_text())
        assert reading.files(cell)[1]["signature"]["inputs"] == summary["signature"]["inputs"]
