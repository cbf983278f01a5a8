"""One run on one output folder, from taking the lock to writing the record. The flow drives it."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Self

from physgrade.errors import PhysgradeError, SetupError, cause_of
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.sources.inputs import Source
from physgrade.sources.opening import open_source, require_cells
from physgrade.store import history
from physgrade.store.output import CATALOG_FOLDER, OutputFolder, scored_path, summary_path
from physgrade.store.records import CellRecord, RunRecord, StoredScores, now
from physgrade.store.settings import Settings, last_valid_thresholds, load_thresholds, remember_valid_thresholds
from physgrade.tasks.fan_out import FanOut, Observer
from physgrade.tasks.plan import Plan, make_plan, mark_failed
from physgrade.tasks.request import Request
from physgrade.tasks.work import Job, Scored

if TYPE_CHECKING:  # The Hub's client and pyarrow are slow to import, so they wait until the workers are busy.
    from physgrade.publish.target import Target
    from physgrade.store.catalog import Catalog

_OPEN: ContextVar["Run | None"] = ContextVar("open_run", default=None)


class Run:
    """Holds the folder's lock while it is entered. Then: `prepare`, `score_cell` for each, `land`, `push`, `finish`."""

    settings: Settings
    plan: Plan
    catalog: "Catalog"

    def __init__(self, request: Request, observer: Observer | None = None) -> None:
        self.request, self.out = request, OutputFolder(request.out)
        self.fan_out = FanOut(request, observer or Observer())
        self._staged = self.out.scratch / uuid.uuid4().hex  # a killed run's Dask workers may still write to theirs
        self._scored: dict[str, Scored] = {}
        self._errors: dict[str, str] = {}
        self._target: Target | None = None
        self._has_begun = self._is_prepared = False

    @classmethod
    @contextmanager
    def joined(cls, request: Request) -> Iterator["Run"]:
        """The command line opens its run before Prefect has loaded, to give the workers a head start."""
        if run := _OPEN.get():
            try:
                yield run
            finally:
                run.fan_out.close()
        else:
            with cls(request) as run:
                yield run

    def __enter__(self) -> Self:
        if self.request.trigger == "manual":  # A slip at the keyboard should leave nothing behind.
            self._read_settings()
        self.out.acquire(self.fan_out.observer.waiting)
        try:
            self._previous = next(history.runs(self.out), None) or _recovered(self.out)
            self.record = history.next_record(self.out, self._previous, self.request.trigger)
        except BaseException:
            self.out.release()
            raise
        self._entered = _OPEN.set(self)
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        _OPEN.reset(self._entered)
        try:
            self.fan_out.close()
            if self._has_begun and not self.record.finished and Settings.remembered(self.out):
                self.record.finished = now()
                self.record.outcome = "failed" if isinstance(error, Exception) else "interrupted"
                self.record.error = str(error) or type(error).__name__ if isinstance(error, Exception) else None
                with suppress(OSError):  # The error on its way out says more than a full disk would here.
                    self.save()
        finally:
            self.out.release()

    def prepare(self) -> None:
        """Finds the cells, decides which to score, and sets the workers going. A second call does nothing."""
        if self._is_prepared:
            return
        self._has_begun = True
        source = self._look()
        jobs = {cell: self._job(cell) for cell in self.plan.to_score}
        self.fan_out.start(jobs, source, inputs_are_at_hand=not self.settings.repo)
        with self.out.writing():
            self.save()
        self._is_prepared = True

    def is_needless(self) -> bool:
        """Instead of running: makes the same checks, and says whether a run would change nothing."""
        self._look()
        previous = self._previous
        return (
            not self.plan.to_score
            and bool(previous and previous.outcome == "completed")
            and all(cell.error == self._known[cell.cell].error for cell in self.plan.settled)
            and (not self._target or self._target.has_results_of(self.record))
        )

    def score_cell(self, cell: str) -> None:
        try:
            self.out.require_writable(cell)
            scored = self.fan_out.score_cell(cell)
            if not all((self._staged / path).is_file() for path in (scored_path(cell), summary_path(cell))):
                raise PhysgradeError("its worker wrote to another disk. Choose an --out that every worker shares.")
            self._scored[cell] = scored
        except Exception as error:
            self._errors[cell] = cause_of(error)
            raise

    def land(self) -> None:
        """Puts every good cell's files in place, with the tables and the record."""
        from physgrade.tasks.landing import land

        self.fan_out.close()
        cells = sorted([*self.plan.settled, *map(self._outcome, self.plan.to_score)], key=lambda cell: cell.cell)
        landed = self.record.model_copy(update={"cells": cells})
        with self.out.writing():
            self.catalog = land(self.out, self._staged, landed, self._scored, self._thresholds)
        self.record = landed

    def push(self) -> None:
        assert self._target
        self.fan_out.observer.busy("pushing")
        self._target.publish(self.record, self.catalog)

    def finish(self) -> None:
        self.record.finished = now()
        self.record.outcome = "failed" if self.record.trouble else "completed"
        with self.out.writing():
            self.save()
            history.prune(self.out)

    def save(self) -> None:
        history.write_run(history.record_path(self.out, self.record.id), self.record)

    def _look(self) -> Source:
        request, record = self.request, self.record
        # Read under the lock, so that after a burst of edits the last run has the last thresholds.
        self.settings, self._thresholds, warnings = self._read_settings()
        source = open_source(self.settings, self.out, [cell.cell for cell in record.cells])
        self._listing = listing = source.list_cells()
        require_cells(listing, self.settings.source)
        self._known = history.known_cells(self.out, self._previous)
        self.plan = make_plan(self._widened_request(), listing, self._known, self._thresholds, self.out)
        self.out.require_nothing_newer(self.plan.to_score)
        if self.plan.to_score:
            source.require_access()
        if request.push:
            from physgrade.publish.target import Destination, Target

            self._target = Target.checked(
                Destination(request.to, request.branch, request.pr, request.public), source, self.out
            )

        record.source, record.source_commit, record.gt = self.settings.source, listing.commit, self.settings.gt
        record.thresholds_file, record.thresholds_hash = self.settings.thresholds, self._thresholds.hash
        record.warnings = warnings + listing.warnings + self._thresholds.warnings(listing.cells)
        if record.failed_push and not request.push:
            record.warnings.append(f"The push of run {record.failed_push} failed. Add --push to send the results.")
        record.n_listed = len(listing.cells)
        record.selection, record.cells = request.cells, self.plan.before_scoring(self._known)
        with self.out.writing():
            self.settings.remember(self.out)
            remember_valid_thresholds(self.out, self.settings.thresholds, self._thresholds)
        return source

    def _read_settings(self) -> tuple[Settings, ThresholdsFile, list[str]]:
        request = self.request
        settings = Settings.resolve(self.out, request.source, request.revision, request.gt, request.thresholds)
        try:
            return settings, load_thresholds(settings.thresholds), []
        except SetupError as error:
            thresholds = last_valid_thresholds(self.out, settings.thresholds)
            if not (thresholds and request.keep_last_valid_thresholds):
                raise
            return settings, thresholds, [f"The last valid thresholds were used. {error}"]

    def _widened_request(self) -> Request:
        """If more than cells failed last time, a retry has to cover whatever was not scored or published."""
        last = self._previous
        only_cells_failed = (
            last and last.outcome in ("completed", "failed") and not (last.error or self.record.failed_push)
        )
        return self.request if only_cells_failed else self.request.model_copy(update={"only_failed": False})

    def _job(self, cell: str) -> Job:
        inputs, thresholds = self._listing.cells[cell], self._thresholds.for_cell(cell)
        return Job(
            inputs, thresholds, self.out.tables, self._staged / scored_path(cell), self._staged / summary_path(cell)
        )

    def _outcome(self, cell: str) -> CellRecord:
        change, inputs = self.plan.to_score[cell], self._listing.cells[cell]
        if (scored := self._scored.get(cell)) is None:
            error = self._errors.get(cell, "its task did not run. Run again.")
            url = self.record.flow_run_url
            return mark_failed(cell, self._known.get(cell), "failed", error, change=change, flow_run_url=url)
        scores = StoredScores(
            signature=scored.row["signature"],
            summary_hash=scored.summary_hash,
            table=inputs.pred.key,
            gt_table=inputs.gt.key if inputs.gt else None,
            scored_at=now(),
            source_commit=self._listing.commit,
        )
        return CellRecord(cell=cell, state="scored", change=change, scores=scores)


def _recovered(out: OutputFolder) -> RunRecord | None:
    if not (out.root / CATALOG_FOLDER).exists():
        return None
    from physgrade.store.recovery import record_from_tables

    return record_from_tables(out)
