"""One cell: its histograms beside the ground truth's, and its clips."""

from operator import itemgetter
from typing import Any, Literal

import pyarrow.compute as pc
from fastapi import APIRouter, HTTPException, Response

from physgrade.errors import SetupError
from physgrade.monitor.paging import page_of
from physgrade.monitor.rendering import render
from physgrade.monitor.site import ThisSite
from physgrade.reading import summary_caveats
from physgrade.scoring.axes import AXES, Axis
from physgrade.store.clips import StoredCell
from physgrade.wording import caveats

CLIPS_A_PAGE = 50
Row = dict[str, Any]

router = APIRouter()


def _value_column(axis: Axis) -> str:
    return f"{axis.name}_ratio" if axis.is_relative else axis.value_key


# The columns of clips.parquet that each heading sorts by.
_SORTS = {
    "level": ("physics_severity", "n_beyond_gt", "n_violation_events"),
    "clip": ("video",),
    "problem": ("headline", "physics_severity"),
    **{axis.name: (_value_column(axis),) for axis in AXES},
    "beyond": ("n_beyond_gt",),
    "events": ("n_violation_events",),
    "frames": ("n_frames_scored",),
}


@router.get("/cells/{name:path}")
def cell(
    site: ThisSite, name: str, sort: str = "level", order: Literal["asc", "desc"] = "desc", page: int = 1
) -> Response:
    if sort not in _SORTS:
        raise HTTPException(400, f"Clips cannot be sorted by {sort}. Choose one of: {', '.join(_SORTS)}.")
    run, record = site.cell(name)
    row, summary, clips, problems = None, None, [], []
    if record.scores:
        # The tables and the summary are separate files, and losing one leaves the other worth showing.
        try:
            catalog = site.catalog(run)
            row, clips = catalog.cells[name], catalog.clips.filter(pc.equal(catalog.clips["cell"], name)).to_pylist()
        except SetupError as error:
            problems.append(str(error))
        try:
            summary = StoredCell(site.out, name, record.scores).summary
        except SetupError as error:
            problems.append(str(error))
    return render(
        "cell.html",
        site=site,
        run=run,
        record=record,
        row=row,
        summary=summary,
        problems=problems,
        clips=page_of(_sorted(clips, _SORTS[sort], order == "desc"), page, CLIPS_A_PAGE),
        sort=sort,
        order=order,
        value_column=_value_column,
        cautions=caveats(row) if row else summary_caveats(summary) if summary else [],
    )


def _sorted(clips: list[Row], columns: tuple[str, ...], descending: bool) -> list[Row]:
    """What was not measured comes last in either order, since it is neither the best nor the worst."""
    for column in reversed(columns):
        measured = [clip for clip in clips if clip[column] is not None]
        measured.sort(key=itemgetter(column), reverse=descending)
        clips = measured + [clip for clip in clips if clip[column] is None]
    return clips
