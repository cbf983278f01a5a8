import json
import shutil
from pathlib import Path

import pytest

from benchmarks import make_sweep
from physgrade.errors import SetupError
from tests.sources.runs import TAG, Reading, moved, records, write_run, write_sweep
from tests.trees import DENSE, SETUP, SVG1, clip, jsonl, random_clips, raw_files, write_folder

REAL, OF_DENSE, OF_SVG1 = records("dense", "gt"), records("dense"), records("svg1")


def with_keys(made, method, role):
    names = dict(zip(("embodiment", "_", "view", "model", "split"), SETUP.split("/"), strict=True))
    return [record | names | {"method": method, "role": role} for record in moved(made, "bench/clips")]


LAYOUTS = {
    "tree": {f"{DENSE}/gt": REAL, f"{DENSE}/pred": OF_DENSE, f"{SVG1}/pred": OF_SVG1},
    "tree with copies": {f"{DENSE}/gt": REAL, f"{DENSE}/pred": OF_DENSE, f"{SVG1}/pred": OF_SVG1, f"{SVG1}/gt": REAL},
    "tree with both sides": {f"{DENSE}/pred": OF_DENSE + REAL, f"{SVG1}/pred": OF_SVG1},
    "short tree": {"a/gt": REAL, "a/pred": OF_DENSE, "b/pred": OF_SVG1},
    "deep sweep": {f"x/y/gt/dense.{TAG}": REAL, f"x/y/pred/dense.{TAG}": OF_DENSE, f"x/y/pred/odd.{TAG}": OF_SVG1},
    "sweep with copies": {"gt/one": REAL, "gt/two": REAL, "pred/one": OF_DENSE, "pred/two": OF_SVG1},
    "single runs": {"out/one": OF_SVG1, "out/two": REAL, "scores/three/diffusion": OF_DENSE},
    "both sides": {"out/one": REAL + OF_DENSE, "out/two": OF_SVG1},
    "one file": {"": OF_SVG1 + REAL + OF_DENSE},
    "keys": {
        "bench": with_keys(OF_SVG1, "svg1", "fast") + with_keys(OF_DENSE, "dense", "") + with_keys(REAL, "", "real")
    },
    "no paths": {
        f"gt/dense.{TAG}": moved(REAL, "/scratch"),
        f"pred/dense.{TAG}": OF_DENSE,
        f"pred/svg1.{TAG}": moved(OF_SVG1, "/scratch"),
    },
}


@pytest.fixture
def sweep(tmp_path):
    return write_sweep(tmp_path / "sweep")


@pytest.fixture
def expected(sweep, tmp_path):
    lines = Reading(sweep, tmp_path / "expected").lines
    assert {cell: len(text.splitlines()) for cell, text in lines.items()} == {DENSE: 10, SVG1: 10}
    assert not any(b"no ground truth" in text for text in lines.values())
    return lines


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_same_records_give_the_same_scores_in_any_layout(layout, expected, tmp_path, out):
    for folder, made in LAYOUTS[layout].items():
        write_run(tmp_path / "runs" / folder, made)
    assert Reading(tmp_path / "runs", out).lines == expected
    again = Reading(tmp_path / "runs", out)
    assert (again.parsed, again.lines) == (set(), expected)


def test_a_synthetic_sweep_gives_the_clips_of_its_nested_twin(tmp_path):
    lines = []
    for nested in (False, True):
        for run in make_sweep.runs_of(tmp_path / f"{nested}", methods=2, clips=0.01, nested=nested):
            make_sweep.write_run(run)
        lines.append(Reading(tmp_path / f"{nested}", tmp_path / f"out{nested}").lines)
    assert lines[0] == lines[1] and len(lines[0]) == 12


@pytest.mark.parametrize("part", ["pred", f"pred/svg1.{TAG}"])
def test_a_part_of_a_sweep_borrows_from_the_rest(sweep, expected, out, part):
    assert Reading(sweep / part, out).lines[SVG1] == expected[SVG1]


