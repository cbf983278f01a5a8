"""The history, and one run."""

from collections import defaultdict
from functools import lru_cache
from typing import Any

from fastapi import APIRouter, HTTPException, Response

from physgrade.analysis.diff.changes import Diff
from physgrade.analysis.diff.folder import diff_stored
from physgrade.errors import SetupError
from physgrade.monitor.briefs import briefs
from physgrade.monitor.paging import page_of
from physgrade.monitor.rendering import render
from physgrade.monitor.site import ThisSite
from physgrade.store import history
from physgrade.store.output import OutputFolder
from physgrade.store.records import RunRecord

RUNS_A_PAGE, CHANGES_A_PAGE = 30, 50

router = APIRouter()


@router.get("/runs")
def runs(site: ThisSite, page: int = 1) -> Response:
    run_ids = page_of(history.run_ids(site.out), page, RUNS_A_PAGE)
    readable = {brief.run.id: brief for brief in briefs(site.out, run_ids.rows)}
    return render("runs.html", site=site, run_ids=run_ids, briefs=readable, kept=history.KEPT_RUNS)


@router.get("/runs/{run_id}")
def run(site: ThisSite, run_id: int, cell: str | None = None, page: int = 1) -> Response:
    run_ids = history.run_ids(site.out)
    if run_id not in run_ids or (record := history.read_run(site.out, run_id)) is None:
        raise HTTPException(404, f"Run {run_id} has no readable record. The last {history.KEPT_RUNS} runs are kept.")
    scored_because = defaultdict(list)
    for known in record.cells:
        if known.selected and known.state == "scored":
            scored_because[known.change].append(known.cell)
    return render(
        "run.html",
        site=site,
        brief=next(briefs(site.out, [run_id])),
        setbacks=[known for known in record.cells if known.selected and known.error],
        scored_because=scored_because,
        earlier=max((other for other in run_ids if other < run_id), default=None),
        later=min((other for other in run_ids if other > run_id), default=None),
        **_changes(site.out, record, cell, page),
    )


def _changes(out: OutputFolder, run: RunRecord, cell: str | None, page: int) -> dict[str, Any]:
    """The changed cells, or the moved clips of one of them."""
    try:
        diff = diff_of(out, run)
    except SetupError as error:
        return {"diff": None, "diff_error": str(error)}
    opened = next((change for change in diff.cells if change.cell == cell), None)
    return {
        "diff": diff,
        "changed": page_of(diff.cells, page, CHANGES_A_PAGE),
        "opened": opened,
        "moved": page_of(opened.clips if opened else [], page, CHANGES_A_PAGE),
    }


def diff_of(out: OutputFolder, run: RunRecord) -> Diff:
    """A finished run's diff holds for as long as the run before it is kept."""
    is_oldest = run.id == history.run_ids(out)[-1]
    return _kept_diff(out, run.id, (run.finished, is_oldest)) if run.finished else diff_stored(out, new_id=run.id)


@lru_cache(4)
def _kept_diff(out: OutputFolder, run_id: int, _version: object) -> Diff:
    return diff_stored(out, new_id=run_id)
