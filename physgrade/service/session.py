"""Connecting to Prefect: the user's server if one is set, or else a temporary one."""

import gc
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

from physgrade.errors import SetupError

_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
_TASK_LEVEL = "PREFECT_LOGGING_LOGGERS_PREFECT_TASK_RUNS_LEVEL"
_CONSOLE_LEVEL = "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"


def load_prefect(verbose: bool) -> str | None:
    """Call it before anything imports Prefect, which reads its settings then. Gives the user's API URL, if any."""
    for name, value in _NO_TELEMETRY.items():
        os.environ.setdefault(name, value)
    if not verbose and "PREFECT_LOGGING_LEVEL" not in os.environ:
        os.environ.setdefault(_CONSOLE_LEVEL, "CRITICAL")  # the logs still reach the server
        os.environ.setdefault(_TASK_LEVEL, "WARNING")  # a line for each good cell would bury the failed ones
    gc.disable()  # The import makes millions of objects and no garbage; this halves its time.
    try:
        import prefect.flow_engine
        import prefect.settings
    finally:
        gc.freeze()
        gc.enable()
    return prefect.settings.get_current_settings().api.url


@contextmanager
def connected_to(api_url: str, has_ui: bool = True) -> Iterator[None]:
    """For a server of our own. A proxy must not come between us and it."""
    from prefect.settings import PREFECT_API_URL, PREFECT_UI_URL, temporary_settings

    for name in ("no_proxy", "NO_PROXY"):
        os.environ[name] = ",".join(filter(None, [os.environ.get(name, os.environ.get(name.swapcase())), "127.0.0.1"]))
    with temporary_settings({PREFECT_API_URL: api_url, PREFECT_UI_URL: api_url.removesuffix("/api") if has_ui else ""}):
        yield


def require_answer() -> None:
    """Of the user's own server."""
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as client:
        try:
            client.hello().raise_for_status()
        except Exception as error:
            address = urlsplit(str(client.api_url))
            shown = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()
            raise SetupError(
                f"No Prefect server answers at {shown} ({type(error).__name__}). "
                "Start it, or correct or unset PREFECT_API_URL."
            ) from None


@contextmanager
def prefect_session(verbose: bool = False) -> Iterator[None]:
    """Flows can be imported and called within it."""
    with ExitStack() as stack:
        if load_prefect(verbose):
            require_answer()
        else:
            from physgrade.service.ports import listen
            from physgrade.service.server import own_server, server_home

            api_url, _ = stack.enter_context(own_server(listen(0, "PREFECT_API_URL"), server_home(), temporary=True))
            stack.enter_context(connected_to(api_url, has_ui=False))
            stack.callback(_send_what_is_queued)
        yield


def _send_what_is_queued() -> None:
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=10)
    EventsWorker.drain_all(timeout=10)
