"""The overview, and its Retry buttons."""

from typing import Annotated, Literal

from fastapi import APIRouter, BackgroundTasks, HTTPException, Query, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

from physgrade.errors import SetupError
from physgrade.monitor.briefs import recent_days
from physgrade.monitor.grid import SHADE_EDGES, filtered, grid_of
from physgrade.monitor.headline import headline_of
from physgrade.monitor.rendering import link, render, setback
from physgrade.monitor.site import ThisSite, version_of
from physgrade.monitor.warm import warm
from physgrade.store.files import sha256
from physgrade.store.records import now
from physgrade.store.service import ServiceRecord
from physgrade.store.status import Status

router = APIRouter()


@router.get("/")
def overview(site: ThisSite, afterwards: BackgroundTasks, q: str = "", retried_after: int | None = None) -> Response:
    if (status := site.status()) is None:
        return render("first_run.html", site=site, service=ServiceRecord.read(site.out), pulse=_pulse(None))
    afterwards.add_task(warm, site)
    rows, tables_error = {}, None
    try:
        rows = site.catalog(status.run).cells
    except SetupError as error:
        tables_error = str(error)
    return render(
        "overview.html",
        site=site,
        status=status,
        pulse=_pulse(status),
        headline=headline_of(status, tables_are_readable=not tables_error),
        days=recent_days(site.out),
        is_retry_waiting=retried_after == status.run.id,
        tables_error=tables_error,
        grid=grid_of(filtered(status.cells, q), rows),
        shade_edges=SHADE_EDGES,
        q=q,
    )


@router.get("/pulse")
def pulse(site: ThisSite) -> Response:
    return PlainTextResponse(_pulse(site.status()))


@router.post("/retry")
def retry(
    site: ThisSite, cell: Annotated[str | None, Query()] = None, every: Literal["failed", "stale"] = "failed"
) -> Response:
    if site.retry is None:
        raise HTTPException(409, f"Only `physgrade serve` can start a run. Run: {site.score_command()}")
    status = site.status()
    if cell is not None:
        site.retry([site.cell(cell)[1].cell])
    elif every == "failed":
        site.retry([])
    elif status and (stale := [record.cell for record in status.cells if setback(record) == "stale"]):
        site.retry(stale)
    else:
        return RedirectResponse("/", 303)
    return RedirectResponse(link("/", retried_after=status and status.run.id), 303)


def _pulse(status: Status | None) -> str:
    """Changes whenever the page would, and once a minute for the ages on it."""
    schedule = status and (status.service, status.missed_run)
    return sha256(ascii((version_of(status), schedule, f"{now():%F %R}")).encode())[:16]