def test_trace_files_with_both_sides_are_split_too(source, tmp_path, out):
    sides = {"gt": random_clips(0), "pred": random_clips(1, roughness=1.5)}
    named = [
        given | {"video": f"{DENSE}/episode_{number:06}/{side}_all_views.mp4"}
        for side, clips in sides.items()
        for number, given in enumerate(clips)
    ]
    (run := tmp_path / "run").mkdir()
    for name, content in raw_files(named).items():
        (run / name).write_bytes(content)
    assert Reading(run, out).lines == {DENSE: Reading(source, tmp_path / "tree").lines[DENSE]}


@pytest.mark.parametrize("real", ["out/dense", "gt", "out/gt", "out/real"])
def test_runs_that_name_no_cell_are_named_by_their_folders_and_still_borrow(tmp_path, out, real):
    made = {"out/dense": moved(OF_DENSE, "/v/dense"), "scores/mine/diffusion": moved(OF_SVG1, "/v/mine")}
    made[real] = made.get(real, []) + moved(REAL, "/v/real")
    for folder, in_run in made.items():
        write_run(tmp_path / "runs" / folder, in_run)
    reading = Reading(tmp_path / "runs", out)
    assert {cell: len(reading.scores(cell).control.table) for cell in reading.cells} == {"dense": 10, "mine": 10}


def test_such_runs_borrow_from_the_baseline_beside_them_at_any_depth(tmp_path, out):
    for robot, count in (("a1x", 10), ("gr1", 9)):
        write_run(tmp_path / "runs" / robot / "dense", moved(OF_DENSE + REAL[:count], "/v/dense"))
        write_run(tmp_path / "runs" / robot / "mine", moved(OF_SVG1, "/v/mine"))
    reading = Reading(tmp_path / "runs", out)
    assert [len(reading.scores(f"{robot}/mine").control.table) for robot in ("a1x", "gr1")] == [10, 9]


def test_a_baseline_of_another_name_lends_nothing_and_that_is_said(tmp_path, out):
    write_run(tmp_path / "runs/base", moved(OF_DENSE + REAL, "/v/base"))
    write_run(tmp_path / "runs/mine", moved(OF_SVG1, "/v/mine"))
    [warning] = Reading(tmp_path / "runs", out).warnings
    assert warning.startswith("mine has no ground truth. To lend it the real footage in base,")


def test_a_file_whose_records_give_only_a_method_is_split_by_it(tmp_path, out):
    made = [record | {"method": name} for name in "ab" for record in moved(OF_SVG1, f"/v/{name}")]
    reading = Reading(write_run(tmp_path / "run", made + moved(REAL, "/v/real")), out)
    assert {cell: len(reading.scores(cell).control.table) for cell in reading.cells} == {"a/run": 10, "b/run": 10}


@pytest.mark.parametrize("ending", ["_GT.MP4", "/gt.mp4", "/real.mp4"])
def test_other_spellings_of_real_footage_are_not_graded_as_generated(tmp_path, out, ending):
    real = [record | {"source_path": record["source_path"].replace("_gt.mp4", ending)} for record in REAL]
    scores = Reading(write_run(tmp_path / "run", OF_DENSE + real), out).scores(DENSE)
    assert (len(scores.table), len(scores.control.table)) == (10, 10)


@pytest.mark.parametrize(
    ("folders", "source", "cells"),
    [
        (("dense/pred", "dense/gt", "mine/pred"), "", {"dense", "mine"}),
        (("dense/pred", "dense/gt", "mine/pred"), "dense", {"dense"}),
        (("out/dense", "out/gt", "out/mine"), "", {"dense", "mine"}),
        (("pred/dense.a.b", "gt/dense.a.b", "pred/mine.a.b"), "", {"dense/a.b", "mine/a.b"}),
    ],
)
def test_a_path_through_some_output_folder_names_no_cell(tmp_path, out, folders, source, cells):
    for folder, made in zip(folders, (OF_DENSE, REAL, OF_SVG1), strict=True):
        write_run(tmp_path / "runs" / folder, moved(made, "/home/zoe/output/preview/1/videos"))
    lines = Reading(tmp_path / "runs" / source, out).lines
    assert lines.keys() == cells
    assert not any(word in text for text in lines.values() for word in (b"zoe", b"no ground truth"))


