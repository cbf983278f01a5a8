"""The Hub's errors in our words. Request ids, times and URLs are left out, so that one fault always reads the same."""

import re

import httpx2
from huggingface_hub import constants, get_token
from huggingface_hub import errors as hub_errors

from physgrade.errors import PhysgradeError, SetupError, TransientError, one_line

LOG_IN = "`uvx --from huggingface_hub hf auth login`"
_WORTH_REPEATING = (408, 409, 412, 429)
_SPENT_LIMIT = re.compile(r"\br\s*=\s*0\s*;\s*t\s*=\s*(\d+)")  # in the RateLimit header: none remain for t seconds


class HubUnavailableError(TransientError):
    def __init__(self, what: str, status: int | None = None, wait_s: float = 0) -> None:
        super().__init__(f"{what} Try again later.")
        self.what = what
        self.status = status  # None if no answer came
        self.wait_s = wait_s  # how long the Hub asked us to wait


class NoSuchRepoError(SetupError):
    pass


class NoSuchRevisionError(SetupError):
    pass


class NoSuchFileError(SetupError):
    pass


class ForbiddenError(SetupError):
    pass


def explain(error: BaseException, name: str, kind: str, is_reading: bool) -> PhysgradeError | None:
    """None if the error is no fault of the Hub or of the way to it. `kind` is "dataset" or "bucket"."""
    match error:
        case hub_errors.HfHubHTTPError():
            return _explain_answer(error, name, kind, is_reading)
        case hub_errors.LocalTokenNotFoundError():
            return _not_logged_in()
        case hub_errors.OfflineModeIsEnabled():
            return SetupError(f"{name} cannot be reached while HF_HUB_OFFLINE is set. Unset it.")
        case hub_errors.HFValidationError():
            return SetupError(f"{name} is not a valid name for a Hub {kind}. Write it as owner/name.")
        case httpx2.UnsupportedProtocol() | httpx2.InvalidURL():
            return SetupError("HF_ENDPOINT is not an http:// or https:// address. Correct it, or unset it.")
        case httpx2.HTTPError():
            return HubUnavailableError(f"The Hub cannot be reached ({type(error).__name__}).")
        case ImportError() if "socksio" in str(error):
            return SetupError("The environment names a SOCKS proxy. Set HTTPS_PROXY to an HTTP proxy instead.")
        case ValueError() if "HF_HUB_DISABLE_XET" in str(error):
            return SetupError(f"{name} takes large files only through Xet. Unset HF_HUB_DISABLE_XET.")
        case _ if error.__cause__:
            return explain(error.__cause__, name, kind, is_reading)
        # Xet's uploader raises only built-in errors, with signed URLs in their text.
        case OSError() if re.search(r"\(40[13] (Unauthorized|Forbidden)\)", str(error)):
            return ForbiddenError(f"The Hub's file storage refused your token. Log in with a write token: {LOG_IN}.")
        case ConnectionError() | TimeoutError() | RuntimeError() if not is_reading:
            return HubUnavailableError(f"The Hub's file storage is unavailable ({type(error).__name__}).")
        case OSError() if "I/O error" in str(error):
            reason = str(error).rpartition("I/O error: ")[2]
            return SetupError(
                f"The upload cannot use {constants.HF_XET_CACHE}: {reason}. Set HF_HOME to a folder that you can write."
            )
    return None


def _explain_answer(error: hub_errors.HfHubHTTPError, name: str, kind: str, is_reading: bool) -> PhysgradeError:
    status, token = error.response.status_code, get_token()
    said = one_line((error.server_message or "").replace(token or "\0", "[token]"))[:300].rstrip(".")
    answer = f"(HTTP {status}: {said})" if said else f"(HTTP {status})"
    # The client takes most 401s for a missing repo. To a user who is logged in, the Hub says that with a 404.
    if status == 401 and token:
        return SetupError(f"The Hub rejected your token {answer}. Correct HF_TOKEN, or log in again with {LOG_IN}.")
    if isinstance(error, hub_errors.GatedRepoError):
        return ForbiddenError(f"{name} is gated. Ask for access on its Hub page, then log in with {LOG_IN}.")
    if status == 401 and not is_reading:
        return _not_logged_in()
    places = "folder or Hub dataset" if kind == "dataset" and is_reading else f"Hub {kind}"
    if status == 401:
        return NoSuchRepoError(
            f"You are not logged in to the Hub, and no {places} named {name} is open to you. "
            f"Check the name. If it is private, set HF_TOKEN or log in with {LOG_IN}."
        )
    if isinstance(error, hub_errors.RepositoryNotFoundError | hub_errors.BucketNotFoundError):
        return NoSuchRepoError(
            f"There is no {places} named {name}, or it is private and not shared with you. Check the name."
        )
    if isinstance(error, hub_errors.RevisionNotFoundError):
        return NoSuchRevisionError(f"{name} has no such branch, tag or commit. Check --revision.")
    if status == 429:
        return HubUnavailableError(f"The Hub is limiting requests {answer}.", status, _asked_wait_s(error.response))
    if status >= 500 or status in _WORTH_REPEATING:
        return HubUnavailableError(f"The Hub is unavailable (HTTP {status}).", status)
    return {403: ForbiddenError, 404: NoSuchFileError}.get(status, SetupError)(f"The Hub refused {name} {answer}.")


def _not_logged_in() -> SetupError:
    return SetupError(f"You are not logged in to the Hub. Set HF_TOKEN, or log in with {LOG_IN}.")


def _asked_wait_s(response: httpx2.Response) -> int:
    """Every answer has a RateLimit header, so its time counts only when no requests remain."""
    if spent := _SPENT_LIMIT.search(response.headers.get("RateLimit", "")):
        return int(spent[1])
    retry_after = response.headers.get("Retry-After", "")
    return int(retry_after) if retry_after.isdecimal() else 0
