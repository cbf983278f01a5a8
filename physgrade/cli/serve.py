"""`physgrade serve`"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from importlib.metadata import version
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from physgrade.cli.flags import Port, ScoreFlags, Source, Verbose, Videos
from physgrade.cli.terminal import note, say
from physgrade.deployments.definitions import DEFAULT_CRON, DEFAULT_DEADLINE_HOURS, DEFAULT_TIMEZONE
from physgrade.errors import SetupError
from physgrade.monitor import DEFAULT_PORT
from physgrade.notify import NOTIFY_VARIABLE, is_valid

if TYPE_CHECKING:
    import socket

    from starlette.types import ASGIApp

    from physgrade.store.records import RunRecord


def serve(
    source: Source = None,
    /,
    *,
    flags: ScoreFlags | None = None,
    cron: str = DEFAULT_CRON,
    timezone: str = DEFAULT_TIMEZONE,
    port: Port = DEFAULT_PORT,
    videos: Videos = None,
    prefect_port: int = 4200,
    notify: Annotated[str | None, Parameter(env_var=NOTIFY_VARIABLE)] = None,
    deadline_hours: Annotated[float, Parameter(validator=validators.Number(gt=0, lte=1000))] = DEFAULT_DEADLINE_HOURS,
    verbose: Verbose = False,
) -> None:
    """Rescore every night and whenever the thresholds change, with the monitor.

    Args:
        cron: When the nightly run starts.
        timezone: The time zone of --cron.
        prefect_port: The port of Prefect's server, unless PREFECT_API_URL names one.
        notify: An Apprise URL to tell of failed runs. Prefer the environment variable, which other users cannot see.
        deadline_hours: A run that takes longer is stopped, and fails.
    """
    from physgrade.service.ports import listen, url_of
    from physgrade.service.session import load_prefect

    request = (flags or ScoreFlags()).request(source)
    if request.replace:
        raise SetupError("--replace would switch the guards off every night. Give it once, to `physgrade score`.")
    _set_notify_url(notify)
    with ExitStack() as stack:
        monitor = stack.enter_context(listen(port, "--port"))
        prefect = None if load_prefect(verbose) else stack.enter_context(listen(prefect_port, "--prefect-port"))

        from physgrade.monitor.app import create_app
        from physgrade.service.service import Schedule, Service
        from physgrade.service.start import lock_service_folder
        from physgrade.store.output import OutputFolder
        from physgrade.store.publications import Destination
        from physgrade.store.settings import repo_named

        schedule = Schedule(cron, timezone)
        schedule.next_time()
        request = request.model_copy(update={"deadline_s": deadline_hours * 3600})
        request, is_up_to_date = stack.enter_context(lock_service_folder(request))
        service = Service(request, schedule, _log)
        flags_of_push = request.to, request.branch, request.pr
        pushes_to = Destination.of(repo_named(request.source or ""), *flags_of_push) if request.push else None
        app = create_app(OutputFolder(request.out), videos, service.control.start_retry, pushes_to)
        note("Starting the service.")
        record = stack.enter_context(service.started(prefect, url_of(monitor)))
        stack.enter_context(_serving(app, monitor))
        if not is_up_to_date:
            service.control.start_catch_up()
        say(f"Monitor:  {record.monitor_url}\nPrefect:  {record.prefect_url}")
        say(f"Next run: {record.next_run:%Y-%m-%d %H:%M} {timezone}")
        say(f"Watching: {request.thresholds or 'no thresholds file; give one with --thresholds'}")
        where = f"PREFECT_API_URL={record.prefect_url}/api " if prefect else ""
        command = f"uvx prefect@{version('prefect')}"  # Installing physgrade puts no `prefect` on the PATH.
        say(f"Retry:    {where}{command} deployment run physgrade-retry/{service.definitions['retry']['name']}")
        say("The scores are up to date." if is_up_to_date else "The scores are not up to date, so a run starts now.")
        try:
            service.watch(_log_run)
        except KeyboardInterrupt:
            note("Stopping the service.")


def _set_notify_url(url: str | None) -> None:
    if url:
        if not is_valid(url):
            raise SetupError("--notify is not a URL that Apprise knows. Write it like slack://… or mailto://….")
        os.environ[NOTIFY_VARIABLE] = url


@contextmanager
def _serving(app: "ASGIApp", listener: "socket.socket") -> Iterator[None]:
    import contextvars
    import threading

    from physgrade.monitor.app import server_of

    server = server_of(app)
    # The context holds Prefect's settings, which Retry needs.
    thread = threading.Thread(target=contextvars.copy_context().run, args=(server.run, [listener]), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(5)


def _log(text: str) -> None:
    note(f"{datetime.now():%Y-%m-%d %H:%M:%S} {text}")


def _log_run(record: "RunRecord") -> None:
    pushed = f" Pushed {record.push.revision}." if record.push and record.push.revision and record.push.n_files else ""
    _log(f"Run {record.id} ({record.trigger}) {record.outcome}: {record.counts_text}.{pushed} {record.trouble or ''}")
    for found in record.regressions:
        if found.run == record.id:
            _log(found.lines[0])
