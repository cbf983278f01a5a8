"""`physgrade ui`"""

from contextlib import suppress

from physgrade.cli.flags import DEFAULT_OUT, Out, Port, Videos
from physgrade.cli.terminal import say
from physgrade.monitor import DEFAULT_PORT


def ui(
    *,
    out: Out = DEFAULT_OUT,
    port: Port = DEFAULT_PORT,
    videos: Videos = None,
) -> None:
    """Open the monitor on an output folder. It only reads, and needs no Prefect."""
    from physgrade.monitor.app import create_app, server_of
    from physgrade.service.ports import listen, url_of
    from physgrade.store.history import latest_run
    from physgrade.store.output import OutputFolder
    from physgrade.store.settings import locate, name_on_hub

    folder = OutputFolder(out)
    latest_run(folder)  # a mistyped --out is an error, not an empty page
    app = create_app(folder, videos)
    with listen(port, "--port") as listener, suppress(KeyboardInterrupt):
        say(f"The monitor is at {url_of(listener)}. Stop it with Ctrl-C.")
        if videos and (name := name_on_hub(locate(videos))):
            say(f"Videos come from {name} on the Hub.")
        server_of(app).run([listener])
