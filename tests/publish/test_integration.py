"""A dataset's whole life through the installed command: against the stand-in, or else against the real Hub.

    PHYSGRADE_SCRATCH_REPO=you/physgrade-scratch PHYSGRADE_SCRATCH_TOKEN=hf_... pytest tests/publish/test_integration.py

The real form creates that dataset and deletes it again. It refuses one that already exists.
"""

import json

import pytest
from huggingface_hub import HfApi

from physgrade.store import history
from physgrade.store.output import OutputFolder
from tests.conftest import SCRATCH_REPO, SCRATCH_TOKEN, TOKEN
from tests.publish.targets import MANIFEST, new_results, scored, write_files
from tests.trees import SVG1, visible_files


@pytest.fixture
def scratch(request):
    """The name of a dataset that does not exist yet, and a client of its Hub."""
    if SCRATCH_REPO:
        assert SCRATCH_TOKEN, "Set PHYSGRADE_SCRATCH_TOKEN to a write token."
        name, api = SCRATCH_REPO, HfApi("https://huggingface.co", token=SCRATCH_TOKEN)
    else:
        name, api = "lab/scratch", HfApi(request.getfixturevalue("hub").url, token=TOKEN)
    assert not api.repo_exists(name, repo_type="dataset"), f"{name} exists, and this test would delete it."
    yield name, api
    api.delete_repo(name, repo_type="dataset", missing_ok=True)
    assert not api.repo_exists(name, repo_type="dataset")


def test_create_read_push_push_again_and_open_a_pull_request(scratch, physgrade, source, tmp_path):
    name, api = scratch

    def push(place, out, *flags):
        hub = {"HF_ENDPOINT": api.endpoint, "HF_TOKEN": api.token}
        physgrade("score", place, "--out", out, "--push", "--workers", 1, "--clips-per-task", 100, *flags, env=hub)
        return history.latest_run(OutputFolder(tmp_path / out)).push

    def published(path, revision):
        with open(api.hf_hub_download(name, path, repo_type="dataset", revision=revision), "rb") as file:  # noqa: PTH123
            return file.read()

    def upload_raw_files():
        api.upload_folder(repo_id=name, repo_type="dataset", folder_path=source)

    created = push(source, "from-folder", "--to", name)
    assert api.dataset_info(name).private and b"physgrade" in published("README.md", created.revision)
    assert all(
        published(path, created.revision) == data for path, data in visible_files(tmp_path / "from-folder").items()
    )

    write_files(source, new_results(seed=1))
    upload_raw_files()
    pushed = push(name, "from-hub")
    assert published(scored(SVG1), "main") == (tmp_path / "from-hub" / scored(SVG1)).read_bytes()
    assert published(scored(SVG1), "main") != published(scored(SVG1), created.revision)

    again = push(name, "from-hub")
    assert (again.n_files, again.revision) == (0, pushed.revision)

    write_files(source, new_results(seed=2))
    upload_raw_files()
    proposed = push(name, "from-hub", "--pr")
    assert [pr.git_reference for pr in api.get_repo_discussions(name, repo_type="dataset")] == [proposed.ref]
    assert published(scored(SVG1), proposed.ref) == (tmp_path / "from-hub" / scored(SVG1)).read_bytes()
    assert json.loads(published(MANIFEST, "main")) == json.loads(published(MANIFEST, pushed.revision))
