"""A default run never replaces scores with older, foreign or untuned ones."""

import json
import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import pytest

from benchmarks.make_sweep import runs_of, write_run
from physgrade.errors import SetupError
from physgrade.store.foreign_files import require_no_foreign_files
from physgrade.store.output import OutputFolder
from physgrade.store.publications import publications
from physgrade.store.settings import load_thresholds
from tests.publish.targets import (
    MANIFEST,
    PROVENANCE,
    REPO,
    SCORES,
    THEIR_SCORES,
    is_published,
    new_results,
    ours,
    published_states,
    push,
    score,
    scored,
    thresholds_file,
    without,
    write_files,
)
from tests.standin_hub import Faults
from tests.trees import DENSE, PISA, SETUP, SVG1, at_stage, random_clips, raw_files, visible_files, write_folder

FORMAT_1 = Path(__file__).parents[1] / "stored/format-1"
ALL_CURRENT = dict.fromkeys([DENSE, PISA, SVG1], "current")


def test_someone_elses_scores_in_the_target_are_refused_once(hub, out):
    hub.edit({scored(SVG1): THEIR_SCORES})
    with pytest.raises(SetupError, match=rf"{scored(SVG1)} that physgrade did not write(.|\n)*--replace"):
        push(out)
    assert not ours(hub) and not visible_files(out)
    push(out, replace=True)
    assert is_published(hub, out) and not push(out).trouble

    hub.edit({scored(PISA): THEIR_SCORES})  # Their script has run again.
    with pytest.raises(SetupError, match=scored(PISA)):
        push(out)


def test_someone_elses_scores_that_arrive_during_the_run_fail_the_push(hub, out):
    with at_stage("pushing", lambda: hub.edit({scored(SVG1): THEIR_SCORES})):
        assert "did not write" in push(out).push.error
    assert hub.files()[scored(SVG1)] == THEIR_SCORES and not ours(hub)


def test_someone_elses_scores_in_the_output_folder_are_refused_once(source, out):
    write_files(out, {scored(SVG1): THEIR_SCORES})
    with pytest.raises(SetupError, match=rf"did not write, such as {scored(SVG1)}(.|\n)*--replace"):
        score(out, source)
    assert visible_files(out) == {scored(SVG1): THEIR_SCORES}
    assert not score(out, source, replace=True).trouble
    cells = {cell.cell: cell for cell in score(out, source, force=True).cells}

    folder = OutputFolder(out)
    write_files(out, {scored(SVG1): b'{"video": "cut sh'})
    require_no_foreign_files(folder, cells, cells)
    with pytest.raises(SetupError):  # With no record of writing it, it may be anyone's.
        require_no_foreign_files(folder, cells, {})
    write_files(out, {scored(SVG1): THEIR_SCORES, f"{PISA}/pred/score_summary.json": b'{"n_clips": 128}'})
    with pytest.raises(SetupError, match="has 2 files"):
        require_no_foreign_files(folder, cells, cells)


def test_published_thresholds_are_taken_before_they_are_changed(hub, tmp_path):
    a, b, a_file = tmp_path / "a", tmp_path / "b", tmp_path / "a.toml"
    override = '# Not for the public.\n[cells."svg1/*".jerk]\nedges = [1, 2, 3, 4]\n'
    a_file.write_text(thresholds_file(a_file, 1).read_text() + override)
    push(a, thresholds=a_file)
    assert not any(b"public" in content for content in hub.files().values())

    hub.stats.clear()
    with pytest.raises(SetupError, match=r"rigidity.edges is \[1, 6, 8, 10\] there and \[5, 10, 20, 35\] here") as no:
        push(b)
    assert "--replace" in str(no.value) and not visible_files(b) and not list(b.glob(".physgrade/downloads/*"))
    [copy] = shlex.split(re.search("--thresholds (.*)", str(no.value))[1])
    b_file = Path(shutil.copy(copy, tmp_path / "b.toml"))
    assert push(b, thresholds=b_file).push.n_files == 0

    thresholds_file(b_file, 2)
    assert push(b).push.n_files and is_published(hub, b)
    with pytest.raises(SetupError, match="other thresholds"):  # Those that A remembers are now the older ones.
        push(a)
    push(a, replace=True)
    assert is_published(hub, a)
    with pytest.raises(SetupError, match="other thresholds"):
        push(b)


