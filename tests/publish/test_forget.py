import shutil

import pyarrow.parquet as pq
import pytest

import physgrade as api
from physgrade.errors import SetupError, TransientError
from physgrade.store import history
from physgrade.store.catalog import catalog_of
from physgrade.store.findings import findings_of
from physgrade.store.output import OutputFolder
from physgrade.store.status import Status
from tests.publish.targets import (
    SCORES,
    THEIR_SCORES,
    new_results,
    ours,
    published_states,
    push,
    score,
    scored,
    without,
    write_files,
)
from tests.standin_hub import Faults
from tests.trees import DENSE, PISA, SVG1, states, visible_files


def test_a_missing_cell_is_forgotten_as_if_it_had_never_been_there(source, out, tmp_path, physgrade):
    score(out, source)
    write_files(source, without(SVG1))
    score(out, source)
    before = visible_files(out)
    for globs in (["pisa"], ["svg1", "typo"]):
        with pytest.raises(SetupError, match=f"'{globs[-1]}' matches no missing cell"):
            api.forget(globs, out=out)
    assert visible_files(out) == before

    assert physgrade("forget", "*").stdout == f"{SVG1}\nForgot 1 cell in scores.\n"
    assert [cell.cell for cell in history.latest_run(OutputFolder(out)).cells] == [DENSE, PISA]
    assert states(score(out, source)) == {DENSE: "reused", PISA: "reused"}
    score(tmp_path / "fresh", source)
    assert visible_files(out) == visible_files(tmp_path / "fresh") and not (out / "svg1").exists()


def test_a_push_deletes_only_our_files_in_one_commit(hub, out):
    push(out)
    hub.edit(without(SVG1) | without(PISA))
    push(out)
    theirs = {scored(PISA): THEIR_SCORES, f"{SVG1}/pred/notes.txt": b"theirs"}
    hub.edit(theirs)
    write_files(out, theirs)

    hub.set_faults(Faults(errors=[{"status": 503, "kind": "commit", "count": 99}]))
    with pytest.raises(TransientError):
        api.forget("*", out=out, push=True)
    assert (out / scored(SVG1)).exists()

    hub.set_faults(Faults(commit_504=1))
    forgotten = api.forget("*", out=out, push=True)
    assert forgotten.cells == forgotten.published_cells == [PISA, SVG1]
    assert (len(ours(hub)), ours(hub)[0].sha) == (3, forgotten.push.revision)
    assert published_states(hub) == {DENSE: "current"}
    for files in (hub.files(), visible_files(out)):
        assert {path: data for path, data in files.items() if path.startswith(("svg1", "pisa"))} == theirs
    assert set(pq.read_table(out / "physgrade/clips.parquet")["cell"].to_pylist()) == {DENSE}
    assert push(out).push.n_files == 0


def test_cells_of_another_source_are_deleted_only_on_purpose_and_stay_deleted(hub, source, out, tmp_path):
    push(tmp_path / "first", source, to=SCORES)
    write_files(copy := shutil.copytree(source, tmp_path / "copy"), without(SVG1))
    assert (
        f"from another source, which were left as they are: 1 cell ({SVG1})" in push(out, copy, to=SCORES).warnings[0]
    )
    with pytest.raises(SetupError, match="--replace"):
        api.forget("svg1", out=out, push=True)
    assert api.forget("svg1", out=out, push=True, replace=True).published_cells == [SVG1]
    assert SVG1 in push(tmp_path / "first", source, to=SCORES).warnings[0]
    assert visible_files(out).items() <= hub.files(SCORES).items() and scored(SVG1) not in hub.files(SCORES)


def test_forgetting_does_not_hide_a_failed_night(hub, out):
    push(out)
    hub.edit(without(SVG1))
    push(out)
    hub.set_faults(Faults(errors=[{"status": 503, "count": 10**6}]))
    with pytest.raises(TransientError):
        push(out)
    hub.set_faults(Faults())
    api.forget("svg1", out=out, push=True)
    status = Status.of(OutputFolder(out))
    assert [finding.code for finding in findings_of(status)] == ["run-failed"]
    assert (
        [cell.cell for cell in status.cells] == list(catalog_of(OutputFolder(out), status.run).cells) == [DENSE, PISA]
    )


def test_a_failed_cell_without_scores_is_forgotten_without_a_trace(hub, source, out, tmp_path):
    write_files(copy := shutil.copytree(source, tmp_path / "copy"), without(SVG1))
    write_files(source, {f"{SVG1}/pred/results.jsonl": b"{"})
    push(tmp_path / "first", source, to=SCORES)
    push(out, copy, to=SCORES)
    assert api.forget("svg1", out=out, push=True).published_cells == [SVG1]
    write_files(source, new_results(SVG1))
    assert not push(tmp_path / "first", source, to=SCORES).warnings


def test_a_folder_without_runs_is_left_alone(out):
    with pytest.raises(SetupError, match="no run on record"):
        api.forget("svg1", out=out)
    assert not out.exists()
