"""Doing the slow pages' work ahead of their first visit."""

from contextlib import suppress

from physgrade.errors import PhysgradeError
from physgrade.monitor.briefs import briefs
from physgrade.monitor.pages.compare import comparison_of
from physgrade.monitor.pages.runs import diff_of
from physgrade.monitor.site import Site, version_of
from physgrade.scoring.names import BASELINE_METHOD
from physgrade.store import history


def warm(site: Site) -> None:
    """Costs little when nothing has changed. An error is left for the page that it concerns to explain."""
    with suppress(PhysgradeError):
        status = site.status()
        if not status or status.run.outcome == "running":
            return
        site.catalog(status.run)
        known = list(briefs(site.out, history.run_ids(site.out)))
        if scored := next((brief for brief in known if brief.counts["scored"]), None):
            diff_of(site.out, scored.run)
        comparison_of(site.out, BASELINE_METHOD, "", version_of(status))
