import pytest

from physgrade.errors import SetupError, TransientError
from tests.conftest import DEAD_URL
from tests.standin_hub import Faults
from tests.trees import DENSE, PISA, SVG1, random_clips, raw_files, run_flow, states, visible_files

REPO = "lab/rollouts"


def new_results(cell=SVG1):
    return {f"{cell}/pred/{name}": data for name, data in raw_files(random_clips(9), cell).items()}


def test_the_hub_gives_the_bytes_of_the_folder_under_faults(hub, source, tmp_path):
    run_flow(source, tmp_path / "folder")
    hub.use_storage_version(2)
    errors = [{"status": 503, "kind": kind, "count": 2} for kind in ("info", "tree", "download", "cdn")]
    hub.set_faults(Faults(corrupt=2, truncate=2, errors=errors))
    record = run_flow(f"hf://datasets/{REPO}", tmp_path / "hub")
    assert visible_files(tmp_path / "hub") == visible_files(tmp_path / "folder")
    assert record.source_commit == hub.log()[0].sha


def test_only_raw_files_that_changed_are_downloaded(hub, out):
    hub.edit({f"{SVG1}/episode_000000/pred_all_views.mp4": b"video"})
    run_flow(REPO, out)
    assert (hub.n_requests("head"), hub.n_requests("download")) == (0, 12)
    hub.edit(new_results())
    hub.stats.clear()
    assert states(run_flow(REPO, out)) == {DENSE: "reused", PISA: "reused", SVG1: "scored"}
    assert hub.n_requests("download") == 2  # the index is as it was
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
    hub.set_faults(Faults(errors=[{"status": 500, "kind": "cdn", "count": 99}]))
    [failure] = run_flow(REPO, out).failures
    assert failure.stale and "unavailable (HTTP 500)" in failure.error


def test_a_gated_dataset_stops_the_run_instead_of_failing_every_cell(hub, out):
    hub.set_faults(Faults(access="gated"))
    with pytest.raises(SetupError, match="is gated"):
        run_flow(REPO, out)


def test_an_outage_is_never_taken_for_an_unchanged_dataset(hub, out, monkeypatch):
    run_flow(REPO, out)
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", DEAD_URL)
    with pytest.raises(TransientError, match="cannot be reached"):
        run_flow(REPO, out)


def test_a_bucket_gives_the_bytes_of_the_folder_and_is_remembered(hub, source, tmp_path, out):
    run_flow(source, tmp_path / "folder")
    hub.buckets["lab/bench"] = {f"raw runs/{path}": data for path, data in hub.files().items()}
    run_flow("hf://buckets/lab/bench/raw runs/", out)
    assert visible_files(out) == visible_files(tmp_path / "folder")
    hub.buckets["lab/bench"] |= {f"raw runs/{path}": data for path, data in new_results().items()}
    assert states(run_flow(None, out)) == {DENSE: "reused", PISA: "reused", SVG1: "scored"}
    with pytest.raises(SetupError, match="is a bucket"):
        run_flow(None, out, revision="main")
