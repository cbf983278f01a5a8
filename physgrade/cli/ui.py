"""`physgrade ui`"""

from contextlib import suppress
from typing import Annotated

from cyclopts import Parameter

from physgrade.cli.flags import DEFAULT_OUT, Out
from physgrade.cli.terminal import say
from physgrade.monitor import DEFAULT_PORT


def ui(
    *,
    out: Out = DEFAULT_OUT,
    port: Annotated[int, Parameter(help="The port on 127.0.0.1; 0 takes a free one.")] = DEFAULT_PORT,
    videos: Annotated[
        str | None, Parameter(help="The folder or Hub dataset that has the videos. Left out, it is the source.")
    ] = None,
) -> None:
    """Open the monitor on an output folder. It only reads, and needs no Prefect."""
    import socket

    import uvicorn

    from deployments.ports import listen, url_of
    from physgrade.monitor.app import create_app
    from tasks.storage.history import latest_run
    from tasks.storage.output import OutputFolder

    folder = OutputFolder(out)
    latest_run(folder)  # a mistyped --out is an error, not an empty page
    app = create_app(folder, videos)
    with listen(port, "--port") as listener, suppress(KeyboardInterrupt):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an ACK
        say(f"The monitor is at {url_of(listener)}. Stop it with Ctrl-C.")
        # A browser holds a paused video's connection open, and must not hold up the exit.
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1)
        uvicorn.Server(config).run([listener])
