import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from physgrade.errors import SetupError
from physgrade.sources.folder import FolderSource
from physgrade.sources.parsing import read_run
from physgrade.store import history
from physgrade.store.output import OutputFolder
from tests.served import wait_for
from tests.trees import DENSE, PISA, SVG1, at_stage, random_clips, run_flow, states, visible_files, write_folder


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
    assert run_flow(source, out).outcome == "completed"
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


def test_a_second_run_waits_for_the_first(source, out, caplog):
    with ThreadPoolExecutor() as threads, OutputFolder(out).locked():
        second = threads.submit(run_flow, source, out)
        wait_for(lambda: "Waiting for it to end" in caplog.text, "the second run to wait")
        assert not history.run_ids(OutputFolder(out))
    assert second.result().outcome == "completed"


def test_a_run_that_stops_midway_is_recorded_and_leaves_its_cells_stale(source, out):
    def interrupt():
        running = history.latest_run(OutputFolder(out))
        assert (running.outcome, running.doing) == ("running", "scoring 1 cell")
        assert [cell.cell for cell in running.cells if cell.pending] == [SVG1]
        raise KeyboardInterrupt

    run_flow(source, out)
    write_folder(source, SVG1, "pred", random_clips(9))
    with pytest.raises(KeyboardInterrupt), at_stage("scoring", interrupt):
        run_flow(None, out)
    record = history.latest_run(OutputFolder(out))
    assert (record.outcome, [cell.cell for cell in record.cells if cell.stale]) == ("interrupted", [SVG1])


def test_a_mistyped_source_in_a_new_folder_leaves_no_run_and_binds_nobody(hub, out):
    with pytest.raises(SetupError):
        run_flow("lab/rolouts", out)
    assert run_flow("lab/rollouts", out).id == 1


def test_a_scheduled_run_that_cannot_start_says_so_in_its_record(source, out):
    run_flow(source, out)
    shutil.rmtree(source)
    with pytest.raises(SetupError):
        run_flow(source, out, trigger="nightly")
    record = history.latest_run(OutputFolder(out))
    assert (record.outcome, len(record.cells)) == ("failed", 3)
    assert "is not a folder" in record.error


def test_a_file_that_changes_after_it_was_listed_is_not_scored_under_its_old_hash(source, out):
    run = FolderSource(source, None, OutputFolder(out)).list_runs().runs[f"{SVG1}/pred"]
    write_folder(source, SVG1, "pred", random_clips(9))
    assert "changed during the run" in read_run(run, out).error


def test_a_folder_that_lost_its_store_keeps_the_rows_of_every_cell(source, out):
    run_flow(source, out)
    clean = visible_files(out)
    shutil.rmtree(out / ".physgrade")
    run_flow(source, out, cells=["svg1"])
    assert manifest_states(out) == {DENSE: "stale", PISA: "stale", SVG1: "current"}
    run_flow(source, out)
    assert visible_files(out) == clean
