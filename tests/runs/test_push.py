import io
import json

import duckdb
import pyarrow.parquet as pq
import pytest

from physgrade.errors import SetupError
from tests.runs.test_hub_source import REPO, new_results
from tests.standin_hub import Faults
from tests.trees import DENSE, PISA, SVG1, at_stage, run_flow, states, visible_files


def push(out, source=REPO, **flags):
    return run_flow(source, out, push=True, **flags)


def ours(hub, repo=REPO, rev="main"):
    return [commit for commit in hub.log(repo, rev) if commit.title.startswith("physgrade")]


def is_published(hub, out, repo=REPO, rev="main"):
    return len(visible_files(out)) >= 10 and visible_files(out).items() <= hub.files(repo, rev).items()


def published_states(hub):
    """By cell. The manifest and both tables must agree."""
    files = hub.files()
    by_cell = {cell: entry["state"] for cell, entry in json.loads(files["physgrade/manifest.json"])["cells"].items()}
    for name in ("cells", "clips"):
        table = pq.read_table(io.BytesIO(files[f"physgrade/{name}.parquet"])).to_pydict()
        assert dict(zip(table["cell"], table["state"], strict=True)) == by_cell
    return by_cell


@pytest.mark.parametrize(
    "faults",
    [
        {},
        {"errors": [{"status": 429, "kind": "commit", "count": 2, "reset_s": 0}]},
        {"errors": [{"status": 500, "kind": "commit"}, {"status": 503, "kind": "commit"}]},
        {"errors": [{"status": 409, "kind": "commit"}]},
        {"commit_504": 1},
        {"foreign_commit": 2},
    ],
    ids=["none", "429", "5xx", "409", "landed-but-504", "someone-else-first"],
)
def test_a_run_is_exactly_one_commit_with_the_right_bytes(hub, out, faults):
    before = hub.files()
    hub.set_faults(Faults(**faults))
    record = push(out)
    [commit] = ours(hub)
    assert (record.outcome, record.push.revision) == ("completed", commit.sha)
    theirs = {"foreign.txt": hub.files()["foreign.txt"]} if "foreign_commit" in faults else {}
    assert hub.files() == before | visible_files(out) | theirs
    assert commit.title == "physgrade: 3 scored, 0 reused, 0 failed"
    assert record.source_commit in commit.message and record.thresholds_hash in commit.message


def test_nothing_is_pushed_without_the_flag(hub, out):
    run_flow(REPO, out)
    assert len(hub.log()) == 1


@pytest.mark.parametrize("flags", [{}, {"to": "lab/scores"}, {"pr": True}, {"to": "lab/scores", "pr": True}], ids=str)
def test_a_quiet_night_makes_no_commit_and_at_most_five_requests(hub, out, flags):
    push(out, **flags)
    hub.stats.clear()
    record = push(out, **flags)
    assert (set(states(record).values()), record.push.n_files) == ({"reused"}, 0)
    assert hub.n_requests() <= 5 and not hub.n_requests("commit")


def test_a_quiet_night_costs_no_more_among_120_000_videos(hub, out):
    hub.set_faults(Faults(phantom_mp4=120_000))
    push(out)
    hub.stats.clear()
    push(out)
    assert hub.n_requests() <= 5


def test_a_commit_holds_only_what_differs(hub, out):
    push(out)
    hub.edit(new_results())
    assert push(out).push.n_files == 5  # the cell's two, the manifest and the tables
    assert is_published(hub, out)


def test_raw_files_that_land_just_before_our_commit_are_scored_next_time(hub, out):
    hub.set_faults(Faults(foreign_commit=1, foreign_path=f"{SVG1}/pred/results.jsonl"))
    push(out)
    assert states(push(out))[SVG1] == "failed"


def test_a_failed_cell_keeps_its_published_files_and_is_marked_stale(hub, out, tmp_path):
    push(out)
    published = hub.files()[f"{SVG1}/pred/scored.jsonl"]
    hub.edit({f"{SVG1}/pred/results.jsonl": b"{"} | new_results(PISA))
    record = push(tmp_path / "another machine")
    assert (record.outcome, record.push.error) == ("failed", None)
    assert published_states(hub) == {DENSE: "current", PISA: "current", SVG1: "stale"}
    assert hub.files()[f"{SVG1}/pred/scored.jsonl"] == published


def test_a_partial_run_never_drops_or_rolls_back_other_cells(hub, out, tmp_path):
    push(out)
    hub.edit(new_results(SVG1))
    push(tmp_path / "another machine", cells=["svg1"])
    hub.edit(new_results(PISA))
    push(out, cells=["pisa"])  # its own svg1 is now out of date
    run_flow(REPO, tmp_path / "clean")
    assert is_published(hub, tmp_path / "clean")


@pytest.mark.parametrize("flags", [{}, {"to": "lab/scores"}], ids=str)
def test_a_slow_run_does_not_roll_back_scores_of_newer_raw_files(hub, out, tmp_path, flags):
    def overtake():
        hub.edit(new_results(SVG1))
        push(tmp_path / "another machine", **flags)

    with at_stage("pushing", overtake):
        slow = push(out, **flags)
    assert is_published(hub, tmp_path / "another machine", flags.get("to", REPO))
    assert SVG1 in slow.warnings[0]


