import json
import shutil

import numpy as np
import pytest

from physgrade.errors import InputError
from tests.sources.runs import TAG, Reading, keep_lines, moved, records, write_run, write_sweep
from tests.trees import DENSE, PISA, SETUP, SVG1, clip, random_clips, raw_files, scores_of, write_folder

ALL = {DENSE, SVG1, PISA}


def replace_folder(source, target):
    shutil.rmtree(target)
    shutil.copytree(source, target)


def break_link(folder):
    shutil.rmtree(folder)
    folder.symlink_to("unmounted")


def other_traces(tree):
    (tree / SVG1 / "pred/traces.npz").write_bytes(raw_files(random_clips(9), SVG1)["traces.npz"])


# For each fault: how it is made, the cells that it fails, and what the message for svg1 says.
IN_A_TREE = {
    "lender is a broken link": (lambda tree: break_link(tree / "dense"), {SVG1, PISA}, "broken link"),
    "results are cut": (lambda tree: keep_lines(tree / SVG1 / "pred/results.jsonl", 3), {SVG1}, "lacks 3 of the 6"),
    "real results are cut": (lambda tree: keep_lines(tree / DENSE / "gt/results.jsonl", 1), ALL, "lacks 5 of the 6"),
    "another run's traces": (other_traces, {SVG1}, "in 6 of 6 clips"),
    "index is cut": (
        lambda tree: keep_lines(tree / SVG1 / "pred/traces_index.jsonl", 2),
        {SVG1},
        "index.jsonl lacks 4",
    ),
    "results are gone": (lambda tree: (tree / SVG1 / "pred/results.jsonl").unlink(), {SVG1}, "is missing"),
    "generated as real": (
        lambda tree: replace_folder(tree / DENSE / "pred", tree / DENSE / "gt"),
        ALL,
        "gt/results.jsonl holds generated clips",
    ),
    "real as generated": (
        lambda tree: replace_folder(tree / DENSE / "gt", tree / SVG1 / "pred"),
        {SVG1},
        "pred/results.jsonl holds real footage",
    ),
    "another method's clips": (
        lambda tree: replace_folder(tree / DENSE / "pred", tree / SVG1 / "pred"),
        {SVG1},
        f"the clips of another cell, {DENSE}",
    ),
    "mostly another method's": (
        lambda tree: write_run(tree / SVG1 / "pred", records("svg1")[:1] + records("itm")[1:]),
        {SVG1},
        "the clips of another cell, itm/",
    ),
    "another robot's footage": (
        lambda tree: write_run(
            tree / SVG1 / "gt", records("dense", "gt", setup="humanoid/output/singleview/x/makovian")
        ),
        {SVG1},
        "the clips of another cell, dense/humanoid",
    ),
}
GT, PRED = f"gt/dense.{TAG}", f"pred/svg1.{TAG}"


def unfinished(run):
    keep_lines(run / "results.jsonl", 3)
    (run / "summary.json").unlink()


IN_A_SWEEP = {
    "results are cut": (
        lambda sweep: keep_lines(sweep / PRED / "results.jsonl", 3),
        {SVG1},
        "has 3 clips, but summary",
    ),
    "real results are cut": (lambda sweep: keep_lines(sweep / GT / "results.jsonl", 1), {DENSE, SVG1}, "counts 10"),
    "results are empty": (lambda sweep: keep_lines(sweep / PRED / "results.jsonl", 0), {SVG1}, "has no records"),
    "real results are empty": (lambda sweep: keep_lines(sweep / GT / "results.jsonl", 0), {DENSE, SVG1}, "no records"),
    "an older summary": (lambda sweep: write_run(sweep / PRED, records("svg1"), n_clips=2), {SVG1}, "counts 2"),
    "summary is cut": (lambda sweep: (sweep / PRED / "summary.json").write_text('{"n_c'), {SVG1}, "not valid JSON"),
    "unfinished": (lambda sweep: unfinished(sweep / PRED), {SVG1}, "seems unfinished"),
    "real is unfinished": (lambda sweep: unfinished(sweep / GT), {DENSE, SVG1}, "seems unfinished"),
    "gt is a broken link": (lambda sweep: break_link(sweep / "gt"), {DENSE, SVG1}, "broken link"),
    "lender is a broken link": (lambda sweep: break_link(sweep / GT), {DENSE, SVG1}, "broken link"),
    "real results are gone": (lambda sweep: (sweep / GT / "results.jsonl").unlink(), {DENSE, SVG1}, "is missing"),
    "mostly generated as real": (
        lambda sweep: write_run(sweep / GT, records("dense", "gt")[:1] + records("dense")[1:]),
        {DENSE, SVG1},
        "holds generated",
    ),
    "generated as real": (lambda sweep: replace_folder(sweep / PRED, sweep / GT), {DENSE, SVG1}, "holds generated"),
}


