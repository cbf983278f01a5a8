"""Doing the slow pages' work ahead of their first visit: when the monitor starts, and whenever a run ends."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile

from physgrade.errors import PhysgradeError
from physgrade.monitor.briefs import briefs
from physgrade.monitor.pages.compare import comparison_of
from physgrade.monitor.pages.runs import diff_of
from physgrade.monitor.site import Site, version_of
from physgrade.scoring.names import BASELINE_METHOD
from physgrade.store import history

LOOK_EVERY_S = 1.0


@contextmanager
def kept_warm(site: Site) -> Iterator[None]:
    """The work is done on a thread, so that the monitor answers meanwhile."""
    is_stopped, ended_runs = threading.Event(), history.as_they_finish(site.out)

    def is_wanted() -> bool:
        return not is_stopped.is_set() and threading.main_thread().is_alive()  # A forced exit sets nothing.

    def keep_warm() -> None:
        is_due = True
        while is_wanted():
            with suppress(PhysgradeError, OSError):  # The page that an error concerns explains it.
                if list(ended_runs()) or is_due:
                    is_due = False
                    for job in takewhile(lambda _: is_wanted(), _jobs(replace(site))):
                        job()
            is_stopped.wait(LOOK_EVERY_S)

    # The exit waits for the job at hand, since cutting a thread off inside pyarrow aborts the process.
    threading.Thread(target=keep_warm, daemon=False).start()
    try:
        yield
    finally:
        is_stopped.set()


def _jobs(site: Site) -> Iterator[Callable[[], object]]:
    """In the order in which pages are likely to be opened."""
    status = site.status()
    if not status or status.run.outcome == "running":
        return
    compare = partial(comparison_of, site.out, BASELINE_METHOD, "", version_of(status))
    yield partial(site.catalog, status.run)
    known = list(briefs(site.out, history.run_ids(site.out)))
    if scored := next((brief for brief in known if brief.counts["scored"]), None):
        yield partial(diff_of, site.out, scored.run)
    yield partial(compare, with_details=False)
    yield partial(compare, with_details=True)
