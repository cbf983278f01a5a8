"""The monitor and the service, each run in a child process for as long as a `with` block lasts."""

import logging
import os
import re
import subprocess
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import orjson

from physgrade.api.arguments import AnyPath
from physgrade.errors import SetupError
from physgrade.notify import NOTIFY_VARIABLE
from physgrade.service.lifeline import child_process
from physgrade.service.supervisor import child_environment

_LOGGER = logging.getLogger("physgrade")
_MONITOR_IS_UP = re.compile(r"(?:Monitor: +|The monitor is at )(http://[\d.]+:\d+)")
_STOP_S = 20


def ui(out: AnyPath = "scores", *, port: int = 0, videos: AnyPath | None = None) -> AbstractContextManager[str]:
    """Keeps the monitor open during a `with` block, as `physgrade ui` does, and gives its URL.

    Args:
        out: The output folder.
        port: The monitor's port on 127.0.0.1; 0 takes a free one.
        videos: The folder, dataset or bucket with the videos. Left out, it is the source.

    Example:
        >>> with physgrade.ui("scores") as url:
        ...     input(f"Open {url}, and press Enter when you are done.")
    """
    return _in_background(["ui", *_flags({"out": out, "port": port, "videos": videos})], {})


def serve(
    source: AnyPath | None = None, *, notify: str | None = None, **options: object
) -> AbstractContextManager[str]:
    """Runs the nightly service during a `with` block, as `physgrade serve` does, and gives the monitor's URL.

    What the command prints goes to the `physgrade` logger. `status` says whether the service is still running.

    Args:
        source: A folder, or a Hub dataset or bucket. Left out, it is the one that `out` remembers.
        notify: An Apprise URL to tell of failed runs.
        options: A keyword for each other option of the command, such as `out`, `cron`, `push` or `prefect_port`.

    Example:
        >>> with physgrade.serve("tree", thresholds="thresholds.toml", port=0) as url:
        ...     train()
    """
    arguments = ["serve", *_flags(options), *([] if source is None else ["--", os.fspath(source)])]
    # Other users of the machine could see the URL on a command line.
    return _in_background(arguments, {NOTIFY_VARIABLE: notify} if notify else {})


def _flags(options: dict[str, object]) -> Iterator[str]:
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is not None and value is not False:
                yield flag if value is True else f"{flag}={value}"


@contextmanager
def _in_background(arguments: list[str], variables: dict[str, str]) -> Iterator[str]:
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "env": child_environment() | variables}
    with child_process("physgrade.cli.as_child", orjson.dumps(arguments).decode(), _STOP_S, **options) as child:
        assert child.stdout
        lines, said = (line.decode(errors="replace").rstrip() for line in child.stdout), []
        for line in lines:
            if found := _MONITOR_IS_UP.match(line):
                threading.Thread(target=_log, args=(lines,), daemon=True).start()
                yield found[1]
                return
            said.append(line)
        raise SetupError("\n".join(said))


def _log(lines: Iterable[str]) -> None:
    with suppress(ValueError):  # The pipe is closed when the block ends.
        for line in lines:
            _LOGGER.info("%s", line)
