"""Talking to the Hub: timeouts, retries, checked downloads, and its errors in our words."""

import hashlib
import logging
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import httpx2
import tenacity
from huggingface_hub import DatasetInfo, HfApi, RepoFile, get_token, set_client_factory
from huggingface_hub import errors as hub_errors
from huggingface_hub.utils._http import default_client_factory, parse_ratelimit_headers
from huggingface_hub.utils.tqdm import disable_progress_bars

from physgrade.errors import PhysgradeError, SetupError, TransientError

T = TypeVar("T")

ATTEMPTS = 5
FIRST_WAIT_S = 0.5
TIMEOUT_S = 120.0
LONGEST_WAIT_S = 310  # the Hub's rate limits reset every five minutes
PATHS_PER_REQUEST = 500
_WORTH_REPEATING = (408, 409, 412, 429)


class HubUnavailableError(TransientError):
    def __init__(self, message: str, wait_s: float = 0) -> None:
        super().__init__(message)
        self.wait_s = wait_s


class NoSuchRepoError(SetupError):
    pass


class NoSuchRevisionError(SetupError):
    pass


class ForbiddenError(SetupError):
    pass


@dataclass(frozen=True)
class Blob:
    """A file's content as the Hub knows it."""

    id: str
    size: int
    lfs_hash: str | None = None

    @classmethod
    def of(cls, file: RepoFile) -> "Blob":
        return cls(file.blob_id, file.size, getattr(file.lfs, "sha256", None))

    def is_content_of(self, path: Path) -> bool:
        if not path.is_file() or path.stat().st_size != self.size:
            return False
        data = path.read_bytes()
        content_hash = hashlib.sha256(data).hexdigest()
        # Git holds a pointer in place of a large file, and newer repos tell only that pointer's id.
        pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{content_hash}\nsize {self.size}\n".encode()
        return content_hash in (self.lfs_hash, self.id) or self.id in (self._git_id(pointer), self._git_id(data))

    def _git_id(self, data: bytes) -> str:
        digest = hashlib.new("sha1" if len(self.id) == 40 else "sha256", b"blob %d\0" % len(data))
        digest.update(data)
        return digest.hexdigest()


