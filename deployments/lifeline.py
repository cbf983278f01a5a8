"""For a child process that must not outlive its parent, even after `kill -9`."""

import os
import signal
import threading


def end_with_parent() -> None:
    """The parent holds our standard input open, and has made us the leader of a process group, which ends whole."""

    def watch() -> None:
        while os.read(lifeline, 1):
            pass
        os.killpg(os.getpid(), signal.SIGKILL)

    lifeline = os.dup(0)
    threading.Thread(target=watch, daemon=True).start()
