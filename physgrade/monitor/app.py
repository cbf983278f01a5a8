"""The monitor as an ASGI app."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from physgrade.errors import PhysgradeError
from physgrade.monitor.pages import actions, cell, clip, compare, overview, runs
from physgrade.monitor.rendering import compile_templates, render
from physgrade.monitor.site import Site
from physgrade.monitor.videos import hub_endpoint
from physgrade.monitor.warm import kept_warm
from physgrade.service.guard import SameSiteOnly
from physgrade.store.clips import BeingReplacedError
from physgrade.store.output import OutputFolder
from physgrade.store.publications import Destination
from physgrade.store.settings import locate


def create_app(
    out: OutputFolder,
    videos: str | None = None,
    retry: Callable[[list[str]], None] | None = None,
    pushes_to: Destination | None = None,
) -> ASGIApp:
    """`retry` queues a run for those cells, or for all if there are none. That run pushes to `pushes_to`."""
    app = FastAPI(openapi_url=None, lifespan=_warmed)
    app.state.site = Site(out, locate(videos) if videos else None, retry, pushes_to)
    for page in (overview, actions, cell, clip, compare, runs):
        app.include_router(page.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (HTTPException, RequestValidationError, PhysgradeError):
        app.add_exception_handler(kind, _error_page)
    app.middleware("http")(_with_safe_headers)
    return SameSiteOnly(app)


def server_of(app: ASGIApp) -> uvicorn.Server:
    # A browser holds a paused video's connection open, and must not hold up the exit.
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1))


@asynccontextmanager
async def _warmed(app: FastAPI) -> AsyncIterator[None]:
    compile_templates()
    with kept_warm(app.state.site):
        yield


async def _with_safe_headers(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await call_next(request)
    # The Hub redirects to hosts of its own choosing, so a video may come from any https one.
    response.headers["Content-Security-Policy"] = (
        f"default-src 'self'; style-src-attr 'unsafe-inline'; media-src 'self' https: {hub_endpoint()}/; "
        "frame-ancestors 'none'; form-action 'self'; base-uri 'none'"
    )
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    # With anything less than no-store, Back shows a page as it was, with scores that may have been replaced since.
    is_page = response.headers.get("Content-Type", "").startswith("text/html")
    response.headers["Cache-Control"] = "no-store" if is_page else "no-cache"
    return response


def _error_page(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        code, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        code, message = 400, f"The address has a bad `{problem['loc'][-1]}`: {problem['msg']}."
    elif isinstance(error, BeingReplacedError):
        return render("error.html", 503, title="Being rescored", message=str(error), reloads=True)
    else:
        code, message = 409, str(error)
    title = "Not found" if code == 404 else "That did not work"
    return render("error.html", code, title=title, message=message)
