"""One cell: its histograms beside the ground truth's, and its clips."""

from fastapi import APIRouter, Response

from physgrade.errors import SetupError
from physgrade.figures import Ladders
from physgrade.monitor.clip_order import CLIPS_A_PAGE, ChosenOrder
from physgrade.monitor.paging import page_of
from physgrade.monitor.rendering import render
from physgrade.monitor.site import ThisSite
from physgrade.reading import measured_axes, summary_caveats
from physgrade.scoring.axes import AXES
from physgrade.wording import caveats

router = APIRouter()


@router.get("/cells/{name:path}")
def cell(site: ThisSite, name: str, order: ChosenOrder, page: int = 1) -> Response:
    run, record, stored = site.opened(name)
    row, summary, ladders, clips, problems = None, None, None, [], []
    if stored:
        # The tables and the summary are separate files, and losing one leaves the other worth showing.
        try:
            row = (catalog := site.catalog(run)).cells[name]
            ladders = Ladders(stored.thresholds, row["band_jerk_mps3_from_gt"])
            clips = order.clips_of(name, catalog.clips, ladders)
        except SetupError as error:
            problems.append(str(error))
        try:
            summary = stored.summary | {"unscored": stored.unscored}
        except SetupError as error:
            problems.append(str(error))
    return render(
        "cell.html",
        site=site,
        run=run,
        record=record,
        row=row,
        summary=summary,
        axes=measured_axes(summary) if summary else AXES,
        ladders=ladders,
        problems=problems,
        clips=page_of(clips, page, CLIPS_A_PAGE),
        order=order,
        cautions=summary_caveats(summary) if summary else caveats(row) if row else [],
    )
