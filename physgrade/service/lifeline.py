"""Child processes that cannot outlive their parent, even after `kill -9`, and that take their own children along."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any


@contextmanager
def child_process(module: str, argument: str, grace_s: float, **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Runs a module that calls `end_with_parent`. On the way out it gets `grace_s` to end by itself."""
    # -P keeps the working folder, whose files could shadow any module, off the import path.
    command = [sys.executable, "-P", "-m", module, argument]
    # In a session of its own it gets no Ctrl-C, so that the parent can stop things in order.
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True, **options) as child:
        try:
            yield child
        finally:
            try:
                if grace_s:
                    child.terminate()
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(grace_s)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, signal.SIGKILL)


def end_with_parent() -> None:
    """The parent holds our standard input open. When it closes, our whole process group ends."""

    def watch() -> None:
        while os.read(lifeline, 1):
            pass
        os.killpg(os.getpid(), signal.SIGKILL)

    lifeline = os.dup(0)
    threading.Thread(target=watch, daemon=True).start()