@pytest.mark.parametrize("was_read", [False, True])
@pytest.mark.parametrize(("layout", "fault"), [*(("tree", f) for f in IN_A_TREE), *(("sweep", f) for f in IN_A_SWEEP)])
def test_incomplete_or_wrong_inputs_fail_their_cells_and_no_others(source, tmp_path, out, layout, fault, was_read):
    root = source if layout == "tree" else write_sweep(tmp_path / "sweep")
    spoil, failing, message = (IN_A_TREE if layout == "tree" else IN_A_SWEEP)[fault]
    if was_read:
        assert not Reading(root, out).errors
    spoil(root)
    errors = Reading(root, out).errors
    assert errors.keys() == failing
    assert message in errors[SVG1]
    assert Reading(root, out).errors == errors


@pytest.mark.parametrize("was_read", [False, True])
def test_a_broken_file_with_both_sides_fails_its_borrowers(tmp_path, out, was_read):
    both = write_run(tmp_path / "runs/a", records("dense") + records("dense", "gt"))
    write_run(tmp_path / "runs/b", records("svg1"))
    if was_read:
        Reading(tmp_path / "runs", out)
    (both / "results.jsonl").write_bytes((both / "results.jsonl").read_bytes()[:900])
    assert Reading(tmp_path / "runs", out).errors.keys() == {DENSE, SVG1}


def test_a_copy_of_the_generated_clips_is_no_ground_truth_even_if_their_names_do_not_tell(tmp_path, out):
    for side in ("pred", "gt"):
        write_run(tmp_path / "runs/a" / side, moved(records("svg1"), "/scratch"))
    assert "is a copy of" in Reading(tmp_path / "runs", out).errors["a"]


@pytest.mark.parametrize("spoil", [break_link, lambda run: keep_lines(run / "results.jsonl", 0)])
@pytest.mark.parametrize("names_cells", [False, True])
def test_a_single_run_that_was_never_readable_fails_those_that_may_borrow_from_it(tmp_path, out, spoil, names_cells):
    spoil(write_run(tmp_path / "runs/dense", records("dense") + records("dense", "gt")))
    write_run(tmp_path / "runs/svg1", records("svg1") if names_cells else moved(records("svg1"), "/v"))
    assert "dense/results.jsonl" in Reading(tmp_path / "runs", out).errors[SVG1 if names_cells else "svg1"]


def test_a_copy_of_the_baselines_clips_is_no_other_method_even_if_their_names_do_not_tell(tmp_path, out):
    for method in ("dense", "dense_again", "svg1"):
        write_run(tmp_path / "tree" / method / SETUP / "pred", moved(records("dense"), "/scratch"))
    errors = Reading(tmp_path / "tree", out).errors
    assert errors.keys() == {SVG1} and f"is a copy of {DENSE}/pred/results.jsonl" in errors[SVG1]


def test_a_ground_truth_of_one_clip_is_pointed_out_where_no_file_can_contradict_it(tmp_path, out):
    sweep = write_sweep(tmp_path / "sweep")
    keep_lines(sweep / GT / "results.jsonl", 1)
    for summary in sweep.rglob("summary.json"):
        summary.unlink()
    [warning] = Reading(sweep, out).warnings
    assert f"{GT}/results.jsonl has only 1 real clip" in warning