def test_a_thresholds_file_that_a_failed_save_emptied_publishes_no_defaults(hub, out, tmp_path):
    push(out, thresholds=(file := thresholds_file(tmp_path / "tuned.toml", 1)))
    file.write_text("")
    with pytest.raises(SetupError, match="sets no threshold"):
        push(out)
    nightly = push(out, keep_last_valid_thresholds=True)
    assert "last valid thresholds were used" in nightly.warnings[0] and len(ours(hub)) == 1


def test_new_tuning_may_replace_the_defaults_and_its_author_may_go_back(hub, tmp_path):
    push(tmp_path / "a")
    push(tmp_path / "b", thresholds=(file := thresholds_file(tmp_path / "b.toml", 1)), cells=["svg1"])
    assert published_states(hub) == {DENSE: "stale", PISA: "stale", SVG1: "current"}
    file.write_text("[events]\nmin_level = 3\n")
    push(tmp_path / "b")
    assert is_published(hub, tmp_path / "a")


@pytest.mark.parametrize("flags", [{}, {"to": SCORES}], ids=str)
def test_cells_of_an_old_revision_are_left_out(hub, out, flags):
    old, target = hub.log()[0].sha, flags.get("to", REPO)
    hub.edit(new_results(SVG1) | without(PISA))
    for record in (push(out, revision=old, **flags), push(out, None, **flags)):  # The second remembers the revision.
        assert published_states(hub, target) == {DENSE: "current"}
        assert re.search(f"newer raw files.*{PISA}, {SVG1}.*--replace", record.warnings[0])
    assert publications(OutputFolder(out))[0].unpublished(record.cells) == [PISA, SVG1]
    push(out, None, replace=True, **flags)
    assert is_published(hub, out, target)


def test_a_side_branch_of_the_source_is_no_old_revision(hub, out):
    hub.land(REPO, "refs/heads/dev", hub.log()[0])
    hub.edit(new_results(SVG1))
    assert not push(out, revision="dev", to=SCORES).warnings and is_published(hub, out, SCORES)


def test_an_old_copy_is_not_published_beside_newer_raw_files(hub, source, out):
    hub.edit(new_results(SVG1))
    assert SVG1 in push(out, source, to=REPO).warnings[0]
    assert published_states(hub) == {DENSE: "current", PISA: "current"}
    write_files(source, new_results(SVG1))
    assert not push(out, source, to=REPO).warnings and is_published(hub, out)


def test_an_old_copy_neither_rolls_back_nor_revives_what_another_copy_published(hub, source, tmp_path):
    a, b, copy = tmp_path / "a", tmp_path / "b", shutil.copytree(source, tmp_path / "copy")
    push(a, source, to=SCORES)
    assert push(b, copy, to=SCORES).push.n_files == 0
    write_files(copy, new_results(SVG1) | without(PISA))
    push(b, copy, to=SCORES)
    record = push(a, source, to=SCORES)
    assert publications(OutputFolder(a))[0].left_out.keys() == {PISA, SVG1} and len(record.warnings) == 2
    assert is_published(hub, b, SCORES) and published_states(hub, SCORES)[PISA] == "missing"


def test_a_copy_that_is_edited_or_thinned_out_does_not_overrule_its_dataset(hub, source, out, tmp_path):
    push(tmp_path / "copy", source, to=SCORES)
    push(out, to=SCORES)
    write_files(source, new_results(SVG1) | without(PISA))
    record = push(tmp_path / "copy", source, to=SCORES)
    assert not record.push.n_files and SVG1 in record.warnings[0] and is_published(hub, out, SCORES)


