import pytest

from physgrade.errors import SetupError, TransientError
from tests.conftest import DEAD_URL
from tests.standin_hub import Faults
from tests.trees import DENSE, PISA, SVG1, random_clips, raw_files, run_flow, states, visible_files

REPO = "lab/rollouts"


def new_results(cell=SVG1):
    return {f"{cell}/pred/{name}": data for name, data in raw_files(random_clips(9), cell).items()}


@pytest.mark.parametrize(
    "faults",
    [
        {},
        {"corrupt": 2},
        {"truncate": 2},
        {"errors": [{"status": 429, "kind": "paths_info", "reset_s": 0}, {"status": 503, "kind": "info", "count": 2}]},
        {"errors": [{"status": 500, "kind": "download", "count": 2}, {"status": 503, "kind": "cdn"}]},
    ],
    ids=["none", "corrupt", "truncated", "api", "download"],
)
def test_the_hub_gives_the_bytes_of_the_folder_under_faults(hub, source, tmp_path, faults):
    run_flow(source, tmp_path / "folder")
    hub.set_faults(Faults(**faults))
    record = run_flow(f"hf://datasets/{REPO}", tmp_path / "hub")
    assert visible_files(tmp_path / "hub") == visible_files(tmp_path / "folder")
    assert [record.source_commit] == [commit.sha for commit in hub.log()]


def test_only_raw_files_that_changed_are_downloaded(hub, out):
    hub.edit({f"{SVG1}/episode_000000/pred_all_views.mp4": b"video"})
    run_flow(REPO, out)
    assert hub.n_requests("download") + hub.n_requests("cdn") <= 16  # 12 files, of which 4 by way of a redirect
    hub.edit(new_results())
    hub.stats.clear()
    assert states(run_flow(REPO, out)) == {DENSE: "reused", PISA: "reused", SVG1: "scored"}
    assert hub.n_requests("head") == 2  # the index is as it was
    hub.stats.clear()
    run_flow(REPO, out)
    assert hub.n_requests() == 1


def test_a_revision_is_read_as_it_was_and_is_remembered(hub, source, tmp_path, out):
    run_flow(source, tmp_path / "folder")
    first = hub.log()[0].sha
    hub.edit(new_results())
    run_flow(REPO, out, revision=first)
    assert run_flow(None, out).source_commit == first
    assert visible_files(out) == visible_files(tmp_path / "folder")


def test_an_outage_during_downloads_fails_the_cell_instead_of_losing_its_traces(hub, out):
    run_flow(REPO, out)
    hub.edit(new_results())
    hub.set_faults(Faults(errors=[{"status": 500, "kind": "download", "count": 99}]))
    [failure] = run_flow(REPO, out).failures
    assert failure.stale and "unavailable (HTTP 500)" in failure.error


@pytest.mark.parametrize(
    ("name", "access", "flags", "message"),
    [
        ("lab/other", "write", {}, "no folder or Hub dataset named lab/other"),
        (REPO, "private", {}, "private and not shared with you"),
        (REPO, "gated", {}, "is gated"),
        (REPO, "bad_token", {}, "rejected your token"),
        (REPO, "write", {"revision": "v9"}, "no such branch"),
    ],
)
def test_each_refusal_has_its_own_message(hub, out, name, access, flags, message):
    hub.set_faults(Faults(access=access))
    with pytest.raises(SetupError, match=message):
        run_flow(name, out, **flags)


def test_an_outage_is_never_taken_for_an_unchanged_dataset(hub, out, monkeypatch):
    run_flow(REPO, out)
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", DEAD_URL)
    with pytest.raises(TransientError, match="cannot be reached"):
        run_flow(REPO, out)


def test_a_hub_that_hangs_times_out(hub, out, monkeypatch):
    monkeypatch.setattr("physgrade.hub.client.TIMEOUT_S", 0.05)
    hub.set_faults(Faults(latency_s=2))
    with pytest.raises(TransientError, match="ReadTimeout"):
        run_flow(REPO, out)
