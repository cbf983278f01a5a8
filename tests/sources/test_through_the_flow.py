"""What needs a whole run: the scores that a shrunken cell keeps, and sweeps on the Hub."""

import os
import shutil

import pytest

from physgrade.errors import InputError
from physgrade.jobs import Job, write_cell
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.sources.bucket import BucketSource
from physgrade.sources.dataset import HubSource
from physgrade.sources.losses import loss_in
from physgrade.store.output import OutputFolder
from tests.sources.runs import TAG, Reading, moved, records, write_run, write_sweep
from tests.trees import DENSE, PISA, SVG1, random_clips, run_flow, states, visible_files, write_folder


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    """A tree of ten clips a side, in which svg1 borrows its ground truth, with its scores and their record."""
    root = tmp_path_factory.mktemp("scored")
    for seed, (cell, side) in enumerate([(DENSE, "gt"), (DENSE, "pred"), (SVG1, "pred"), (PISA, "pred"), (PISA, "gt")]):
        write_folder(root / "tree", cell, side, random_clips(seed, count=10))
    return root, {cell.cell: cell.scores for cell in run_flow(root / "tree", root / "out").cells}


def without_traces(folder):
    for name in ("traces.npz", "traces_index.jsonl"):
        (folder / name).unlink()


def rewritten(tree, cell, side, count=10, failed=0, untraced=0, jerkless=0):
    clips = random_clips(7, count)
    clips[:failed] = [given | {"status": "failed"} for given in clips[:failed]]
    clips[:untraced] = [given | {"traces": {}} for given in clips[:untraced]]
    for given in clips[:jerkless]:
        given["metrics"]["mean_jerk_mps3"] = None
    write_folder(tree, cell, side, clips)


LOSSES = {
    "the lender": (lambda tree: shutil.rmtree(tree / "dense"), {SVG1}, "its ground truth"),
    "own ground truth": (lambda tree: shutil.rmtree(tree / PISA / "gt"), {PISA}, f"would borrow that of {DENSE}"),
    "clips": (lambda tree: rewritten(tree, SVG1, "pred", count=8), {SVG1}, "2 of its 10 clips"),
    "clips that now fail": (lambda tree: rewritten(tree, SVG1, "pred", failed=2), {SVG1}, "2 of its 10 clips"),
    "real clips": (lambda tree: rewritten(tree, DENSE, "gt", count=1), {DENSE, SVG1}, "9 of its 10 real clips"),
    "traces": (lambda tree: without_traces(tree / SVG1 / "pred"), {SVG1}, "the traces of its clips"),
    "real traces": (lambda tree: without_traces(tree / PISA / "gt"), {PISA}, "the traces of its real clips"),
    "real jerk": (lambda tree: rewritten(tree, PISA, "gt", jerkless=10), {PISA}, "the jerk of 10 of its 10 real"),
    "a tenth of the clips": (lambda tree: rewritten(tree, SVG1, "pred", count=9), set(), ""),
    "a tenth of the traces": (lambda tree: rewritten(tree, SVG1, "pred", untraced=1), set(), ""),
}


def losses_after(change, scored, tmp_path, has_store=True):
    root = shutil.copytree(scored[0], tmp_path / "copy")
    change(root / "tree")
    if not has_store:
        shutil.rmtree(root / "out/.physgrade")
    reading = Reading(root / "tree", root / "out")
    assert not reading.errors
    losses = {
        cell: loss_in(inputs, scored[1][cell] if has_store else None, reading.out)
        for cell, inputs in reading.cells.items()
    }
    return {cell: loss for cell, loss in losses.items() if loss}


@pytest.mark.parametrize("has_store", [True, False])
@pytest.mark.parametrize("lost", LOSSES)
def test_a_cell_that_has_lost_over_a_tenth_is_refused(scored, tmp_path, lost, has_store):
    change, refused, message = LOSSES[lost]
    losses = losses_after(change, scored, tmp_path, has_store)
    assert losses.keys() == refused
    assert all(message in loss and "--replace" in loss for loss in losses.values())


def test_so_is_one_that_has_lost_some_of_its_traces(scored, tmp_path):
    losses = losses_after(lambda tree: rewritten(tree, SVG1, "pred", untraced=2), scored, tmp_path)
    assert "the traces of 2 of its 10 clips" in losses[SVG1]


