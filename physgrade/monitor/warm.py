"""Doing the slow pages' work ahead of their first visit: when the monitor starts, and whenever a run ends."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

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

    def keep_warm() -> None:
        _warm(replace(site))
        while not is_stopped.wait(LOOK_EVERY_S):
            with suppress(PhysgradeError, OSError):
                if list(ended_runs()):
                    _warm(replace(site))

    threading.Thread(target=keep_warm, daemon=True).start()
    try:
        yield
    finally:
        is_stopped.set()


def _warm(site: Site) -> None:
    """In the order in which pages are likely to be opened. An error is left for the page that it concerns."""
    with suppress(PhysgradeError, OSError):
        status = site.status()
        if not status or status.run.outcome == "running":
            return
        site.catalog(status.run)
        known = list(briefs(site.out, history.run_ids(site.out)))
        comparison_of(site.out, BASELINE_METHOD, "", version_of(status), with_details=False)
        if scored := next((brief for brief in known if brief.counts["scored"]), None):
            diff_of(site.out, scored.run)
        comparison_of(site.out, BASELINE_METHOD, "", version_of(status), with_details=True)
