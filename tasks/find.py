"""The first step: reading the settings, listing the source, and checking the target of the push."""

from pathlib import Path
from typing import TYPE_CHECKING

from physgrade.planning import Selection
from physgrade.sources.inputs import RawRun, Source
from physgrade.sources.opening import open_source
from physgrade.sources.runs import Runs, list_runs
from physgrade.store import history
from physgrade.store.hashes import Hashes
from physgrade.store.output import OutputFolder
from physgrade.store.publications import Destination, publication_at, remember_publication
from physgrade.store.records import CellRecord, RunRecord
from physgrade.store.running import Start, save_stage
from physgrade.store.settings import has_read_a_source
from physgrade.store.setup import Setup
from physgrade.tasks.common import step
from physgrade.tasks.request import Request
from physgrade.values import Value
from physgrade.wording import counted

if TYPE_CHECKING:
    from physgrade.publish.target import Target


class Found(Value, frozen=True):
    request: Request
    out: OutputFolder
    setup: Setup
    record: RunRecord
    known: dict[str, CellRecord]  # the cells as the last run left them
    selection: Selection
    source: Source
    runs: Runs
    target: "Target | None"

    @property
    def unread(self) -> dict[str, RawRun]:
        """The source's runs that must be fetched, by name."""
        return self.runs.unread

    @property
    def tables(self) -> Path:
        return self.out.tables


@step("find cells")
def find_runs(request: Request, start: Start) -> Found:
    # The thresholds are read under the lock, so that after a burst of edits the last run has the last values.
    out, setup = OutputFolder(request.out), request.read_setup()
    if not has_read_a_source(out):
        setup.remember(out)  # A first run that meets an outage can then be repeated as it was asked for.
    asked_for = {"source": setup.settings.source, "selection": request.cells}
    save_stage(out, start.record.model_copy(update=asked_for), "listing the source")
    found = survey(request, setup, start)
    if n_unread := len(found.unread):
        save_stage(out, found.record, f"reading {counted(n_unread, 'folder')} of raw files", n_unread)
    return found


def survey(request: Request, setup: Setup, start: Start) -> Found:
    """Lists the source, and makes every check that needs no raw file. It writes no run record."""
    out, settings = OutputFolder(request.out), setup.settings
    destination = _noted_destination(request, setup, out)
    if request.force:
        Hashes(out, "raw").forget()
    source = open_source(settings, out)
    known = history.known_cells(out, start.previous)
    selection = _selection(request, start)
    runs = list_runs(source, settings.source, out, selection)
    if runs.unread:
        source.require_access()
    target = None
    if destination:
        from physgrade.publish.target import Target  # The Hub's client is slow to import.

        target = Target.checked(destination, settings, source, setup.thresholds, out, request.replace)

    facts = {
        "source": settings.source,
        "source_commit": runs.listing.commit,
        "gt": settings.gt,
        "thresholds_file": settings.thresholds,
        "thresholds_hash": setup.thresholds.hash,
        "selection": request.cells,
        "warnings": setup.warnings + runs.listing.warnings,
    }
    record = start.record.model_copy(update=facts)
    return Found(request, out, setup, record, known, selection, source, runs, target)


def _noted_destination(request: Request, setup: Setup, out: OutputFolder) -> Destination | None:
    """It is noted before anything can fail, so that the monitor knows where the results were meant to go."""
    if not (flags := request.destination):
        return None
    destination = Destination.of(setup.settings.repo, **flags.model_dump())
    remember_publication(out, publication_at(out, destination))
    return destination


def _selection(request: Request, start: Start) -> Selection:
    failed = frozenset(cell.cell for cell in start.record.cells if cell.state == "failed")
    return Selection(tuple(request.cells), failed if request.only_failed else None, request.force)
