"""A Prefect server of our own on loopback, in a child process that ends when we do."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import Popen

import httpx
from filelock import FileLock
from platformdirs import user_state_path
from prefect.settings import get_current_settings

from physgrade.errors import SetupError
from physgrade.service.lifeline import child_process
from physgrade.service.ports import url_of

_START_TIMEOUT_S = 300
_MOST_TEMPORARY_BYTES = 200_000_000

# A user's own settings win over these.
_DEFAULTS = {
    # Without batches, the server falls behind and loses task states.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "200",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_LOG_RETRYABLE_ERRORS": "true",
    "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
    "PREFECT_SERVER_CSRF_PROTECTION_ENABLED": "true",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_SERVER_UI_API_URL": "/api",  # the same origin, whichever name or tunnel the browser came by
}
_TEMPORARY = {
    "PREFECT__SERVER_EPHEMERAL": "1",
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    # It has no automations, and no page that would show events.
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "false",
}
# These win over a user's settings, which describe another server. On that one's queues, ours would take its events.
_APART = {
    "PREFECT_SERVER_API_BASE_PATH": "/api",
    "PREFECT_SERVER_DOCKET_URL": "memory://",
    "PREFECT_SERVER_EVENTS_MESSAGING_BROKER": "prefect.server.utilities.messaging.memory",
    "PREFECT_SERVER_EVENTS_MESSAGING_CACHE": "prefect.server.utilities.messaging.memory",
    "PREFECT_SERVER_EVENTS_CAUSAL_ORDERING": "prefect.server.events.ordering.memory",
    "PREFECT_SERVER_WORKER_CHANNEL_CLEANUP_QUEUE_STORAGE": "prefect.server.worker_communication.cleanup_queue.memory",
    # With leases in memory, a restart would crash a healthy run.
    "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": "prefect.server.concurrency.lease_storage.filesystem",
}
_DATABASE_URL_NAMES = ("PREFECT_SERVER_DATABASE_CONNECTION_URL", "PREFECT_API_DATABASE_CONNECTION_URL")


def server_home() -> Path:
    """Not ~/.prefect, whose database may belong to another version of Prefect."""
    return Path(os.environ.get("PREFECT_HOME") or user_state_path("physgrade") / "prefect").expanduser().absolute()


@contextmanager
def own_server(
    listener: socket.socket, home: Path, temporary: bool, meanwhile: Callable[[], None] = lambda: None
) -> Iterator[tuple[str, "Popen[bytes]"]]:
    """Gives the API's URL once it answers, and the process. The child takes the listener over."""
    url, log = url_of(listener), home / "server.log"
    environment = (
        _DEFAULTS
        | (_TEMPORARY if temporary else {})
        | {"PREFECT_SERVER_CORS_ALLOWED_ORIGINS": url, "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui")}
        | get_current_settings().to_environment_variables(exclude_unset=True)
        | dict(os.environ)
        | _APART
        | {"PREFECT_HOME": str(home), "PREFECT_API_URL": f"{url}/api"}
        # This server deletes old runs, so it must never open a database that the user's profile names.
        | dict.fromkeys(_DATABASE_URL_NAMES, f"sqlite+aiosqlite:///{home / 'prefect.db'}")
    )
    with ExitStack() as stack:
        try:
            home.mkdir(parents=True, exist_ok=True, mode=0o700)
            starting = stack.enter_context(FileLock(home / "start.lock"))  # or two starts might both migrate it
            if temporary:
                _drop_large_database(home)
            output = stack.enter_context(log.open("wb"))
        except OSError as error:
            raise SetupError(f"Cannot keep Prefect's database in {home}: {error.strerror}. Set PREFECT_HOME.") from None
        with listener:
            options = {"pass_fds": [listener.fileno()], "env": environment, "stdout": output, "stderr": output}
            child = stack.enter_context(
                child_process("physgrade.service.server_process", str(listener.fileno()), 10, **options)
            )
        meanwhile()
        _await_answer(f"{url}/api/health", log)
        starting.release()
        yield f"{url}/api", child


def _drop_large_database(home: Path) -> None:
    """Prefect prunes nothing on a temporary server, and nobody can look at its old runs."""
    files = list(home.glob("prefect.db*"))
    if sum(file.stat().st_size for file in files) > _MOST_TEMPORARY_BYTES:
        for file in files:
            file.unlink()


def _await_answer(url: str, log: Path) -> None:
    """The socket already listens, so the request waits in its queue until the server is up or dead."""
    try:
        httpx.get(url, timeout=_START_TIMEOUT_S, trust_env=False).raise_for_status()
    except httpx.HTTPError:
        raise SetupError(
            f"Prefect's server did not start; {log} says why.\n"
            "If its database is damaged, delete prefect.db beside that file. It holds no scores."
        ) from None
