"""A push is one commit, whatever the Hub does meanwhile."""

import json
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from huggingface_hub import HfApi

from physgrade.errors import PhysgradeError, SetupError
from physgrade.publish.furnishing import LFS_RULE
from physgrade.store import history
from physgrade.store.output import OutputFolder
from physgrade.store.publications import publications
from tests.conftest import PHYSGRADE
from tests.publish.targets import (
    PROVENANCE,
    REPO,
    SCORES,
    is_published,
    new_results,
    ours,
    published_states,
    push,
    score,
    scored,
    thresholds_file,
)
from tests.standin_hub import Faults
from tests.trees import DENSE, PISA, SVG1, run_flow, states, visible_files

HUB_IS_DOWN = {"status": 503, "count": 10**6}


def unpublished(out):
    folder = OutputFolder(out)
    return publications(folder)[0].unpublished(history.latest_run(folder).cells)


@pytest.mark.parametrize(
    "faults",
    [
        {"errors": [{"status": status, "kind": "commit", "reset_s": 0} for status in (429, 500, 503, 409)]},
        {"commit_504": 1},
        {"late_commit": 1, "late_s": 0.02},
        {"foreign_commit": 2},
    ],
    ids=["refused", "landed-but-504", "lands-after-its-504", "someone-else-first"],
)
def test_a_run_is_exactly_one_commit_with_the_right_bytes(hub, out, faults):
    before = hub.files()
    hub.set_faults(Faults(**faults))
    record = push(out)
    [commit], files = ours(hub), hub.files()
    assert (record.outcome, record.push.revision) == ("completed", commit.sha)
    assert files.pop(PROVENANCE) and bool(files.pop("foreign.txt", None)) == ("foreign_commit" in faults)
    assert files == before | visible_files(out)
    assert commit.title == "physgrade: 3 scored, 0 reused, 0 failed"
    assert record.source_commit in commit.message and record.thresholds_hash in commit.message


@pytest.mark.parametrize("flags", [{}, {"to": SCORES, "pr": True}], ids=str)
def test_a_quiet_night_makes_no_commit_and_at_most_five_requests(hub, out, flags):
    hub.set_faults(Faults(phantom_mp4=5_000))
    push(out, **flags)
    hub.stats.clear()
    record = push(out, **flags)
    assert (set(states(record).values()), record.push.n_files) == ({"reused"}, 0)
    assert hub.n_requests() <= 5 and not hub.n_requests("commit")


@pytest.mark.parametrize("storage_version", [1, 2])
def test_a_commit_holds_only_what_differs(hub, out, storage_version):
    hub.use_storage_version(storage_version)
    push(out)
    hub.edit(new_results())
    assert push(out).push.n_files == 6  # the cell's two, the manifest, the provenance and two tables
    assert is_published(hub, out)


def test_raw_files_that_land_just_before_our_commit_are_scored_next_time(hub, out):
    hub.set_faults(Faults(foreign_commit=1, foreign_path=f"{SVG1}/pred/results.jsonl"))
    push(out)
    assert SVG1 not in published_states(hub)
    assert states(push(out))[SVG1] == "failed" == published_states(hub)[SVG1]


def test_a_partial_run_never_drops_or_rolls_back_other_cells(hub, out, tmp_path):
    push(out)
    hub.edit(new_results(SVG1) | new_results(PISA))
    push(tmp_path / "another machine", cells=["svg1"])
    assert published_states(hub) == {DENSE: "current", PISA: "stale", SVG1: "current"}
    push(out, cells=["pisa"])  # Its own svg1 is now out of date.
    score(tmp_path / "clean")
    assert is_published(hub, tmp_path / "clean")


def test_cells_count_as_unpublished_until_the_target_has_them(hub, source, out, tmp_path):
    hub.set_faults(Faults(errors=[dict(HUB_IS_DOWN)]))
    with pytest.raises(PhysgradeError, match="HTTP 503"):
        push(out, source, to=SCORES)
    assert "3 cells are not published" in score(out, source).warnings[0]
    assert publications(OutputFolder(out))[0].destination.flags == "--push --to lab/scores"

    hub.set_faults(Faults())
    assert push(out, source, to=SCORES).push.revision == publications(OutputFolder(out))[0].revision
    assert not unpublished(out)
    hub.set_faults(Faults(errors=[HUB_IS_DOWN | {"kind": "commit"}]))
    record = run_flow(source, out, push=True, to=SCORES, thresholds=thresholds_file(tmp_path / "tuned.toml", 1))
    assert record.outcome == "failed" and "HTTP 503" in record.push.error
    assert unpublished(out) == [DENSE, PISA, SVG1]

    hub.set_faults(Faults())
    assert states(push(out, source, to=SCORES, cells=["svg1"])) == {SVG1: "reused"}
    assert not unpublished(out) and is_published(hub, out, SCORES)


def test_a_commit_that_lands_after_its_process_was_killed_is_known_as_ours(hub, source, out, tmp_path, monkeypatch):
    push(out, source, to=SCORES, thresholds=(file := thresholds_file(tmp_path / "tuned.toml", 1)))
    thresholds_file(file, 2)

    def kill_and_commit(request, commit=hub.on_commit):
        process.kill()
        return commit(request)

    with monkeypatch.context() as patches:
        patches.setattr(hub, "on_commit", kill_and_commit)
        process = subprocess.Popen([PHYSGRADE, "score", "--out", out, "--push", "--to", SCORES, "--workers", "1"])
        assert process.wait(timeout=300) == -signal.SIGKILL
    thresholds_file(file, 1)
    assert push(out, source, to=SCORES).push.n_files and is_published(hub, out, SCORES)
    assert len(ours(hub, SCORES)) == 4  # the card, and three sets of scores