def test_scores_against_a_named_ground_truth_are_not_replaced_by_a_run_without_it(hub, source, out, tmp_path):
    push(out, source / DENSE, to=SCORES, gt=write_folder(tmp_path / "real", DENSE, "gt", random_clips(7)))
    record = push(tmp_path / "fresh", source / DENSE, to=SCORES)
    assert "other raw files" in record.warnings[0] and not record.push.n_files
    assert push(out, source / DENSE, to=SCORES, no_gt=True).push.n_files


@pytest.mark.parametrize("is_folder", [False, True], ids=["dataset", "folder"])
def test_a_slow_run_does_not_roll_back_scores_of_newer_raw_files(hub, source, out, tmp_path, is_folder):
    place = source if is_folder else REPO

    def overtake():
        write_files(source, new_results()) if is_folder else hub.edit(new_results())
        push(tmp_path / "quick", place, to=SCORES)

    with at_stage("pushing", overtake):
        assert SVG1 in push(out, place, to=SCORES).warnings[0]
    assert is_published(hub, tmp_path / "quick", SCORES)


def test_a_cell_that_fails_only_here_stays_current_and_one_with_broken_raw_files_does_not(hub, out, tmp_path):
    push(out)
    published = hub.files()[scored(PISA)]
    hub.edit({f"{PISA}/pred/results.jsonl": b"{"})
    write_files(other := tmp_path / "other", {"svg1": b"a file where the cell's folder should be"})
    record = push(other)
    assert ([cell.cell for cell in record.failures], record.push.error) == ([PISA, SVG1], None)
    assert published_states(hub) == ALL_CURRENT | {PISA: "stale"} and hub.files()[scored(PISA)] == published


def test_an_outage_of_downloads_leaves_the_published_cells_current(hub, out, tmp_path):
    push(out)
    hub.set_faults(Faults(errors=[{"status": 503, "kind": "download", "count": 10**6, "skip": 2}]))
    with at_stage("pushing", lambda: hub.set_faults(Faults())):
        record = push(tmp_path / "other")
    assert (len(record.failures), record.push.error, record.push.n_files) == (3, None, 0)


def test_a_half_uploaded_cell_does_not_replace_a_whole_one_from_a_fresh_folder(hub, out, tmp_path):
    push(out)
    published = hub.files()[scored(SVG1)]
    hub.edit({f"{SVG1}/pred/{name}": data for name, data in raw_files(random_clips(2, count=3), SVG1).items()})
    assert "over a tenth" in push(tmp_path / "fresh").warnings[0]
    assert hub.files()[scored(SVG1)] == published and published_states(hub)[SVG1] == "stale"


def test_a_sweep_marks_only_what_has_changed(hub, out, tmp_path):
    for run in runs_of(sweep := tmp_path / "sweep", methods=2, clips=0.02, nested=False):
        write_run(run)
    cells = [cell.cell for cell in push(out, sweep, to=SCORES).cells]
    assert set(published_states(hub, SCORES).values()) == {"current"}
    next(sweep.glob("pred/*/results.jsonl")).write_text("{")
    push(tmp_path / "fresh", sweep, to=SCORES, cells=cells[-1:])
    assert sorted(published_states(hub, SCORES)[cell] for cell in cells)[:-1] == ["current"] * (len(cells) - 1)
    assert "missing" not in published_states(hub, SCORES).values()


@pytest.mark.parametrize("is_folder", [False, True], ids=["dataset", "folder"])
def test_a_fresh_folder_marks_a_removed_cell_missing(hub, source, out, tmp_path, is_folder):
    place = source if is_folder else REPO
    push(out, place, to=SCORES)
    write_files(source, without(SVG1)) if is_folder else hub.edit(without(SVG1))
    push(tmp_path / "fresh", place, to=SCORES)
    assert published_states(hub, SCORES) == ALL_CURRENT | {SVG1: "missing"}
    assert scored(SVG1) in hub.files(SCORES)


