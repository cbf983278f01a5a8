"""The buttons that change something. Only `physgrade serve` has them; `physgrade ui` offers the commands."""

from urllib.parse import parse_qsl, unquote, urlsplit

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from physgrade.monitor.rendering import link
from physgrade.monitor.site import ThisSite
from physgrade.publish.forgetting import forget

router = APIRouter()


@router.post("/retry")
def retry(site: ThisSite, request: Request, cell: str | None = None) -> Response:
    """Without a cell, the run covers whatever is not scored or not published."""
    if site.retry is None:
        raise HTTPException(409, f"Only `physgrade serve` can start a run. Run: `{site.score_command()}`")
    cells, status = [] if cell is None else [site.cell(cell)[1].cell], site.status()
    site.retry(cells)
    if status and (status.run.outcome, status.run.trigger, status.run.selection) == ("running", "retry", cells):
        return _back(request, retried_after=None)  # This very run is under way, so no other is coming.
    return _back(request, retried_after=status.run.id if status else 0)


@router.post("/forget")
def forget_cell(site: ThisSite, request: Request, cell: str) -> Response:
    def refuse_to_wait() -> None:
        raise HTTPException(409, "A run is using the folder. Forget the cell once it has ended.")

    if site.retry is None:
        raise HTTPException(409, f"`physgrade ui` only reads. Run: `{site.forget_command(cell)}`")
    forget(site.out, [site.cell(cell)[1].cell], site.forgets_at, on_wait=refuse_to_wait)
    # The cell's own pages are gone now.
    return _back(request) if urlsplit(request.headers.get("referer", "")).path == "/" else RedirectResponse("/", 303)


def _back(request: Request, **more: object) -> Response:
    """To the page that had the button, with its filter and its order."""
    page = urlsplit(request.headers.get("referer", ""))
    return RedirectResponse(link("/" + unquote(page.path).lstrip("/"), **dict(parse_qsl(page.query)) | more), 303)