def test_a_format_1_folder_knows_what_it_pushed_from_its_run_records(out):
    shutil.copytree(Path(__file__).parents[1] / "stored/format-1/scores", out)
    assert publications(OutputFolder(out)) == []
    for run, outcome in (("000001", {"revision": "c0ffee"}), ("000002", {"error": "The Hub is unavailable."})):
        record = json.loads((path := out / f".physgrade/runs/{run}.json").read_text())
        path.write_text(json.dumps(record | {"push": {"repo": SCORES, "ref": "scores"} | outcome}))
    [known] = publications(OutputFolder(out))
    assert (known.destination.flags, known.revision) == ("--push --to lab/scores --branch scores", "c0ffee")
    assert len(known.held) == 4 and unpublished(out) == [DENSE, SVG1]


def test_only_a_folder_with_every_cell_rebuilds_lost_tables(hub, out, tmp_path):
    push(out)
    hub.edit({"physgrade/clips.parquet": b"damaged"})
    assert "gone or damaged" in push(tmp_path / "other", cells=["svg1"]).push.error
    assert not push(out).push.error and is_published(hub, out)


def test_a_gitignore_that_swallows_our_files_fails_loudly_and_commits_nothing(hub, out):
    hub.edit({".gitignore": b"*.parquet\n"})
    assert ".gitignore" in push(out).push.error
    assert not ours(hub)


def test_a_missing_target_is_created_private_and_has_its_card_and_rule_before_any_scores(hub, source, out):
    push(out, source, to=SCORES)
    scores, first = ours(hub, SCORES)
    assert hub.private == {SCORES} and is_published(hub, out, SCORES)
    assert first.files.keys() == {"README.md", ".gitattributes"} and scores.files[scored(SVG1)].storage
    assert b"data_files: physgrade/clips.parquet" in hub.files(SCORES)["README.md"]
    assert not any(
        source.parent.name.encode() in data for data in (scores.message.encode(), *hub.files(SCORES).values())
    )

    hub.edit({"README.md": None}, SCORES)
    push(out, source, to=SCORES)
    assert "README.md" in hub.files(SCORES)
    hub.edit({"README.md": None, f"{SVG1}/notes.txt": b"Now it is not ours alone."}, SCORES)
    assert not push(out, source, to=SCORES).push.n_files


@pytest.mark.parametrize("flags", [{}, {"pr": True}], ids=str)
def test_a_large_push_first_adds_the_rule_for_large_files(hub, out, monkeypatch, flags):
    monkeypatch.setattr("physgrade.publish.furnishing.LARGE_PUSH_BYTES", 1000)
    hub.edit({".gitattributes": (rules := b"*.mp4 filter=lfs diff=lfs merge=lfs -text\n")})
    record = push(out, **flags)
    scores, rule = ours(hub, rev=record.push.ref)
    assert rule.files[".gitattributes"].data == rules + LFS_RULE.encode() + b"\n" and scored(SVG1) not in rule.files
    assert scores.files[scored(SVG1)].storage and is_published(hub, out, rev=scores.sha)
    assert ".gitattributes" in record.warnings[0] and "README.md" not in scores.files
    assert len(hub.refs[REPO]) == 1 + len(flags)


@pytest.mark.parametrize("kind", ["private", "gated"])
def test_closed_scores_go_to_a_public_target_only_with_the_flag(hub, out, kind):
    getattr(hub, kind).add(REPO)
    push(out, to="lab/open", public=True)
    assert is_published(hub, out, "lab/open") and "lab/open" not in hub.private
    with pytest.raises(SetupError, match=f"is {kind}, and lab/open is public"):
        push(out, to="lab/open")


@pytest.mark.parametrize(
    ("access", "flags", "message"),
    [
        ("pr_only", {}, "--to OWNER/NAME, or open a pull request with --pr"),
        ("read_only", {}, "write token"),
        ("read_only", {"pr": True}, "can only read"),
        ("read_only", {"to": "lab/new"}, "may not create it"),
        ("write", {"pr": True, "branch": "nowhere"}, "no branch nowhere"),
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


def test_a_branch_of_scores_follows_the_raw_files_of_main_unless_it_has_changed_them_itself(hub, out):
    push(out, branch="scores")
    for seed in (8, 9):
        hub.edit(new_results(SVG1, seed))
        assert not push(out, branch="scores").warnings and is_published(hub, out, rev="scores")
    hub.edit({f"{PISA}/pred/results.jsonl": b"{"})
    push(out, branch="scores")
    assert published_states(hub, rev="scores")[PISA] == "stale"

    HfApi(hub.url).upload_file(
        path_or_fileobj=b"{}",
        path_in_repo=f"{SVG1}/pred/results.jsonl",
        repo_id=REPO,
        repo_type="dataset",
        revision="scores",
    )
    hub.edit(new_results(SVG1, seed=10))
    assert f"other raw files than those that were read: 1 cell ({SVG1})" in push(out, branch="scores").warnings[-1]


def test_one_pull_request_is_opened_even_if_it_lands_after_its_504_and_later_runs_update_it(
    hub, out, tmp_path, monkeypatch
):
    monkeypatch.setattr("physgrade.publish.branch.LATE_COMMIT_S", 6.0)
    hub.set_faults(Faults(access="pr_only", late_commit=1, late_s=1.0))
    assert push(out, pr=True).push.ref == "refs/pr/1"
    hub.edit(new_results())
    push(tmp_path / "another machine", pr=True)
    assert list(hub.refs[REPO]) == ["refs/heads/main", "refs/pr/1"] and hub.n_requests("commit") == 2
    assert len(ours(hub, rev="refs/pr/1")) == 2 and not ours(hub)
    assert is_published(hub, tmp_path / "another machine", rev="refs/pr/1")
