"""A bucket on the Hub: a store of paths that can change at any time, with no commits."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from huggingface_hub import constants

from physgrade.errors import TransientError
from physgrade.hub.blob import Blob
from physgrade.hub.client import RepoInfo
from physgrade.hub.patience import overlapped
from physgrade.hub.place import Entry, HubPlace
from physgrade.hub.refusals import HubUnavailableError, NoSuchFileError

_PATHS_PER_REQUEST = 1000


class HubBucket(HubPlace):
    """All paths are from the prefix. The `commit` that a dataset needs is ignored."""

    kind = "bucket"

    def __init__(self, address: str, scratch: Path) -> None:
        """`address` is OWNER/NAME[/PREFIX]."""
        owner, name, *folders = address.split("/")
        super().__init__(f"{owner}/{name}", scratch)
        self._prefix = "".join(f"{folder}/" for folder in folders)

    def info(self) -> RepoInfo:
        info, _ = self._ask("GET", self._api_url())
        return RepoInfo(info["id"], bool(info["private"]))

    def entries(self, folder: str, commit: str, recursive: bool) -> Iterator[Entry]:
        # The Hub matches a prefix as a string, so without the slash `run1` would take in `run10`.
        prefix = self._prefix + (folder and f"{folder}/")
        below = f"/{quote(prefix, safe='')}" if prefix else ""
        for entry in self._pages(self._api_url(f"/tree{below}?recursive={str(recursive).lower()}")):
            if (path := self._from_prefix(entry)) != folder:
                yield entry | {"path": path}

    def blobs(self, paths: Iterable[str]) -> dict[str, Blob]:
        """Of those paths that exist."""
        wanted, url = [self._prefix + path for path in paths], self._api_url("/paths-info")
        batches = [wanted[start : start + _PATHS_PER_REQUEST] for start in range(0, len(wanted), _PATHS_PER_REQUEST)]
        answers = overlapped(lambda batch: self._ask("POST", url, json={"paths": batch})[0], batches)
        return {self._from_prefix(entry): Blob.of(entry) for answer in answers for entry in answer}

    def _download_once(self, path: str, commit: str, blob: Blob, to: Path) -> None:
        try:
            super()._download_once(path, commit, blob, to)
        except (HubUnavailableError, NoSuchFileError) as error:
            is_outage = isinstance(error, HubUnavailableError) and error.status
            if not is_outage and self.blobs([path]) != {path: blob}:  # no wait would bring the listed file back
                raise TransientError(
                    f"{path} changed in the bucket while it was being read. Score again once its upload is done."
                ) from None
            raise

    def _url_of(self, path: str, commit: str) -> str:
        return f"{constants.ENDPOINT}/buckets/{self.name}/resolve/{quote(self._prefix + path)}"

    def _from_prefix(self, entry: Entry) -> str:
        return str(entry["path"]).removeprefix(self._prefix).rstrip("/")
