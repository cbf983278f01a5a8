import json
from pathlib import Path

import pytest

from physgrade.errors import SetupError
from tests.trees import clip, run_flow, states, visible_files, write_folder


def test_worker_count_and_batch_size_change_no_byte_and_the_source_is_left_alone(source, tmp_path):
    before = visible_files(source)
    for name, flags in {
        "a": {},
        "b": {"workers": 3, "clips_per_task": 1},
        "c": {"workers": 2, "clips_per_task": 4},
    }.items():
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


@pytest.mark.parametrize("part", ["", "svg1"])
def test_scores_are_never_put_among_the_raw_files(source, part):
    before = visible_files(source)
    with pytest.raises(SetupError, match="never written to"):
        run_flow(source / part, source)
    assert visible_files(source) == before


def test_the_plain_script_agrees_on_a_synthetic_tree(tmp_path, out, run_module):
    run_module("benchmarks.make_dataset", tmp_path / "tree", "--methods", 2, "--clips", 0.04)
    run_flow(tmp_path / "tree", out)
    assert "48 of 48 cells agree" in run_module("benchmarks.plain_rescore", tmp_path / "tree", out, "--check")


REAL = Path(__file__).parents[3] / "shared/data/real-a1x"


@pytest.mark.skipif(not REAL.exists(), reason="the real records are not part of this repository")
def test_the_plain_script_agrees_on_real_records(out, run_module):
    run_flow(REAL, out)
    assert "2 of 2 cells agree" in run_module("benchmarks.plain_rescore", REAL, out, "--check")
