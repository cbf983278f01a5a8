"""The child process of supervisor.py: it connects to Prefect, calls one flow, and sends its parent the news."""

import logging
import os
import pkgutil
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from multiprocessing.connection import Connection

import orjson

from physgrade import errors
from physgrade.progress import ServerSilent, news_in
from physgrade.service.lifeline import end_with_parent
from physgrade.service.session import load_prefect, prefect_session, send_what_is_queued


class _Forwarder(logging.Handler):
    def __init__(self, parent: Connection) -> None:
        super().__init__()
        self._parent, self._sending = parent, threading.Lock()

    def emit(self, record: logging.LogRecord) -> None:
        if news := news_in(record):
            self.send(news)

    def send(self, message: object) -> None:
        with self._sending:
            self._parent.send(message)


def main(entrypoint: str, descriptor: int, verbose: bool) -> None:
    end_with_parent()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with it ignored.
    parent = Connection(descriptor)
    forwarder, logger = _Forwarder(parent), logging.getLogger("physgrade")
    logger.addHandler(forwarder)
    logger.setLevel(logging.DEBUG)
    logger.propagate = False
    try:
        has_server = bool(load_prefect(verbose))
        request = parent.recv()  # If the parent refuses its arguments, no server is ever started.
        with prefect_session(has_server, preload=entrypoint), _watching_server(forwarder.send):
            state = pkgutil.resolve_name(entrypoint)(request, return_state=True)
            if isinstance(error := state.result(raise_on_failure=False), Exception):
                forwarder.send(_portable(error))
    except Exception as error:
        forwarder.send(_portable(error))
    finally:
        os._exit(0)  # Prefect's exit handlers would wait for a dead server, and Python's for a hung download.


@contextmanager
def _watching_server(send: Callable[[object], None]) -> Iterator[None]:
    from physgrade.flows.fan_out import impatient_client

    def watch() -> None:
        if not is_over.wait(1):
            with impatient_client() as client:
                while not is_over.wait(0.5):
                    if client.api_healthcheck() and not is_over.is_set():
                        send(ServerSilent())

    is_over = threading.Event()
    threading.Thread(target=copy_context().run, args=(watch,), daemon=True).start()
    try:
        yield
    finally:
        send_what_is_queued()
        is_over.set()


def _portable(error: Exception) -> Exception:
    """An error that the parent can unpickle without importing the module that raised it."""
    if isinstance(error, errors.PhysgradeError):
        kind = next(kind for kind in type(error).__mro__ if kind.__module__ == errors.__name__)
        portable: Exception = kind(str(error))
        return portable
    return RuntimeError("The run met an unexpected error.\n" + "".join(traceback.format_exception(error)))


if __name__ == "__main__":
    main(*orjson.loads(sys.argv[1]))
