"""What every page reads: one output folder, as it stands at the moment of the request."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from physgrade.store import history
from physgrade.store.catalog import Catalog, catalog_of
from physgrade.store.files import sha256
from physgrade.store.output import OutputFolder
from physgrade.store.records import CellRecord, RunRecord
from physgrade.store.status import Status


@dataclass
class Site:
    out: OutputFolder
    videos: str | None  # as `locate` gives it; None for the source
    retry: Callable[[list[str]], None] | None
    _last_catalog: tuple[dict[str, str], Catalog] = field(default_factory=lambda: ({}, Catalog()))

    def status(self) -> Status | None:
        """None before the first run."""
        return Status.of(self.out) if next(history.runs(self.out), None) else None

    def cell(self, name: str) -> tuple[RunRecord, CellRecord]:
        """Only a name from the record gets any further, so no address can name a file."""
        status = self.status()
        if status and (cell := next((cell for cell in status.cells if cell.cell == name), None)):
            return status.run, cell
        raise HTTPException(404, f"There is no cell called {name}. The overview has them all.")

    def catalog(self, run: RunRecord) -> Catalog:
        """Kept for as long as the tables' hashes stay the same."""
        hashes, catalog = self._last_catalog
        if hashes != run.catalog:
            catalog = catalog_of(self.out, run)
            self._last_catalog = run.catalog, catalog
        return catalog

    def score_command(self, cell: str | None = None, *more: str) -> str:
        """With the whole path, since the reader's shell may be anywhere."""
        only = ["--cells", f"./{cell}" if cell.startswith("-") else cell] if cell else []
        return shlex.join(["physgrade", "score", "--out", str(self.out.root), *only, *more])


def version_of(status: Status | None) -> str:
    """Changes whenever the newest record does, or what the thresholds file says of it."""
    facts = status and (status.run.model_dump_json(), status.thresholds_error, [cell.stale for cell in status.cells])
    return sha256(ascii(facts).encode())


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


ThisSite = Annotated[Site, Depends(_site)]
