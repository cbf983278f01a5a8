"""The running service: a Prefect server, the deployments, a runner, and a watch on the thresholds file."""

import asyncio
import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NoReturn

import orjson
from prefect.server.schemas.schedules import CronSchedule
from prefect.settings import (
    PREFECT_API_REQUEST_TIMEOUT,
    PREFECT_CLIENT_MAX_RETRIES,
    get_current_settings,
    temporary_settings,
)
from prefect.states import Cancelled, Crashed

from physgrade.deployments.definitions import definitions, label_of
from physgrade.errors import PhysgradeError, SetupError, TransientError
from physgrade.flows.runner import without_password
from physgrade.notify import notify
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.service.control import Control
from physgrade.service.lifeline import child_process
from physgrade.service.server import own_server, server_home
from physgrade.service.session import connected_to, require_answer
from physgrade.service.watch import ThresholdsWatch
from physgrade.store import history
from physgrade.store.output import OutputFolder
from physgrade.store.records import RunRecord, now
from physgrade.store.service import ServiceRecord
from physgrade.store.settings import last_valid_thresholds, remember_valid_thresholds
from physgrade.tasks.request import Request

_TICK_S = 0.4
_LAST_REQUEST_S = 3


@dataclass(frozen=True)
class Schedule:
    cron: str
    timezone: str

    def next_time(self) -> datetime:
        """By the server's own rules, which matter when the clocks change."""
        try:
            schedule = CronSchedule(cron=self.cron, timezone=self.timezone)
            return asyncio.run(schedule.get_dates(n=1, start=now() + timedelta(milliseconds=1)))[0]
        except (ValueError, IndexError):
            raise SetupError(
                f"--cron {self.cron!r} with --timezone {self.timezone!r} is not a schedule. "
                "Write them like '0 2 * * *' and Europe/Berlin."
            ) from None


class Service:
    """The caller holds the folder's service lock, so any run of these deployments is this service's own."""

    def __init__(self, request: Request, schedule: Schedule, tell: Callable[[str], None]) -> None:
        self._request, self._schedule, self._tell = request, schedule, tell
        self._out = OutputFolder(request.out)
        self._label = label_of(self._out.root)
        given = request.model_dump(mode="json", exclude_defaults=True)
        self.definitions = definitions(self._label, given, schedule.cron, schedule.timezone)
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self.control = Control(self._label, self.definitions)

    @contextmanager
    def started(self, listener: socket.socket | None, monitor_url: str) -> Iterator[ServiceRecord]:
        """With a listener, on a Prefect server of its own. Leaving stops every child process."""
        with ExitStack() as stack:
            if listener:
                home = server_home() / "served" / self._label
                api_url, self._children["Prefect's server"] = stack.enter_context(own_server(listener, home, False))
                stack.enter_context(connected_to(api_url))
            else:
                require_answer()
            for run in self.control.end_begun_runs(Crashed(message="The service was killed during this run.")):
                notify(f"physgrade: run {run.name} crashed", f"The service of {self._out.root} was killed during it.")
            self.control.drop_queued_runs()
            stack.callback(self._cancel_begun_runs)
            self._children["The runner"] = stack.enter_context(self._runner_process())
            self._record = ServiceRecord(
                cron=self._schedule.cron,
                timezone=self._schedule.timezone,
                next_run=self._schedule.next_time(),
                thresholds=self._request.thresholds,
                monitor_url=monitor_url,
                prefect_url=without_password(str(get_current_settings().ui_url)),
            )
            self._record.write(self._out)
            yield self._record

    def watch(self, on_run: Callable[[RunRecord], None]) -> NoReturn:
        """Goes on until it is interrupted."""
        path, in_use = self._request.thresholds, last_valid_thresholds(self._out, self._request.thresholds)
        thresholds = path and ThresholdsWatch(path, in_use.hash if in_use else "", self._rescore, self._complain)
        finished = history.as_they_finish(self._out)
        while not (ended := [name for name, child in self._children.items() if child.poll() is not None]):
            try:
                for record in finished():
                    on_run(record)
                    if thresholds:
                        thresholds.note_run(record)
                if thresholds:
                    thresholds.look()
                self._keep_next_run_current()
            except (PhysgradeError, OSError) as error:  # an outage or a full disk may pass
                self._tell(str(error))
                time.sleep(10)
            time.sleep(_TICK_S)
        notify("physgrade: the service stopped", f"{ended[0]} ended, so {self._out.root} is no longer served.")
        raise PhysgradeError(f"{ended[0]} ended. Start the service again.")

    @contextmanager
    def _runner_process(self) -> Iterator["subprocess.Popen[bytes]"]:
        # Prefect puts the working folder first on the import path, where a user's files could shadow any module.
        (empty := self._out.store / "empty").mkdir(exist_ok=True)
        heard, ready = os.pipe()
        environment = os.environ | get_current_settings().to_environment_variables(exclude_unset=True)
        argument = orjson.dumps([list(self.definitions.values()), ready]).decode()
        # No grace: a run can be killed at any moment, and the next one repairs what it left.
        with child_process(
            "physgrade.service.runner_process", argument, grace_s=0, cwd=empty, env=environment, pass_fds=[ready]
        ) as runner:
            os.close(ready)
            with open(heard, "rb") as pipe:  # noqa: PTH123 - a descriptor
                if not pipe.read(1):
                    raise SetupError("The deployments could not be registered. The lines above say why.")
            yield runner

    def _cancel_begun_runs(self) -> None:
        # A server that is gone or hung must not hold up the exit. The next start then ends these runs.
        impatient = temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0, PREFECT_API_REQUEST_TIMEOUT: _LAST_REQUEST_S})
        with suppress(TransientError), impatient:
            self.control.end_begun_runs(Cancelled(message="The service was stopped."))

    def _rescore(self, thresholds: ThresholdsFile) -> None:
        remember_valid_thresholds(self._out, self._request.thresholds, thresholds)
        self.control.announce_new_thresholds()
        self._tell(f"The thresholds changed to {thresholds.hash}. Rescoring.")

    def _complain(self, error: str) -> None:
        self._tell(f"{error}\nUntil then, runs use the last valid thresholds.")

    def _keep_next_run_current(self) -> None:
        if (record := self._record).next_run <= now():
            record.last_due, record.next_run = record.next_run, self._schedule.next_time()
            record.write(self._out)
