"""Listing and fetching runs from datasets and buckets."""

import hashlib

import httpx2
import pytest

from physgrade.errors import SetupError, TransientError
from physgrade.monitor.videos import find_video
from physgrade.sources.bucket import BucketSource
from physgrade.sources.dataset import HubSource
from physgrade.store.output import OutputFolder
from physgrade.store.settings import locate
from tests.standin_hub import Faults
from tests.trees import DENSE, PISA, SETUP, SVG1

TREE = {f"{DENSE}/gt", *(f"{cell}/pred" for cell in (DENSE, PISA, SVG1))}
OTHER_RUNS = {"", "out/try 1", "scores/a#b/diffusion", "sweep/gt/dense.x", *(f"sweep/pred/m{n}.x" for n in range(60))}
NO_RUNS = {
    "train/model.pt": b"weights",
    "train/summary.json": b"{}",
    ".cache/results.jsonl": b"hidden",
    f"{SVG1}/episode_000000/pred_all_views.mp4": b"video",
}


@pytest.fixture
def folder(out):
    folder = OutputFolder(out)
    folder.scratch.mkdir(parents=True)
    return folder


@pytest.fixture(params=["dataset", "bucket"])
def opened(request, hub, folder):
    if request.param == "bucket":
        return lambda: BucketSource(hub.source, folder)
    return lambda: HubSource(hub.source, None, folder)


def put(hub, files):
    hub.edit(files)
    hub.buckets[hub.source].update(files)


def fetched(source):
    runs = source.list_runs().runs
    for run in runs.values():
        source.fetch_run(run)
    return {run.path_of(name): file.path.read_bytes() for run in runs.values() for name, file in run.files.items()}


def test_runs_are_found_in_every_layout_and_nothing_else_is_downloaded(hub, opened):
    put(hub, {f"{run}/results.jsonl".lstrip("/"): run.encode() for run in OTHER_RUNS} | NO_RUNS)
    put(hub, {"out/try 1/summary.json": b'{"n_clips": 1}'})
    source = opened()
    assert source.list_runs().runs.keys() == TREE | OTHER_RUNS
    assert fetched(source) == {path: data for path, data in hub.files().items() if path not in NO_RUNS}
    assert hub.n_requests("download", "bucket_download") == len(hub.files()) - len(NO_RUNS)
    assert set(source.some_paths()) == hub.files().keys()


def test_only_what_changed_is_downloaded_again_and_the_old_copy_goes(hub, opened, folder):
    fetched(opened())
    put(hub, {f"{SVG1}/pred/results.jsonl": b"new"})
    hub.stats.clear()
    assert fetched(opened()) == hub.files()
    assert hub.n_requests("download", "bucket_download") == 1
    assert len(list(folder.downloads.iterdir())) == len(hub.files())


def test_a_wide_tree_takes_a_request_a_method_and_one_change_a_request_a_level(hub, folder):
    cells = [f"m{method}/{SETUP}{split}" for method in range(9) for split in range(20)]
    hub.edit({f"{cell}/pred/results.jsonl": cell.encode() for cell in cells})
    source = HubSource(hub.source, None, folder)
    assert len(source.list_runs().runs) == len(cells) + len(TREE)
    assert hub.n_requests("tree") == 1 + 12
    hub.edit({f"{cells[0]}/pred/results.jsonl": b"new", f"{cells[-1]}/pred/results.jsonl": None})
    hub.stats.clear()
    assert source.runs_changed_at(None) == {f"{cells[0]}/pred", f"{cells[-1]}/pred"}
    assert hub.n_requests("tree") == 1 + 7 + 5


def test_a_listing_of_the_first_release_is_not_believed(hub, folder):
    HubSource(hub.source, None, folder).list_runs()
    content = f'{{"repo":"{hub.source}","commit":"{hub.log()[0].sha}","trees":{{}},"files":{{}}}}'.encode()
    (folder.store / "listing").write_bytes(hashlib.sha256(content).hexdigest().encode() + b"\n" + content)
    assert HubSource(hub.source, None, folder).list_runs().runs.keys() == TREE


def test_a_prefix_is_a_folder_and_names_start_below_it(hub, folder):
    hub.buckets[hub.source] |= {"runs/a/x/results.jsonl": b"ours", "runs/a2/x/results.jsonl": b"theirs"}
    assert fetched(BucketSource(f"{hub.source}/runs/a", folder)) == {"x/results.jsonl": b"ours"}


def test_wrong_bytes_from_a_bucket_are_fetched_again(hub, folder):
    hub.set_faults(Faults(corrupt=3, truncate=1, errors=[{"status": 503, "kind": "cdn", "count": 2}]))
    assert fetched(BucketSource(hub.source, folder)) == hub.buckets[hub.source]


def test_a_run_that_is_replaced_during_the_listing_is_read_whole(hub, folder, monkeypatch):
    files, list_page = hub.buckets[hub.source], hub.on_bucket_tree
    del files[f"{SVG1}/pred/traces.npz"]

    def list_and_replace(request):
        reply = list_page(request)
        if request.path == f"{SVG1}/pred/":
            files.update({f"{SVG1}/pred/results.jsonl": b"new", f"{SVG1}/pred/traces.npz": b"new traces"})
        return reply

    monkeypatch.setattr(hub, "on_bucket_tree", list_and_replace)
    assert fetched(BucketSource(hub.source, folder)) == files
    assert files[f"{SVG1}/pred/results.jsonl"] == b"new"


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_file_that_changes_after_the_listing_fails_its_run(hub, folder, is_deleted):
    source, path = BucketSource(hub.source, folder), f"{SVG1}/pred/results.jsonl"
    run = source.list_runs().runs[f"{SVG1}/pred"]
    old = hub.buckets[hub.source].pop(path)
    if not is_deleted:
        hub.buckets[hub.source][path] = old[::-1]
    with pytest.raises(TransientError, match=r"results\.jsonl changed in the bucket"):
        source.fetch_run(run)
    assert not run.files["results.jsonl"].path.exists()


def test_a_missing_bucket_is_named(hub, folder):
    with pytest.raises(SetupError, match="no Hub bucket named lab/other"):
        BucketSource("lab/other/runs", folder)


@pytest.mark.parametrize("address", ["hf://buckets/lab/bench/web/", "https://huggingface.co/buckets/lab/bench/web"])
def test_videos_can_come_from_a_bucket(hub, address):
    hub.buckets["lab/bench"] = {f"web/{SVG1}/a #1.mp4": b"video"}
    video = find_video(locate(address), None, SVG1, f"{SVG1}/a #1.mp4")
    assert video.is_on_hub and httpx2.get(video.url, follow_redirects=True).content == b"video"


@pytest.mark.parametrize("address", ["hf://buckets/lab", "hf://buckets/lab/bench/../x", "hf://buckets/lab/bench//x"])
def test_a_wrong_address_shows_the_right_form(address):
    with pytest.raises(SetupError, match="hf://buckets/owner/name"):
        locate(address)
