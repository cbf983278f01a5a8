"""Connecting to Prefect: the user's server if one is set, or else a temporary one.

These functions change the whole process, so only the processes of the service and of a supervised flow call them.
"""

import gc
import os
import pkgutil
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from physgrade.errors import SetupError

_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
_TASK_LEVEL = "PREFECT_LOGGING_LOGGERS_PREFECT_TASK_RUNS_LEVEL"
_CONSOLE_LEVEL = "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"
_LOOPBACK = "127.0.0.1,localhost,::1"


def load_prefect(verbose: bool) -> str | None:
    """Call it before anything imports Prefect, which reads its settings then. Gives the user's API URL, if any."""
    for name, value in _NO_TELEMETRY.items():
        os.environ.setdefault(name, value)
    if not verbose and "PREFECT_LOGGING_LEVEL" not in os.environ:
        os.environ.setdefault(_CONSOLE_LEVEL, "CRITICAL")  # The logs still reach the server.
        os.environ.setdefault(_TASK_LEVEL, "WARNING")  # A line for each task would bury those for the cells.
    _keep_proxies_off_loopback()
    with without_garbage_collection():
        try:
            import prefect.settings

            return prefect.settings.get_current_settings().api.url
        except ValueError as error:  # Both pydantic's and TOML's errors are of this kind.
            raise SetupError(
                f"Prefect cannot read its settings: {_problem_in(error)}\n"
                "Correct the PREFECT_ variable, your Prefect profile, or this folder's .env or prefect.toml."
            ) from None


def _problem_in(error: ValueError) -> str:
    """Without the value, which may be a secret."""
    from pydantic import ValidationError

    if isinstance(error, ValidationError):
        problem = error.errors()[0]
        return f"{'.'.join([error.title, *map(str, problem['loc'])])}: {problem['msg']}"
    return str(error)


@contextmanager
def connected_to(api_url: str, has_ui: bool = True) -> Iterator[None]:
    """For a server of our own. It asks for a login if the user's settings give servers one."""
    from prefect import settings

    ours: dict[Any, object] = {
        settings.PREFECT_API_URL: api_url,
        settings.PREFECT_UI_URL: api_url.removesuffix("/api") if has_ui else "",
        settings.PREFECT_API_AUTH_STRING: settings.get_current_settings().server.api.auth_string,
    }
    with settings.temporary_settings(ours):
        yield


def require_answer() -> None:
    """Raises SetupError if the user's Prefect server does not answer, or does not let us in."""
    import httpx

    from physgrade.flows.fan_out import impatient_client
    from physgrade.flows.runner import without_password

    with impatient_client() as client:
        shown = without_password(str(client.api_url))
        try:
            client.hello()
        except Exception as error:
            if isinstance(error, httpx.HTTPStatusError) and error.response.status_code in (401, 403):
                raise SetupError(
                    f"The Prefect server at {shown} needs a login, and yours is missing or wrong. "
                    "Set PREFECT_API_AUTH_STRING to its user:password, or PREFECT_API_KEY for Prefect Cloud."
                ) from None
            if not re.match(r"https?://.*/api(/|$)", shown):
                raise SetupError(
                    f"No Prefect API answers at {shown}. Write PREFECT_API_URL like http://127.0.0.1:4200/api."
                ) from None
            raise SetupError(
                f"No Prefect server answers at {shown} ({type(error).__name__}). "
                "Start it, or correct or unset PREFECT_API_URL."
            ) from None


@contextmanager
def prefect_session(has_server: bool, preload: str) -> Iterator[None]:
    """Flows can be called within it. `preload` names one, which is imported while a temporary server starts."""

    def import_flow() -> None:
        with without_garbage_collection():
            pkgutil.resolve_name(preload)

    with ExitStack() as stack:
        if has_server:
            import_flow()
            require_answer()
        else:
            from physgrade.service.ports import listen
            from physgrade.service.server import own_server, server_home

            server = own_server(listen(0, "PREFECT_API_URL"), server_home() / "temporary", True, meanwhile=import_flow)
            api_url, _ = stack.enter_context(server)
            stack.enter_context(connected_to(api_url, has_ui=False))
        yield


def send_what_is_queued() -> None:
    """Prefect sends task states and logs from background threads."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=60)
    EventsWorker.drain_all(timeout=60)


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """Importing Prefect makes millions of objects and no garbage, and this halves its time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(50_000)  # Records and events are many short-lived objects.
        gc.enable()


def _keep_proxies_off_loopback() -> None:
    for name in ("no_proxy", "NO_PROXY"):
        given = os.environ.get(name) or os.environ.get(name.swapcase())
        os.environ[name] = "*" if given == "*" else ",".join(filter(None, [given, _LOOPBACK]))
    # httpx refuses to make any client, even one for loopback, while a proxy has a scheme that it does not know.
    for name in [name for name in os.environ if name.lower() in ("all_proxy", "http_proxy", "https_proxy")]:
        os.environ[name] = re.sub(r"^socks(4a?)?://", "socks5://", os.environ[name], flags=re.IGNORECASE)