def test_a_tenth_of_the_clips_may_disagree_and_then_has_no_events(tmp_path, out):
    clips = random_clips(1, count=20)
    for given in clips[:2]:
        given["traces"]["rigidity"] = given["traces"]["rigidity"] * 9
    folder = write_folder(tmp_path / "tree", DENSE, "pred", clips)
    (folder / "summary.json").write_text('{"n_clips": 22}')
    assert Reading(tmp_path / "tree", out).scores().is_traced.tolist() == [False] * 2 + [True] * 18


def test_clips_without_traces_rounded_metrics_and_gaps_contradict_nothing(tmp_path, out):
    clips = [clip(), clip(rigidity=2.33, traces={"rigidity": [2, np.nan, 2, 3]}), clip(traces={"rigidity": [np.nan]})]
    write_folder(tmp_path / "tree", DENSE, "pred", clips)
    assert Reading(tmp_path / "tree", out).scores().is_traced.tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("real", "generated", "label"),
    [
        ({"reader_id": "a"}, {"reader_id": "b"}, None),
        ({"reader_id": "a", "checkpoint_sha256": "11"}, {"reader_id": "a", "checkpoint_sha256": "22"}, None),
        ({"model": "/ckpt/1/best.pt"}, {"model": "/ckpt/2/best.pt"}, None),
        ({"reader_id": "a"}, {"model": "/ckpt/b.pt"}, None),
        ({"reader_id": "a", "checkpoint_sha256": "11"}, {"model": "/home/zoe/a.pt"}, "a"),
        ({"model": "/x/a.pt", "checkpoint_sha256": "11"}, {"model": "/y/a.pt", "checkpoint_sha256": "11"}, "a@11"),
        ({"model": "dreamgen"}, {"model": "ctrlworld", "reader_id": "a"}, "a"),
    ],
)
def test_clips_are_never_held_against_the_footage_of_another_reader(tmp_path, out, real, generated, label):
    sweep = write_sweep(tmp_path / "sweep", **real)
    write_run(sweep / PRED, records("svg1"), **generated)
    reading = Reading(sweep, out)
    if label:
        assert reading.scores(SVG1).table.reader == label
    else:
        assert reading.errors.keys() == {SVG1} and "measure both with one reader" in reading.errors[SVG1]


def test_a_second_reader_that_was_appended_for_some_clips_fails_the_cell(tmp_path, out):
    first = [clip(run={"reader_id": "A"})] * 4
    folder = write_folder(tmp_path / "tree", DENSE, "pred", first)
    with (folder / "results.jsonl").open("ab") as file:
        file.write(raw_files([clip(jerk=36.0, run={"reader_id": "B"})] * 3)["results.jsonl"])
    assert "readers 'A' and 'B'" in Reading(tmp_path / "tree", out).errors[DENSE]


def test_a_summary_of_another_reader_than_the_records_fails_the_cell(tmp_path, out):
    folder = write_folder(tmp_path / "tree", DENSE, "pred", [clip(run={"reader_id": "A"})])
    (folder / "summary.json").write_text(json.dumps({"reader_id": "B"}))
    assert "names the reader A, but summary.json names B" in Reading(tmp_path / "tree", out).errors[DENSE]


@pytest.mark.parametrize(("n_clips", "n_events", "limit"), [(1, 50_001, "50,000"), (21, 50_000, "1,000,000")])
@pytest.mark.parametrize("side", ["pred", "gt"])
def test_too_many_events_are_refused_before_any_is_made(n_clips, n_events, limit, side):
    flickering = [clip(teleport=0.5, traces={"teleport": np.arange(2 * n_events) % 2})] * n_clips
    with pytest.raises(InputError, match=f"^{side}.* over the limit of {limit} events"):
        scores_of(*([flickering] if side == "pred" else [[clip()], flickering]))
