"""Reading from a dataset or a bucket: listings, and downloads that are checked against them.

These requests go through an HTTP client of our own. The Hub's client has one for the whole process, with no timeouts
and with retries of its own, and it asks for each file's hash again before it downloads the file.
"""

import threading
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import httpx2
import orjson
from huggingface_hub import constants
from huggingface_hub.errors import OfflineModeIsEnabled
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status  # type: ignore[attr-defined]

from physgrade.errors import SetupError
from physgrade.hub.blob import Blob
from physgrade.hub.patience import Patience, allowed_seconds
from physgrade.hub.refusals import LOG_IN, HubUnavailableError, explain

T = TypeVar("T")
Entry = dict[str, Any]  # a file or a folder, as the Hub lists it

_SILENCE = httpx2.Timeout(30, connect=15)
_idle_clients: list[httpx2.Client] = []
_certificates, _certificates_lock = cache(httpx2.create_ssl_context), threading.Lock()  # they are slow to load


class HubPlace(ABC):
    kind: ClassVar[str]

    def __init__(self, name: str, scratch: Path) -> None:
        self.name, self._scratch = name, scratch
        self._patience = Patience()

    @abstractmethod
    def entries(self, folder: str, commit: str, recursive: bool) -> Iterator[Entry]:
        """What lies in a folder, fetched a page at a time."""

    @abstractmethod
    def _url_of(self, path: str, commit: str) -> str: ...

    def with_retries(self, action: Callable[[], T]) -> T:
        """Repeats the action while the Hub is unavailable. Any other refusal is raised at once."""
        return self._patience.with_retries(action)

    def download(self, path: str, commit: str, blob: Blob, to: Path) -> None:
        """Puts the file at `to` only once it is whole and has the listed hash."""
        if not blob.is_content_of(to):
            self.with_retries(partial(self._download_once, path, commit, blob, to))

    def _download_once(self, path: str, commit: str, blob: Blob, to: Path) -> None:
        arriving = self._scratch / uuid.uuid4().hex
        try:
            self._call(partial(_receive, self._url_of(path, commit), arriving, blob.size), blob.size)
            if not blob.is_content_of(arriving):
                raise HubUnavailableError(f"{path} arrived damaged from the Hub.")
            to.parent.mkdir(exist_ok=True)
            arriving.replace(to)
        finally:
            arriving.unlink(missing_ok=True)

    def _api_url(self, below: str = "") -> str:
        return f"{constants.ENDPOINT}/api/{self.kind}s/{self.name}{below}"

    def _ask(self, method: str, url: str, **request: Any) -> tuple[Any, str | None]:
        """The answer, and the URL of its next page if it has one."""
        return self.with_retries(partial(self._call, partial(_json_at, method, url, **request)))

    def _pages(self, url: str | None) -> Iterator[Entry]:
        while url:
            page, url = self._ask("GET", url)
            yield from page

    def _call(self, call: Callable[[], T], n_bytes: int = 0, is_reading: bool = True) -> T:
        """Gives one call its deadline, and raises its errors in our words."""
        _require_usable_token()
        try:
            return self._patience.within_deadline(call, n_bytes)
        except Exception as error:
            if (explained := explain(error, self.name, self.kind, is_reading)) is None:
                raise
            raise explained from None


def _json_at(method: str, url: str, **request: Any) -> tuple[Any, str | None]:
    with _http() as client:
        response = client.request(method, url, headers=_headers(), **request)
    hf_raise_for_status(response)
    try:
        return orjson.loads(response.content), response.links.get("next", {}).get("url")
    except orjson.JSONDecodeError:
        raise HubUnavailableError("The Hub's answer is not JSON. A proxy or a login page may be in the way.") from None


def _receive(url: str, to: Path, size: int) -> None:
    deadline = time.monotonic() + allowed_seconds(size)
    with to.open("wb") as file, _http() as client, client.stream("GET", url, headers=_headers()) as response:
        hf_raise_for_status(response)
        for chunk in response.iter_bytes():
            file.write(chunk)
            if file.tell() > size or time.monotonic() > deadline:  # it cannot be the file, or nobody waits for it
                return


@contextmanager
def _http() -> Iterator[httpx2.Client]:
    """Lends a client with its open connections. One shared client would check all 50 of them at every request."""
    if constants.is_offline_mode():
        raise OfflineModeIsEnabled
    try:
        client = _idle_clients.pop()
    except IndexError:
        with _certificates_lock:
            client = httpx2.Client(follow_redirects=True, timeout=_SILENCE, verify=_certificates())
    try:
        yield client
    finally:
        _idle_clients.append(client)


def _headers() -> dict[str, str]:
    return build_hf_headers(library_name="physgrade")


def _require_usable_token() -> None:
    try:
        authorization = _headers().get("authorization", "")
    except (OSError, UnicodeDecodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not text"
        raise SetupError(
            f"The Hub token in {constants.HF_TOKEN_PATH} cannot be read: {reason}. "
            "Set HF_HOME to a folder of your own, or set HF_TOKEN."
        ) from None
    if not (authorization.isascii() and authorization.isprintable()) or {"'", '"'} & set(authorization):
        raise SetupError(
            "Your Hub token holds a character that no token has, such as a curly quote. "
            f"Set HF_TOKEN to the token alone, or log in again with {LOG_IN}."
        )
