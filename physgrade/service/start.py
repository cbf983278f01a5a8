"""Before a service starts: locking its output folder, checking its flags, and seeing whether a run is due."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from physgrade.errors import SetupError, TransientError
from physgrade.hub.patience import once
from physgrade.store.output import OutputFolder
from physgrade.store.records import now
from physgrade.store.running import next_start
from physgrade.store.service import ServiceRecord, service_lock
from physgrade.store.setup import Setup
from physgrade.tasks.find import survey
from physgrade.tasks.plan import make_plan
from physgrade.tasks.request import Request


@contextmanager
def lock_service_folder(request: Request) -> Iterator[tuple[Request, bool]]:
    """Gives the request with what the folder remembers filled in, and whether its scores are up to date."""
    out = OutputFolder(request.out)
    setup = request.model_copy(update={"keep_last_valid_thresholds": True}).read_setup()
    with out.locked(), out.writing():
        try:
            lock = FileLock(service_lock(out)).acquire(timeout=1)
        except Timeout:
            raise SetupError(
                f"{out.root} is already being served. Stop that service, or choose another --out."
            ) from None
        try:
            is_up_to_date = once(lambda: _would_change_nothing(request, setup, out))
        except TransientError:  # An outage must not keep the service down. The first run sits it out, in plain view.
            setup.remember(out)
            is_up_to_date = False
    earlier = ServiceRecord.read(out)
    missed_a_night = bool(earlier and earlier.next_run < now())
    with lock:
        # Runs start in another folder, so the source has to be absolute.
        settings = setup.settings.model_dump(exclude={"format_version"})
        yield request.model_copy(update=settings), is_up_to_date and not missed_a_night


def _would_change_nothing(request: Request, setup: Setup, out: OutputFolder) -> bool:
    """Makes a run's own checks, so that a bad flag is refused now and not in the night."""
    start = next_start(out, request.trigger, {})
    found = survey(request, setup, start)
    if found.unread:
        setup.remember(out)
        return False
    plan = make_plan(found, {})
    return (
        not plan.jobs
        and bool(start.previous and start.previous.outcome == "completed")
        and all(cell.error == found.known[cell.cell].error for cell in plan.decisions.settled)
        and (not plan.target or plan.target.is_settled(plan.record, plan.raw))
    )
