import os
import shutil

import pytest

from physgrade.errors import SetupError
from physgrade.store import history
from physgrade.store.output import OutputFolder
from physgrade.store.status import Status
from tests.trees import DENSE, PISA, SVG1, random_clips, run_flow, states, visible_files, write_folder

TUNED = "[rigidity]\nedges = [1, 2, 3, 4]\n"


@pytest.fixture
def thresholds(tmp_path):
    (path := tmp_path / "thresholds.toml").write_text(TUNED)
    return path


@pytest.fixture
def rescored(source, out, thresholds):
    """After a first run, gives the cells that another one scores, with the reasons."""
    run_flow(source, out, thresholds=thresholds)

    def run(**flags):
        return {c.cell: str(c.change) for c in run_flow(None, out, **flags).cells if c.state == "scored" and c.selected}

    return run


def test_nothing_that_is_only_touched_or_commented_is_scored_or_rewritten(rescored, source, out, thresholds):
    written = {path: (out / path).stat().st_mtime_ns for path in visible_files(out)}
    thresholds.write_text(f"# a comment\n{TUNED}")
    (source / DENSE / "gt/results.jsonl").touch()
    assert rescored() == {}
    assert {path: (out / path).stat().st_mtime_ns for path in visible_files(out)} == written


def test_an_edit_that_keeps_the_size_and_time_is_noticed(rescored, source):
    file = source / SVG1 / "pred/results.jsonl"
    before = file.stat()
    file.write_text(file.read_text().replace('"limit_violation_frac": 0.0', '"limit_violation_frac": 0.9'))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert file.stat().st_size == before.st_size
    assert rescored() == {SVG1: "its inputs changed"}


def test_new_ground_truth_rescores_the_cells_that_borrow_it(rescored, source):
    write_folder(source, DENSE, "gt", random_clips(9))
    assert rescored() == dict.fromkeys([DENSE, PISA, SVG1], "its ground truth changed")


def test_new_values_rescore_only_the_cells_that_they_apply_to(rescored, thresholds, out):
    thresholds.write_text(f'{TUNED}[cells."pisa".jerk]\nedges = [2, 3, 4, 5]')
    assert [cell.cell for cell in Status.of(OutputFolder(out)).cells_that_are("stale", "failed", "missing")] == [PISA]
    assert rescored() == {PISA: "the thresholds changed"}


def test_new_rules_rescore_everything(rescored, monkeypatch):
    monkeypatch.setattr("physgrade.planning.RULES_VERSION", 99)
    assert rescored() == dict.fromkeys([DENSE, PISA, SVG1], "the rules changed")


def test_outputs_that_are_missing_or_altered_are_made_again(rescored, out):
    clean = visible_files(out)
    (out / SVG1 / "pred/scored.jsonl").write_text("{}\n")
    (out / PISA / "pred/score_summary.json").unlink()
    shutil.rmtree(out / "physgrade")
    assert rescored().keys() == {PISA, SVG1}
    assert visible_files(out) == clean


def test_an_output_that_is_edited_to_the_same_size_and_time_is_made_again(rescored, out):
    file = out / SVG1 / "pred/scored.jsonl"
    before, clean = file.stat(), file.read_bytes()
    file.write_bytes(clean.replace(b'"physics_severity":', b'"physics_severitY":'))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert rescored() == {SVG1: "its outputs are missing or altered"} and file.read_bytes() == clean


def test_force_and_cells_choose_what_is_scored(rescored):
    assert rescored(force=True, cells=["svg1", "dense/*/makovian"]).keys() == {DENSE, SVG1}


def test_cells_that_were_not_selected_are_marked_stale_until_they_are(rescored, thresholds, out):
    thresholds.write_text("[events]\nmin_level = 3")
    rescored(cells=["svg1"])
    assert [cell.cell for cell in history.latest_run(OutputFolder(out)).cells if cell.stale] == [DENSE, PISA]
    assert rescored().keys() == {DENSE, PISA}


def test_a_folder_refuses_another_source_and_a_glob_that_matches_nothing(rescored, source, out):
    with pytest.raises(SetupError, match="holds the scores of"):
        run_flow(source / "svg1", out)
    with pytest.raises(SetupError, match="matches no cell"):
        rescored(cells=["svg9"])


def test_tuned_scores_are_never_overwritten_with_the_defaults(rescored, source, out, thresholds):
    thresholds.unlink()
    with pytest.raises(SetupError, match="Cannot read"):
        rescored()
    shutil.rmtree(out / ".physgrade")
    with pytest.raises(SetupError, match="Give SOURCE and --thresholds"):
        run_flow(source, out)


def test_old_records_and_what_only_they_used_are_pruned(source, out, monkeypatch):
    monkeypatch.setattr("physgrade.store.history.KEPT_RUNS", 3)
    folder = OutputFolder(out)
    first = run_flow(source, out)
    write_folder(source, SVG1, "pred", random_clips(9))
    for _ in range(9):
        last = run_flow(source, out)
    assert history.run_ids(folder) == [10, 9, 8]
    assert (
        {path.name for path in folder.snapshots.iterdir()} == set(last.catalog.values()) != set(first.catalog.values())
    )
    assert len(list(folder.tables.iterdir())) == 4
    assert set(states(last).values()) == {"reused"}
