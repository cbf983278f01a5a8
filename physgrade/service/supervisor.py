"""Running a flow in a child process, for the command line and the Python API.

Prefect takes over a process's logging, signals and exit, and waits minutes for a server that is gone. In a process of
its own it changes nothing in the caller's, and can be ended once the work is done.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from typing import TYPE_CHECKING, Any, Literal

import orjson

from physgrade.environment import DEFAULTS
from physgrade.errors import PhysgradeError, TransientError
from physgrade.progress import Ended, News, Notice, ServerSilent
from physgrade.service.lifeline import child_process

if TYPE_CHECKING:
    from physgrade.tasks.request import MeasureRequest, Request

_STOP_S = 3  # what a run gets after Ctrl-C to record that it was interrupted
_SILENT = "Prefect's server stopped answering"


@contextmanager
def flow_process(
    name: Literal["score", "measure"], on_news: Callable[[News], None], verbose: bool
) -> Iterator[Callable[["Request | MeasureRequest"], Any]]:
    """Gives a function to call once: it runs the flow, and gives its result or raises what stopped it.

    The child starts to import Prefect at once, so the caller can check its arguments meanwhile.
    """

    def run(request: "Request | MeasureRequest") -> Any:
        request.check()
        with suppress(ConnectionError):  # If the child has died, following it says so.
            ours.send(request.model_dump(mode="json", exclude_defaults=True))
        try:
            return _follow(ours, on_news)
        except KeyboardInterrupt:
            child.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                child.wait(_STOP_S)
            raise

    ours, theirs = Pipe()
    verbose = verbose or "PREFECT_LOGGING_LEVEL" in os.environ
    argument = orjson.dumps([f"physgrade.flows.{name}:{name}", theirs.fileno(), verbose]).decode()
    options = {
        "pass_fds": [theirs.fileno()],
        "env": child_environment(),
        "stderr": None if verbose else subprocess.DEVNULL,
    }
    with ours, theirs, child_process("physgrade.service.flow_process", argument, grace_s=0, **options) as child:
        theirs.close()
        yield run


def _follow(child: Connection, on_news: Callable[[News], None]) -> Any:
    ending: Ended | Exception | None = None
    has_begun = False
    with suppress(EOFError, ConnectionError):
        while True:
            message = child.recv()
            if isinstance(message, ServerSilent):
                if not has_begun and not ending:
                    raise TransientError(f"{_SILENT} before the run began. Start it, or unset PREFECT_API_URL.")
                if ending:
                    on_news(
                        Notice(f"{_SILENT}, so its record of this run is incomplete. The results are not affected.")
                    )
                    break
            elif isinstance(message, Exception):
                ending = ending or message  # Once the work is done, any error is Prefect's own.
            else:
                has_begun, ending = True, message if isinstance(message, Ended) else ending
                on_news(message)
    if isinstance(ending, Ended):
        return ending.result
    raise ending or PhysgradeError(
        "The run's process died, perhaps for lack of memory. Nothing is lost. Run again, with --verbose."
    )


def child_environment() -> dict[str, str]:
    """A program that uses Prefect itself may have chosen its server in code."""
    environment = DEFAULTS | dict(os.environ)
    if settings := sys.modules.get("prefect.settings"):
        environment |= settings.get_current_settings().to_environment_variables(exclude_unset=True)
    return environment
