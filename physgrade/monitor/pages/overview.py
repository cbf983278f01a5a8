"""The overview: whether the scores are current and published, and every cell's share."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from physgrade.errors import SetupError
from physgrade.monitor.briefs import briefs, recent_days
from physgrade.monitor.filtering import fitting
from physgrade.monitor.grid import SHADE_EDGES, Measure, grid_of
from physgrade.monitor.rendering import render
from physgrade.monitor.site import ThisSite
from physgrade.store import history
from physgrade.store.findings import ALL_IS_WELL, Finding, findings_of
from physgrade.store.service import ServiceRecord

router = APIRouter()


@router.get("/")
def overview(site: ThisSite, q: str = "", share: Measure = "severe") -> Response:
    if (status := site.status()) is None:
        return render("first_run.html", site=site, service=ServiceRecord.read(site.out))
    findings, rows = findings_of(status), {}
    try:
        rows = site.catalog(status.run).cells
    except SetupError as error:
        lost = Finding("tables-lost", "failed", "The stored tables cannot be read", str(error), "run")
        findings = [lost, *(finding for finding in findings if finding != ALL_IS_WELL)]
    shown = set(fitting([cell.cell for cell in status.cells], q))
    return render(
        "overview.html",
        site=site,
        status=status,
        findings=findings,
        latest=next(briefs(site.out, history.run_ids(site.out)), None),  # Unlike `status.run`, it may be a `forget`.
        days=recent_days(site.out, findings[0].kind),
        grid=grid_of([cell for cell in status.cells if cell.cell in shown], rows, share),
        has_flagged=any(row["pct_flagged"] is not None for row in rows.values()),
        shade_edges=SHADE_EDGES,
        measure=share,
        q=q,
    )


@router.get("/pulse")
def pulse(site: ThisSite) -> Response:
    return PlainTextResponse(site.pulse())
