"""The stand-in is only of use while the real client, with the real Xet, agrees with it."""

import numpy as np
import pytest
from huggingface_hub import HfApi
from huggingface_hub.errors import RepositoryNotFoundError

REPO = {"repo_id": "lab/new", "repo_type": "dataset"}


@pytest.mark.parametrize("version", [1, 2])
def test_files_that_gitattributes_marks_go_up_and_down_through_xet(hub, tmp_path, version):
    hub.use_storage_version(version)
    api, floats = HfApi(), np.random.default_rng(0).normal(size=100_000).astype(np.float32).tobytes()
    api.create_repo(**REPO)
    api.upload_file(path_or_fileobj=b"marked.txt filter=lfs\n", path_in_repo=".gitattributes", **REPO)
    for path, content in {"a/marked.txt": floats, "b/marked.txt": b"text\n" * 9999, "plain.txt": b"plain"}.items():
        api.upload_file(path_or_fileobj=content, path_in_repo=path, **REPO)
        api.hf_hub_download(filename=path, local_dir=tmp_path, **REPO)
        assert hub.files("lab/new")[path] == (tmp_path / path).read_bytes() == content
        [info] = api.get_paths_info(paths=[path], **REPO)
        assert (bool(info.xet_hash), bool(info.lfs)) == ("marked" in path, "marked" in path and version == 1)
    assert hub.n_requests("xet_shard") == hub.n_requests("xet_download") == 2
    api.delete_repo(**REPO)
    with pytest.raises(RepositoryNotFoundError):
        api.repo_info(**REPO)


def test_the_real_client_reads_a_bucket(hub, source, tmp_path):
    files = list(HfApi().list_bucket_tree(hub.source, "svg1/", recursive=True))
    HfApi().download_bucket_files(hub.source, [(file, tmp_path / "got" / file.path) for file in files])
    assert len(files) == 3
    assert all((tmp_path / "got" / file.path).read_bytes() == (source / file.path).read_bytes() for file in files)
