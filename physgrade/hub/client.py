"""A dataset on the Hub."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from types import GeneratorType
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import quote

from huggingface_hub import constants

from physgrade.hub.blob import Blob
from physgrade.hub.patience import overlapped
from physgrade.hub.place import Entry, HubPlace
from physgrade.hub.refusals import (
    LOG_IN,
    ForbiddenError,
    HubUnavailableError,
    NoSuchRepoError,
    NoSuchRevisionError,
)

if TYPE_CHECKING:
    from huggingface_hub import HfApi

__all__ = [
    "LOG_IN",
    "Blob",
    "ForbiddenError",
    "HubRepo",
    "HubUnavailableError",
    "NoSuchRepoError",
    "NoSuchRevisionError",
    "RepoInfo",
]

_PATHS_PER_REQUEST = 500


@dataclass(frozen=True)
class RepoInfo:
    id: str
    private: bool
    gated: bool = False
    sha: str = ""  # of the commit; a bucket has none


class HubRepo(HubPlace):
    kind = "dataset"

    @cached_property
    def api(self) -> "HfApi":
        """The Hub's own client, for writing. Each of its calls has a deadline and raises our errors."""
        from huggingface_hub import HfApi  # it is slow to import, and a run that only reads needs none

        return cast("HfApi", _TimedApi(HfApi(library_name="physgrade"), partial(self._call, is_reading=False)))

    def info(self, revision: str | None = None) -> RepoInfo:
        url = self._api_url(f"/revision/{quote(revision, safe='')}" if revision else "")
        info, _ = self._ask("GET", url, params={"expand": ["sha", "private", "gated"]})
        return RepoInfo(info["id"], bool(info["private"]), bool(info.get("gated")), info["sha"])

    def history(self, commit: str) -> Iterator[str]:
        """That commit and those before it, newest first, fetched a page at a time."""
        return (entry["id"] for entry in self._pages(self._api_url(f"/commits/{commit}")))

    def entries(self, folder: str, commit: str, recursive: bool) -> Iterator[Entry]:
        below = f"/{quote(folder, safe='')}" if folder else ""
        return self._pages(self._api_url(f"/tree/{commit}{below}?recursive={str(recursive).lower()}"))

    def blobs(self, paths: Iterable[str], commit: str) -> dict[str, Blob]:
        """Of those paths that exist."""
        wanted, url = list(paths), self._api_url(f"/paths-info/{quote(commit, safe='')}")
        batches = [wanted[start : start + _PATHS_PER_REQUEST] for start in range(0, len(wanted), _PATHS_PER_REQUEST)]
        answers = overlapped(lambda batch: self._ask("POST", url, data={"paths": batch})[0], batches)
        return {entry["path"]: Blob.of(entry) for answer in answers for entry in answer if entry["type"] == "file"}

    def _url_of(self, path: str, commit: str) -> str:
        return f"{constants.ENDPOINT}/datasets/{self.name}/resolve/{quote(commit, safe='')}/{quote(path)}"


class _TimedApi:
    """Stands for an HfApi, whose calls would otherwise wait for ever."""

    def __init__(self, api: "HfApi", call: Callable[[Callable[[], Any], int], Any]) -> None:
        self._api, self._call = api, call

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._api, name)
        return partial(self._timed, member) if callable(member) else member

    def _timed(self, method: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        def call() -> Any:
            result = method(*arguments, **options)
            return list(result) if isinstance(result, GeneratorType) else result  # a listing is fetched as it is read

        lists = [value for value in (*arguments, *options.values()) if isinstance(value, list | tuple)]
        n_bytes = sum(item.upload_info.size for items in lists for item in items if hasattr(item, "upload_info"))
        return self._call(call, n_bytes)