def test_only_replace_accepts_a_loss_and_gt_can_be_dropped(source, tmp_path, out):
    run = shutil.copytree(source / SVG1 / "pred", tmp_path / "run")
    run_flow(run, out, gt=source / DENSE / "gt")
    file = f"{SVG1}/pred/scored.jsonl"
    good = visible_files(out)[file]
    for flags in ({"no_gt": True}, {"force": True}, {"only_failed": True}):
        [failure] = run_flow(None, out, **flags).failures
        assert "lost its ground truth" in failure.error and failure.stale
        assert visible_files(out)[file] == good
    record = run_flow(None, out, replace=True)
    assert (states(record), record.gt) == ({SVG1: "scored"}, None)
    assert b"no ground truth" in visible_files(out)[file]


def test_a_second_claim_fails_an_unchanged_cell_and_an_unfinished_run_leaves_no_trace(tmp_path, out):
    sweep = write_sweep(tmp_path / "sweep")
    run_flow(sweep, out)
    clean = visible_files(out)
    write_run(sweep / "out/new", [])
    write_run(sweep / "out/again", records("svg1"))
    assert states(run_flow(sweep, out)) == {DENSE: "reused", SVG1: "failed", "new": "failed"}
    shutil.rmtree(sweep / "out")
    assert states(run_flow(sweep, out)) == {DENSE: "reused", SVG1: "reused"}
    assert visible_files(out) == clean


def test_a_table_that_rots_without_a_sign_fails_once_and_is_made_again(scored, tmp_path):
    root = shutil.copytree(scored[0], tmp_path / "copy")
    reading = Reading(root / "tree", root / "out")
    inputs = reading.cells[SVG1]
    (table := reading.out.tables / f"{inputs.table}.table").write_bytes(b"rot")
    os.utime(table, ns=(0, 0))
    thresholds, files = ThresholdsFile.parse("").base, (tmp_path / "lines", tmp_path / "summary")
    job = Job(SVG1, "", 10, thresholds, reading.out.tables, inputs.table, inputs.gt_table, *files)
    with pytest.raises(InputError, match="Run again"):
        write_cell(job, [])
    assert Reading(root / "tree", root / "out").parsed == {f"{SVG1}/pred"}


class TestOnTheHub:
    @pytest.fixture
    def source(self, tmp_path):
        sweep = write_sweep(tmp_path / "sweep")
        write_run(sweep / "scores/any/diffusion", records("pisa"))
        return sweep

    @pytest.fixture(params=["dataset", "bucket"])
    def opened(self, request, hub, out):
        (folder := OutputFolder(out)).scratch.mkdir(parents=True)
        if request.param == "bucket":
            return lambda: BucketSource(hub.source, folder)
        return lambda: HubSource(hub.source, None, folder)

    def test_a_sweep_gives_the_scores_of_its_folder(self, opened, source, tmp_path, out):
        lines = Reading(opened(), out).lines
        assert lines == Reading(source, tmp_path / "folder").lines and len(lines) == 3
        assert not Reading(opened(), out).parsed

    def test_a_selection_leaves_the_other_methods_runs_on_the_hub(self, opened, out):
        assert Reading(opened(), out, globs=["svg1"]).parsed == {
            f"pred/svg1.{TAG}",
            f"gt/dense.{TAG}",
            "scores/any/diffusion",  # Its name does not tell what it holds.
        }
        rest = Reading(opened(), out)
        assert (rest.parsed, rest.errors) == ({f"pred/dense.{TAG}"}, {})

    def test_a_selection_still_reads_a_run_that_is_not_named_for_a_method(self, opened, hub, source, out):
        again = {f"pred/rerun.{TAG}/{file.name}": file.read_bytes() for file in (source / f"pred/svg1.{TAG}").iterdir()}
        hub.edit(again)
        hub.buckets[hub.source] |= again
        assert "2 runs hold its clips" in Reading(opened(), out, globs=["svg1"]).errors[SVG1]


@pytest.mark.parametrize(
    "part",
    ["sweep/pred", f"sweep/pred/svg1.{TAG}", "tree/svg1", f"tree/{SVG1}", f"tree/{SVG1}/pred", "scores/a/diffusion"],
)
def test_a_prefix_of_a_bucket_gives_the_scores_of_that_part_on_disk(hub, source, tmp_path, out, part):
    shutil.copytree(source, (top := tmp_path / "top") / "tree")
    write_sweep(top / "sweep")
    write_run(top / "scores/a/diffusion", moved(records("svg1"), "/scratch"))
    hub.buckets[hub.source] = {f"x/{path}": content for path, content in visible_files(top).items()}
    (folder := OutputFolder(out)).scratch.mkdir(parents=True)
    lines = Reading(BucketSource(f"{hub.source}/x/{part}", folder), out).lines
    assert lines == Reading(top / part, tmp_path / "folder").lines
    assert "a" in lines or b"no ground truth" not in lines[SVG1]
