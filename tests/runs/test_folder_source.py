import json
import shutil
from pathlib import Path

import pytest

from physgrade.errors import SetupError
from tests.trees import DENSE, SVG1, clip, random_clips, run_flow, states, visible_files, write_folder

FILES = (f"{SVG1}/pred/scored.jsonl", f"{SVG1}/pred/score_summary.json")


@pytest.mark.parametrize("part", ["svg1", "svg1/single_arm/output", SVG1, f"{SVG1}/pred"])
def test_a_part_of_a_tree_gives_the_bytes_of_the_whole(source, tmp_path, part):
    run_flow(source, tmp_path / "whole")
    assert states(run_flow(source / part, tmp_path / "part")) == {SVG1: "scored"}
    whole, of_part = visible_files(tmp_path / "whole"), visible_files(tmp_path / "part")
    assert [of_part[name] for name in FILES] == [whole[name] for name in FILES]


def test_a_lone_folder_is_named_by_its_records_and_takes_gt_from_the_flag(source, tmp_path):
    run_flow(source, tmp_path / "whole")
    lone = shutil.copytree(source / SVG1 / "pred", tmp_path / "mon dossier é")
    run_flow(lone, tmp_path / "lone", gt=source / DENSE / "gt")
    whole, of_lone = visible_files(tmp_path / "whole"), visible_files(tmp_path / "lone")
    assert [of_lone[name] for name in FILES] == [whole[name] for name in FILES]


def test_a_lone_folder_without_dataset_paths_has_its_own_name_and_finds_its_twin(tmp_path, out):
    for role in ("pred", "gt"):
        write_folder(tmp_path, role, "run.a1x", [clip(video="/mnt/x/episode_1.mp4")])
    assert states(run_flow(tmp_path / "pred/run.a1x", out)) == {"run.a1x": "scored"}
    row = json.loads((out / "run.a1x/pred/scored.jsonl").read_text())
    assert (row["video"], row["unmeasured"]) == ("run.a1x/episode_1.mp4", {})


def test_worker_count_and_batch_size_change_no_byte_and_the_source_is_left_alone(source, tmp_path):
    before = visible_files(source)
    for name, flags in {"a": {}, "b": {"workers": 3}, "c": {"workers": 2, "clips_per_task": 4}}.items():
        run_flow(source, tmp_path / name, **flags)
    assert visible_files(tmp_path / "a") == visible_files(tmp_path / "b") == visible_files(tmp_path / "c")
    assert visible_files(source) == before
    assert not any(str(tmp_path).encode() in content for content in visible_files(tmp_path / "a").values())


@pytest.mark.parametrize(
    "video", ["../../x/output/a/b/c/e.mp4", "a/../output/../../../e.mp4", "/../../output/a/../../e.mp4"]
)
def test_no_video_leads_to_a_write_outside_the_output_folder(tmp_path, video):
    lone, out = write_folder(tmp_path, "in", "lone", [clip(video=video)]), tmp_path / "a/b/c/out"
    before = set(tmp_path.rglob("*"))
    assert states(run_flow(lone, out)) == {"lone": "scored"}
    assert all(path.is_relative_to(out) or path in out.parents for path in set(tmp_path.rglob("*")) - before)
    assert ".." not in json.loads((out / "lone/pred/scored.jsonl").read_text())["video"]


def test_links_are_followed_but_not_in_circles(source, tmp_path, out):
    write_folder(tmp_path / "elsewhere", SVG1.replace("svg1", "itm"), "pred", random_clips(5))
    (source / "itm").symlink_to(tmp_path / "elsewhere/itm")
    (source / "dense/loop").symlink_to(source)
    assert len(run_flow(source, out).cells) == 4


@pytest.mark.parametrize("part", ["", "svg1"])
def test_scores_are_never_put_among_the_raw_files(source, part):
    before = visible_files(source)
    with pytest.raises(SetupError, match="never written to"):
        run_flow(source / part, source)
    assert visible_files(source) == before


def test_an_output_folder_never_hides_cells(source):
    with pytest.raises(SetupError, match="holds raw files"):
        run_flow(source, source / "svg1")


def test_a_part_that_was_renamed_or_is_a_link_is_scored_as_in_the_whole(source, tmp_path):
    (source / "svg1").rename(tmp_path / "other disk")
    (source / "svg1_v2").symlink_to(tmp_path / "other disk")
    run_flow(source, tmp_path / "whole")
    run_flow(source / "svg1_v2", tmp_path / "part")
    whole, of_part = visible_files(tmp_path / "whole"), visible_files(tmp_path / "part")
    assert all(of_part[name] == whole[name] for name in (file.replace("svg1", "svg1_v2") for file in FILES))


def test_ground_truth_behind_a_broken_link_is_not_replaced_by_a_borrowed_one(source, out):
    (source / SVG1 / "gt").symlink_to("unmounted")
    [failure] = run_flow(source, out).failures
    assert failure.cell == SVG1 and "broken link" in failure.error


def test_generated_clips_are_refused_as_ground_truth(source, out):
    with pytest.raises(SetupError, match="holds generated clips"):
        run_flow(source / SVG1, out, gt=source / DENSE / "pred")


def test_a_single_run_that_is_emptied_fails_under_the_name_that_it_had(source, tmp_path, out):
    run = shutil.copytree(source / SVG1 / "pred", tmp_path / "run1")
    run_flow(run, out)
    (run / "results.jsonl").write_bytes(b"")
    assert states(run_flow(run, out)) == {SVG1: "failed"}


def test_the_plain_script_agrees_on_a_synthetic_tree(tmp_path, out, run_module):
    run_module("benchmarks.make_dataset", tmp_path / "tree", "--methods", 2, "--clips", 0.04)
    run_flow(tmp_path / "tree", out)
    assert "48 of 48 cells agree" in run_module("benchmarks.plain_rescore", tmp_path / "tree", out, "--check")


REAL = Path(__file__).parents[3] / "shared/data/real-a1x"


@pytest.mark.skipif(not REAL.exists(), reason="the real records are not part of this repository")
def test_the_plain_script_agrees_on_real_records(out, run_module):
    run_flow(REAL, out)
    assert "2 of 2 cells agree" in run_module("benchmarks.plain_rescore", REAL, out, "--check")
