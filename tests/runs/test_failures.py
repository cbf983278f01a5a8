import json
import shutil
import threading

import pytest

from physgrade.errors import InputError, PhysgradeError, SetupError
from physgrade.sources.folder import FolderSource
from physgrade.store import history
from physgrade.store.output import OutputFolder
from physgrade.store.table_cache import TableCache
from physgrade.tasks.fan_out import Observer
from physgrade.tasks.request import Request
from physgrade.tasks.run import Run
from tests.served import wait_for
from tests.trees import DENSE, PISA, SVG1, random_clips, run_flow, states, visible_files, write_folder


def manifest_states(out):
    return {
        cell: entry["state"]
        for cell, entry in json.loads((out / "physgrade/manifest.json").read_text())["cells"].items()
    }


@pytest.mark.parametrize("clips_per_task", [None, 2])
def test_a_bad_cell_fails_alone(source, out, clips_per_task):
    (source / SVG1 / "pred/results.jsonl").write_text('{"video": ')
    record = run_flow(source, out, clips_per_task=clips_per_task)
    assert states(record) == {DENSE: "scored", PISA: "scored", SVG1: "failed"}
    assert "pred/results.jsonl, line 1" in record.failures[0].error
    assert manifest_states(out) == {DENSE: "current", PISA: "current", SVG1: "failed"}
    assert not (out / SVG1).exists()


def test_a_failed_cell_keeps_its_files_until_it_is_repaired(source, out):
    run_flow(source, out)
    clean, file = visible_files(out), source / SVG1 / "pred/traces.npz"
    good = file.read_bytes()
    file.write_bytes(good[:-30])
    [first], [second] = (run_flow(source, out).failures for _ in range(2))
    assert first.stale and second.since == first.since
    assert manifest_states(out)[SVG1] == "stale"
    assert (out / SVG1 / "pred/scored.jsonl").read_bytes() == clean[f"{SVG1}/pred/scored.jsonl"]
    file.write_bytes(good)
    assert run_flow(source, out, only_failed=True).outcome == "completed"
    assert visible_files(out) == clean


def test_bad_ground_truth_fails_the_cells_that_borrow_it_and_is_named(source, out):
    write_folder(source, PISA, "gt", random_clips(0))
    (source / DENSE / "gt/results.jsonl").write_text("oops\n")
    record = run_flow(source, out)
    assert states(record) == {DENSE: "failed", PISA: "scored", SVG1: "failed"}
    assert record.failures[1].error.startswith(f"{DENSE}/gt/results.jsonl, line 1")


def test_a_cell_that_vanishes_is_missing_and_keeps_its_files(source, out):
    run_flow(source, out)
    shutil.rmtree(source / "svg1")
    record = run_flow(source, out)
    assert (states(record)[SVG1], manifest_states(out)[SVG1], record.outcome) == ("missing", "missing", "completed")
    assert (out / SVG1 / "pred/scored.jsonl").exists()


def test_a_file_past_the_size_limit_fails_without_being_read(source, out):
    with (source / SVG1 / "pred/results.jsonl").open("r+b") as file:
        file.truncate(2**40)  # sparse
    [failure] = run_flow(source, out).failures
    assert "over the limit of 1 GiB" in failure.error


def test_a_cell_whose_place_in_the_output_is_blocked_fails_alone(source, out):
    out.mkdir()
    (out / "svg1").write_text("in the way")
    assert states(run_flow(source, out)) == {DENSE: "scored", PISA: "scored", SVG1: "failed"}


def test_a_second_run_waits_for_the_first(source, out):
    is_waiting = threading.Event()

    class Impatient(Observer):
        def waiting(self):
            is_waiting.set()

    def second():
        with Run(Request(source=str(source), out=out), Impatient()):
            entered.append(True)

    entered = []
    with Run(Request(source=str(source), out=out)):
        (thread := threading.Thread(target=second)).start()
        assert is_waiting.wait(60)
        assert not entered
    thread.join()
    assert entered


def test_a_run_that_stops_midway_is_recorded_and_leaves_its_cells_stale(source, out):
    run_flow(source, out)
    write_folder(source, SVG1, "pred", random_clips(9))
    with pytest.raises(KeyboardInterrupt), Run(Request(out=out, workers=1)) as run:
        run.prepare()
        assert history.latest_run(OutputFolder(out)).outcome == "running"
        raise KeyboardInterrupt
    record = history.latest_run(OutputFolder(out))
    assert (record.outcome, [cell.cell for cell in record.cells if cell.stale]) == ("interrupted", [SVG1])


def test_a_scheduled_run_that_cannot_start_says_so_in_its_record(source, out):
    run_flow(source, out)
    shutil.rmtree(source)
    with pytest.raises(SetupError):
        run_flow(source, out, trigger="nightly")
    record = history.latest_run(OutputFolder(out))
    assert (record.outcome, len(record.cells)) == ("failed", 3)
    assert "is not a folder" in record.error


def test_a_file_that_changes_after_it_was_listed_is_not_scored_under_its_old_hash(source, out):
    inputs = FolderSource(source, None, out).list_cells().cells[SVG1]
    write_folder(source, SVG1, "pred", random_clips(9))
    with pytest.raises(InputError, match="changed during the run"):
        TableCache(out).get(inputs.pred, "pred")


def test_a_folder_that_lost_its_store_keeps_the_rows_of_every_cell(source, out):
    run_flow(source, out)
    clean = visible_files(out)
    shutil.rmtree(out / ".physgrade")
    run_flow(source, out, cells=["svg1"])
    assert manifest_states(out) == {DENSE: "stale", PISA: "stale", SVG1: "current"}
    run_flow(source, out)
    assert visible_files(out) == clean


def test_a_cell_whose_files_did_not_arrive_from_its_worker_fails(source, out):
    with Run(Request(source=str(source), out=out, cells=["svg1"])) as run:
        run.prepare()
        wait_for(lambda: list(run.out.scratch.rglob("score_summary.json")), "the worker")[0].unlink()
        with pytest.raises(PhysgradeError, match="another disk"):
            run.score_cell(SVG1)


def test_too_many_tasks_are_refused(source, out, monkeypatch):
    monkeypatch.setattr("physgrade.tasks.fan_out.MAX_TASKS", 20)
    with pytest.raises(SetupError, match="--cells"):
        run_flow(source, out, clips_per_task=1)
