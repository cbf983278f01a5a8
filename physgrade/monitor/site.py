"""What every page reads: one output folder, as it stands at the moment of the request."""

import shlex
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from physgrade.store.catalog import Catalog, catalog_of
from physgrade.store.clips import StoredCell, await_landing
from physgrade.store.files import hash_of, sha256
from physgrade.store.output import OutputFolder
from physgrade.store.publications import Destination
from physgrade.store.records import CellRecord, RunRecord, now
from physgrade.store.status import Status


@dataclass
class Site:
    """Each request gets a copy, which reads the state once, so that all parts of a page agree."""

    out: OutputFolder
    videos: str | None  # as `locate` gives it; None for the source
    retry: Callable[[list[str]], None] | None
    pushes_to: Destination | None  # where the runs of `retry` push
    retried_after: int | None = None  # from the address: the newest run when a button was pressed
    _catalogs: dict[str, Catalog] = field(default_factory=dict)  # the last one read, which the copies share
    _reading: threading.Lock = field(default_factory=threading.Lock)

    @cached_property
    def _status(self) -> Status | None:
        return Status.if_any(self.out)

    def status(self) -> Status | None:
        """None before the first run."""
        return self._status

    def cell(self, name: str) -> tuple[RunRecord, CellRecord]:
        """Only a name from the record gets any further, so no address can name a file."""
        if (status := self._status) and (cell := status.cell(name)):
            return status.run, cell
        raise HTTPException(404, f"There is no cell called {name}. The overview has them all.")

    def opened(self, name: str) -> tuple[RunRecord, CellRecord, StoredCell | None]:
        """As `cell`, with the files of that very record, even if a run is replacing them."""
        self.cell(name)
        assert self._status
        self._status, stored = await_landing(self.out, self._status, name)
        return *self.cell(name), stored

    def catalog(self, run: RunRecord) -> Catalog:
        """Kept for as long as the tables' hashes stay the same."""
        with self._reading:
            if (key := hash_of(run.catalog)) not in self._catalogs:
                self._catalogs.clear()
                self._catalogs[key] = catalog_of(self.out, run)
            return self._catalogs[key]

    def pulse(self) -> str:
        """Changes whenever any page would, and now and then for the ages on them."""
        status = self._status
        tick_s = 5 if status and status.run.outcome == "running" else 60
        facts = status and (
            status.run.model_dump_json(exclude={"cells"}),
            status.service,
            status.missed_run,
            status.unpublished,
        )
        return sha256(ascii((version_of(status), facts, now().timestamp() // tick_s)).encode())[:16]

    def scores_version(self, cell: str | None) -> str:
        """Changes only when the scores do: those of one cell, or of the whole folder."""
        cells = [known for known in self._status.cells if cell in (None, known.cell)] if self._status else []
        return hash_of([known.scores.summary_hash for known in cells if known.scores])[:16]

    @property
    def is_retry_waiting(self) -> bool:
        return self.retried_after == (self._status.run.id if self._status else 0)

    @property
    def serves_the_target(self) -> bool:
        """Whether Retry publishes to the folder's target. A button pushes only where `serve` was told to."""
        publication = self._status and self._status.publication
        return bool(self.pushes_to and (not publication or self.pushes_to.is_same_place(publication.destination)))

    def score_command(self, cell: str | None = None, *more: str) -> str:
        only = ["--cells", _as_argument(cell)] if cell else []
        return self._command("score", *only, *more, *(self._status.push_flags if self._status else []))

    def push_command(self) -> str:
        publication = self._status and self._status.publication
        return self._command("score", *shlex.split(publication.destination.flags) if publication else ["--push"])

    def forget_command(self, cell: str) -> str:
        return self._command("forget", _as_argument(cell), *(self._status.forget_flags if self._status else []))

    @property
    def forgets_at(self) -> Destination | None:
        """Where the Forget button deletes published scores too."""
        return self.pushes_to if self.serves_the_target and self._status and self._status.forget_flags else None

    def _command(self, name: str, *words: str) -> str:
        """With the whole path, since the reader's shell may be anywhere."""
        return shlex.join(["physgrade", name, "--out", str(self.out.root), *words])


def _as_argument(cell: str) -> str:
    return f"./{cell}" if cell.startswith("-") else cell


def version_of(status: Status | None) -> str:
    """Changes whenever the scores do, or what has to be said of them."""
    if status is None:
        return ""
    cells = [(cell.state, cell.stale, cell.pending) for cell in status.cells]
    return sha256(
        ascii((status.run.id, status.run.outcome, status.run.catalog, status.thresholds_error, cells)).encode()
    )


async def _site(request: Request, retried_after: int | None = None) -> Site:
    site: Site = request.app.state.site
    return replace(site, retried_after=retried_after)


ThisSite = Annotated[Site, Depends(_site)]
