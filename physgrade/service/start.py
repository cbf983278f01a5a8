"""Before a service starts: claiming its output folder, checking its flags, and seeing whether a run is due."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from physgrade.errors import SetupError, TransientError
from physgrade.store.output import OutputFolder
from physgrade.store.records import now
from physgrade.store.service import ServiceRecord, service_lock
from physgrade.tasks.fan_out import Observer
from physgrade.tasks.request import Request
from physgrade.tasks.run import Run


@contextmanager
def claimed(request: Request, observer: Observer) -> Iterator[tuple[Request, bool]]:
    """Gives the request with what the folder remembers filled in, and whether its scores are up to date."""
    out = OutputFolder(request.out)
    run = Run(request.model_copy(update={"keep_last_valid_thresholds": True}), observer)
    with run, out.writing():
        try:
            lock = FileLock(service_lock(out)).acquire(timeout=1)
        except Timeout:
            raise SetupError(
                f"{out.root} is already being served. Stop that service, or choose another --out."
            ) from None
        try:
            is_up_to_date = run.is_needless()
        except TransientError:  # an outage must not keep the service down
            is_up_to_date = False
    earlier = ServiceRecord.read(out)
    missed_a_night = bool(earlier and earlier.next_run < now())
    with lock:
        # Runs start in another folder, so the source has to be absolute.
        yield (
            request.model_copy(update=run.settings.model_dump(exclude={"format_version"})),
            is_up_to_date and not missed_a_night,
        )