@pytest.mark.parametrize("is_folder", [False, True], ids=["dataset", "folder"])
def test_a_cell_that_never_had_scores_leaves_the_target_with_its_own_source(hub, source, out, tmp_path, is_folder):
    place, edit = (source, partial(write_files, source)) if is_folder else (REPO, hub.edit)
    write_files(other := shutil.copytree(source, tmp_path / "copy"), without(SVG1))
    edit({f"{SVG1}/pred/results.jsonl": b"{"})
    push(out, place, to=SCORES)
    push(tmp_path / "other", other, to=SCORES)
    assert published_states(hub, SCORES)[SVG1] == "failed"
    edit(without(SVG1))
    push(out, place, to=SCORES)
    assert not any(SVG1.encode() in content for content in hub.files(SCORES).values())


def test_a_part_of_the_tree_leaves_the_other_cells_alone(hub, source, out, tmp_path):
    push(out, source, to=SCORES)
    assert not push(tmp_path / "part", source / "svg1", to=SCORES).trouble
    assert published_states(hub, SCORES) == ALL_CURRENT


def test_scores_by_later_rules_are_not_replaced(hub, out, tmp_path):
    push(out)
    manifest = json.loads(hub.files()[MANIFEST])
    manifest["cells"][SVG1]["signature"]["rules"] += 1
    hub.edit({MANIFEST: json.dumps(manifest).encode()})
    with pytest.raises(SetupError, match="A later release"):
        push(out)
    hub.edit({MANIFEST: b'{"format_version": 99}'})
    with pytest.raises(SetupError, match="format version 99"):
        push(out, replace=True)


@pytest.fixture
def format_1(hub, tmp_path, out):
    """A copy of the stored folder at `out`, and the files that release 0.1.0 would have pushed from it."""
    shutil.copytree(FORMAT_1, tmp_path / "old")
    shutil.move(tmp_path / "old/scores", out)
    moved = {"source": str(tmp_path / "old/source"), "thresholds": str(tmp_path / "old/thresholds.toml")}
    (out / ".physgrade/settings.json").write_text(json.dumps({"format_version": 1} | moved))
    hub.edit(dict.fromkeys(hub.files()) | visible_files(out))
    return tmp_path / "old"


def test_a_folder_and_a_target_of_format_1_take_a_push(hub, format_1, out):
    write_files(format_1 / "source", new_results(SVG1))
    thresholds_file(format_1 / "thresholds.toml", 1)
    card = (
        "---\nconfigs:\n  - config_name: cells\n    data_files: physgrade/cells.parquet\n{}---\nEdited by its owner.\n"
    )
    hub.edit({"README.md": card.format("").encode()})
    record = push(out, None, to=REPO)
    added = "  - config_name: real_clips\n    data_files: physgrade/real_clips.parquet\n"
    assert hub.files()["README.md"].decode() == card.format(added)
    assert not record.push.error and not record.warnings and is_published(hub, out)
    assert published_states(hub) == ALL_CURRENT | {PISA: "stale", f"itm/{SETUP}": "missing"}


def test_the_overrides_of_a_target_without_provenance_are_pieced_together(hub, out, tmp_path):
    (file := tmp_path / "tuned.toml").write_text('[cells."svg1".jerk]\nedges = [1, 2, 3, 4]\n')
    push(out, thresholds=file)
    hub.edit({PROVENANCE: None})
    with pytest.raises(SetupError, match=r"in 1 cell: jerk\.edges"):
        push(tmp_path / "fresh")
    [copy] = (tmp_path / "fresh/.physgrade/published-thresholds").iterdir()
    assert load_thresholds(copy).overrides == {SVG1: {"jerk": {"edges": [1, 2, 3, 4]}}}


def test_a_target_of_format_1_keeps_its_thresholds_from_a_fresh_folder(hub, format_1, tmp_path):
    with pytest.raises(SetupError, match=r"rigidity.edges is \[2, 4, 8, 16\] there"):
        push(tmp_path / "fresh", format_1 / "source", to=REPO)
    record = push(tmp_path / "fresh", format_1 / "source", to=REPO, thresholds=format_1 / "thresholds.toml")
    assert not record.push.error and not record.push.warnings
    assert hub.files()[scored(SVG1)] == (tmp_path / "fresh" / scored(SVG1)).read_bytes()
    assert published_states(hub) == ALL_CURRENT | {PISA: "stale", f"itm/{SETUP}": "missing"}
