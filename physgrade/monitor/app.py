"""The monitor as an ASGI app."""

from collections.abc import Callable

from fastapi import FastAPI
from fastapi.responses import PlainTextResponse
from starlette.types import ASGIApp

from deployments.guard import SameSiteOnly
from tasks.storage import history
from tasks.storage.output import OutputFolder

DEFAULT_PORT = 8420


def create_app(
    out: OutputFolder, videos: str | None = None, retry: Callable[[list[str]], None] | None = None
) -> ASGIApp:
    """`retry` starts a run for those cells, or for all failed ones if there are none, and returns at once."""
    app = FastAPI(openapi_url=None)

    @app.get("/", response_class=PlainTextResponse)
    def overview() -> str:
        run = next(history.runs(out), None)
        return f"Run {run.id}: {run.counts_text}." if run else "No run yet."

    return SameSiteOnly(app)