class HubRepo:
    """A dataset repo. The client finds the token itself, so that it never passes through our code."""

    def __init__(self, name: str, scratch: Path) -> None:
        self.name, self._scratch = name, scratch
        self.api = HfApi(library_name="physgrade")

    def with_retries(self, action: Callable[[], T]) -> T:
        """Repeats the action while the Hub is unavailable. Any other refusal is raised at once, in our words."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(HubUnavailableError),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=_wait_s,
            reraise=True,
        )
        return retrying(lambda: self.once(action))

    def once(self, action: Callable[[], T]) -> T:
        try:
            return action()
        except (httpx2.HTTPError, OSError, ValueError, RuntimeError) as error:
            if (explained := self._explain(error)) is None:
                raise
            raise explained from None

    def info(self, revision: str | None = None) -> DatasetInfo:
        return self.api.dataset_info(self.name, revision=revision, expand=["sha", "private", "gated"])

    def blobs(self, paths: Iterable[str], commit: str) -> dict[str, Blob]:
        """Of those paths that exist."""
        wanted = list(paths)
        ask = partial(self.api.get_paths_info, self.name, revision=commit, repo_type="dataset")
        return {
            entry.path: Blob.of(entry)
            for start in range(0, len(wanted), PATHS_PER_REQUEST)
            for entry in self.with_retries(partial(ask, wanted[start : start + PATHS_PER_REQUEST]))
            if isinstance(entry, RepoFile)
        }

    def download(self, path: str, commit: str, blob: Blob, to: Path) -> None:
        """The client accepts wrong bytes of the right size, so each download is checked here, outside its cache."""

        def attempt() -> None:
            with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
                got = Path(
                    self.api.hf_hub_download(
                        self.name, path, repo_type="dataset", revision=commit, local_dir=folder, force_download=True
                    )
                )
                if not blob.is_content_of(got):
                    raise HubUnavailableError(f"{path} arrived damaged from the Hub. Try again later.")
                to.parent.mkdir(exist_ok=True)
                got.replace(to)

        if not blob.is_content_of(to):
            self.with_retries(attempt)

    def _explain(self, error: BaseException) -> PhysgradeError | None:
        """Request ids and times are left out, so that the same fault always reads the same."""
        name, login = self.name, "`hf auth login`"
        match error:
            case hub_errors.GatedRepoError():
                return ForbiddenError(f"{name} is gated. Ask for access on its Hub page, then log in with {login}.")
            case hub_errors.RepositoryNotFoundError() if get_token():
                return NoSuchRepoError(
                    f"There is no folder or Hub dataset named {name}, or it is private and not shared with you. "
                    "Check the name."
                )
            case hub_errors.RepositoryNotFoundError():
                return NoSuchRepoError(
                    f"There is no folder or public Hub dataset named {name}. If it is private, log in with {login}."
                )
            case hub_errors.RevisionNotFoundError():
                return NoSuchRevisionError(f"{name} has no such branch, tag or commit. Check --revision.")
            case hub_errors.HfHubHTTPError():
                return self._explain_status(error)
            case hub_errors.LocalTokenNotFoundError():
                return SetupError(f"You are not logged in to the Hub. Run {login}, or set HF_TOKEN.")
            case hub_errors.OfflineModeIsEnabled():
                return SetupError(f"{name} cannot be reached while HF_HUB_OFFLINE is set. Unset it.")
            case hub_errors.HFValidationError():
                return SetupError(f"{name} is not a valid name for a Hub dataset. Write it as owner/name.")
            case httpx2.HTTPError():
                return HubUnavailableError(f"The Hub cannot be reached ({type(error).__name__}). Try again later.")
            case OSError() if "Consistency check failed" in str(error):
                return HubUnavailableError("A download from the Hub was cut short. Try again later.")
        # The client wraps an outage in errors that look like an absent file.
        return self._explain(error.__cause__) if error.__cause__ else None

    def _explain_status(self, error: hub_errors.HfHubHTTPError) -> PhysgradeError:
        status = error.response.status_code
        if status == 401 and get_token():
            return SetupError("The Hub rejected your token. Log in again with `hf auth login`, or correct HF_TOKEN.")
        if status == 401:
            return SetupError("You are not logged in to the Hub. Run `hf auth login`, or set HF_TOKEN.")
        if status >= 500 or status in _WORTH_REPEATING:
            limit = parse_ratelimit_headers(error.response.headers) if status == 429 else None
            message = f"The Hub is {'limiting requests' if status == 429 else 'unavailable'} (HTTP {status})."
            return HubUnavailableError(f"{message} Try again later.", limit.reset_in_seconds if limit else 0)
        said = (error.server_message or "").replace(get_token() or "\0", "[token]")[:300]
        return (ForbiddenError if status == 403 else SetupError)(f"The Hub refused {self.name} (HTTP {status}): {said}")


def _wait_s(state: tenacity.RetryCallState) -> float:
    asked: float = getattr(state.outcome and state.outcome.exception(), "wait_s", 0)
    return min(max(asked, FIRST_WAIT_S * 2.0 ** (state.attempt_number - 1)), LONGEST_WAIT_S)


def _client_with_timeouts() -> httpx2.Client:
    """The client passes `timeout=None` with each API call, so only a request hook can set one."""

    def limit(request: httpx2.Request) -> None:
        request.extensions["timeout"] = httpx2.Timeout(TIMEOUT_S, connect=15).as_dict()

    client = default_client_factory()
    client.event_hooks["request"].append(limit)
    return client


set_client_factory(_client_with_timeouts)
disable_progress_bars()
logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