@pytest.mark.parametrize("method", ["..", "a/b", "/etc", ".physgrade", "x" * 300])
def test_a_record_cannot_name_a_place_outside_its_cell(tmp_path, out, method):
    [error] = Reading(write_run(tmp_path / "run", with_keys(OF_SVG1, method, "")), out).errors.values()
    assert "cannot name a folder" in error


@pytest.mark.parametrize(("side", "failing"), [("pred", {DENSE}), ("gt", {DENSE, SVG1})])
def test_two_runs_that_claim_one_cell_fail_it_and_are_named(sweep, out, side, failing):
    shutil.copytree(sweep / side / f"dense.{TAG}", sweep / "out/again")
    errors = Reading(sweep, out).errors
    assert errors.keys() == failing
    assert "out/again" in errors[DENSE] and f"{side}/dense.{TAG}" in errors[DENSE]


def test_a_link_to_a_run_is_no_second_run(sweep, expected, out):
    (sweep / "latest").symlink_to(f"pred/svg1.{TAG}")
    assert Reading(sweep, out).lines == expected


def test_a_run_without_a_cell_is_not_guessed_between_two(sweep, out):
    write_run(sweep / f"pred/pisa.{TAG}", records("pisa", setup=SETUP.replace("ctrlworld", "dreamgen")))
    write_run(sweep / f"pred/broken.{TAG}", moved(OF_SVG1, "/scratch"))
    [error] = Reading(sweep, out).errors.values()
    assert "names no cell" in error and "dreamgen" in error


def test_another_programs_results_are_left_out(sweep, expected, out):
    write_run(sweep / "train/a1x", [{"step": 1, "loss": 0.3}])
    reading = Reading(sweep, out)
    assert reading.lines == expected
    assert reading.warnings == ["train/a1x/results.jsonl was left out: it is not about clips."]


def test_real_footage_alone_is_not_graded_as_generated(sweep, out):
    with pytest.raises(SetupError, match="holds only real footage"):
        Reading(sweep / "gt", out)


def test_the_flag_takes_the_real_clips_of_a_file_with_both_sides(tmp_path, expected, out):
    both = write_run(tmp_path / "both", OF_DENSE + REAL)
    assert Reading(write_run(tmp_path / "run", OF_SVG1), out, gt=both).lines == {SVG1: expected[SVG1]}


def test_the_files_of_measure_are_placed_by_their_folders(tmp_path, out):
    ours = {"run": {"suite_id": "physgrade-kinematics-1"}}
    for side in ("pred", "gt"):
        write_folder(tmp_path / "raw", DENSE, side, [clip(video=f"{SVG1}/e{number}.mp4", **ours) for number in (1, 2)])
    assert len(Reading(tmp_path / "raw", out).scores(DENSE).control.table) == 2


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("dense/episode_000001/full_pred.mp4", b"video", "kinescore score --model"),
        ("dense/episode_1.npz", b"PK", "physgrade measure"),
        ("dense/episode_1.mp4", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("runs.tar.gz", b"", "unpack them"),
        ("run/results_v2.jsonl", jsonl(OF_SVG1[:1]), "name the file results.jsonl"),
        ("dense/pred/scored.jsonl", b"", "physgrade status --out"),
        ("README.md", b"", "only other files, such as README.md"),
        (".DS_Store", b"", "no files at all"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_source_without_runs_says_what_it_holds(tmp_path, out, name, content, advice):
    (file := tmp_path / "source" / name).parent.mkdir(parents=True)
    file.write_bytes(content)
    with pytest.raises(SetupError, match=advice):
        Reading(tmp_path / "source", out)


SHARED = Path(__file__).parents[3] / "shared/data"


@pytest.mark.skipif(not SHARED.exists(), reason="the real records are not part of this repository")
def test_the_real_sweep_gives_the_scores_of_its_tree(tmp_path):
    sweep, tree = (Reading(SHARED / name, tmp_path / name) for name in ("real-sweep", "real-a1x"))
    assert sweep.lines == tree.lines
    assert [len(list(map(json.loads, text.splitlines()))) for text in sweep.lines.values()] == [4, 4]
    assert {sweep.scores(cell).table.reader for cell in sweep.cells} == {"a1x_ee.a1x_sv.sv1_4x3@5e463b70"}
