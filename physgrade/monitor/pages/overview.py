"""The overview, and its Retry buttons."""

from typing import Annotated, Literal

from fastapi import APIRouter, BackgroundTasks, HTTPException, Query, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

from physgrade.errors import SetupError
from physgrade.monitor.briefs import recent_days
from physgrade.monitor.filtering import fitting
from physgrade.monitor.grid import SHADE_EDGES, grid_of
from physgrade.monitor.headline import headline_of
from physgrade.monitor.rendering import link, render, setback
from physgrade.monitor.site import ThisSite
from physgrade.monitor.warm import warm
from physgrade.store.service import ServiceRecord

router = APIRouter()


@router.get("/")
def overview(site: ThisSite, afterwards: BackgroundTasks, q: str = "", retried_after: int | None = None) -> Response:
    if (status := site.status()) is None:
        return render("first_run.html", site=site, service=ServiceRecord.read(site.out))
    afterwards.add_task(warm, site)
    shown = set(fitting([cell.cell for cell in status.cells], q))
    rows, tables_error = {}, None
    try:
        rows = site.catalog(status.run).cells
    except SetupError as error:
        tables_error = str(error)
    return render(
        "overview.html",
        site=site,
        status=status,
        headline=headline_of(status, tables_are_readable=not tables_error),
        days=recent_days(site.out),
        is_retry_waiting=retried_after == status.run.id,
        tables_error=tables_error,
        grid=grid_of([cell for cell in status.cells if cell.cell in shown], rows),
        shade_edges=SHADE_EDGES,
        q=q,
    )


@router.get("/pulse")
def pulse(site: ThisSite) -> Response:
    return PlainTextResponse(site.pulse())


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