def test_an_old_revision_does_not_replace_the_scores_on_main(hub, out, tmp_path):
    old = hub.log()[0].sha
    hub.edit(new_results(SVG1))
    push(out)
    assert push(tmp_path / "old", revision=old).warnings and is_published(hub, out)


def test_a_failed_push_is_not_forgotten_by_a_run_without_one(hub, out):
    hub.set_faults(Faults(errors=[{"status": 500, "kind": "commit", "count": 5}]))
    push(out)
    assert all("push of run 1 failed" in run_flow(REPO, out).warnings[0] for _ in range(2))
    push(out)
    assert not run_flow(REPO, out).warnings


def test_a_partial_run_refuses_to_rebuild_lost_tables_and_a_whole_one_does(hub, out):
    push(out)
    hub.edit({"physgrade/clips.parquet": b"damaged"})
    assert "gone or damaged" in push(out, cells=["svg1"]).push.error
    assert not push(out).push.error and is_published(hub, out)


def test_a_cell_that_left_the_source_is_marked_missing_and_nothing_is_deleted(hub, out):
    push(out)
    hub.edit({f"{SVG1}/pred/results.jsonl": None})
    push(out)
    assert published_states(hub)[SVG1] == "missing"
    assert f"{SVG1}/pred/scored.jsonl" in hub.files()


@pytest.mark.parametrize("flags", [{}, {"only_failed": True}], ids=["next run", "retry"])
def test_after_a_failed_push_the_next_run_pushes_without_rescoring(hub, out, flags):
    hub.set_faults(Faults(errors=[{"status": 500, "kind": "commit", "count": 99}]))
    record = push(out)
    assert record.outcome == "failed" and "HTTP 500" in record.push.error
    hub.set_faults(Faults())
    assert set(states(push(out, **flags)).values()) == {"reused"}
    assert len(ours(hub)) == 1 and is_published(hub, out)


def test_a_gitignore_that_swallows_our_files_fails_loudly_and_commits_nothing(hub, out):
    hub.edit({".gitignore": b"*.parquet\n"})
    assert ".gitignore" in push(out).push.error
    assert not ours(hub)


def test_a_missing_target_is_created_private_with_a_card_and_no_machine_path(hub, source, out):
    push(out, source, to="lab/scores")
    [commit], files = ours(hub, "lab/scores"), hub.files("lab/scores")
    assert hub.private == {"lab/scores"} and is_published(hub, out, "lab/scores")
    assert b"data_files: physgrade/clips.parquet" in files["README.md"]
    assert files[".gitattributes"].startswith(b"scored.jsonl filter=lfs")
    assert str(source) not in commit.message + files["README.md"].decode()


def test_an_existing_dataset_gets_no_card(hub, out):
    push(out)
    assert not {"README.md", ".gitattributes"} & hub.files().keys()


@pytest.mark.parametrize("kind", ["private", "gated"])
def test_closed_scores_go_to_a_public_target_only_with_the_flag(hub, source, tmp_path, out, kind):
    push(tmp_path / "first", source, to="lab/open", public=True, cells=["svg1"])
    getattr(hub, kind).add(REPO)
    with pytest.raises(SetupError, match=f"is {kind}, and lab/open is public"):
        push(out, to="lab/open")
    push(out, to="lab/open", public=True)
    assert is_published(hub, out, "lab/open")


@pytest.mark.parametrize(
    ("access", "flags", "message"),
    [
        ("pr_only", {}, "--to OWNER/NAME, or open a pull request with --pr"),
        ("read_only", {}, "write token"),
        ("read_only", {"pr": True}, "can only read"),
        ("read_only", {"to": "lab/new"}, "may not create it"),
    ],
)
def test_write_access_is_checked_before_any_scoring(hub, out, access, flags, message):
    hub.set_faults(Faults(access=access))
    with pytest.raises(SetupError, match=message):
        push(out, **flags)
    assert not hub.n_requests("head", "download") and not visible_files(out)


def test_a_folder_needs_a_target(source, out):
    with pytest.raises(SetupError, match="--to"):
        push(out, source)


def test_a_branch_is_created_and_main_is_left_alone(hub, out):
    push(out, branch="scores")
    assert is_published(hub, out, rev="scores") and not ours(hub)


def test_repeated_runs_update_one_pull_request(hub, out, tmp_path):
    hub.set_faults(Faults(access="pr_only", commit_504=1))
    assert push(out, pr=True).push.ref == "refs/pr/1"
    hub.edit(new_results())
    push(tmp_path / "another machine", pr=True)
    assert list(hub.refs[REPO]) == ["refs/heads/main", "refs/pr/1"]
    assert len(ours(hub, rev="refs/pr/1")) == 2 and not ours(hub)
    assert is_published(hub, tmp_path / "another machine", rev="refs/pr/1")


def test_a_target_written_by_a_later_release_is_not_written_over(hub, out):
    hub.edit({"physgrade/manifest.json": b'{"format_version": 2}'})
    assert "Upgrade physgrade" in push(out).push.error


def test_duckdb_reads_the_same_scores_as_the_jsonl_files(source, out):
    run_flow(source, out)
    query = "select video, physics_severity, headline, n_violation_events from '{}' order by video"
    from_table, from_lines = (
        duckdb.sql(query.format(out / p)).fetchall() for p in ("physgrade/clips.parquet", "**/scored.jsonl")
    )
    assert from_table == from_lines and len(from_table) == 18
