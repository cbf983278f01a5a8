"""One clip: its reading, its traces, and its video beside the real one."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse

from physgrade.errors import SetupError
from physgrade.monitor.charts import chart_of, loop_of
from physgrade.monitor.clip_order import ChosenOrder
from physgrade.monitor.neighbours import neighbours_of
from physgrade.monitor.rendering import render
from physgrade.monitor.site import ThisSite
from physgrade.monitor.traces import Footage, traces_of
from physgrade.monitor.videos import MEDIA_TYPES, file_within, find_video
from physgrade.reading import Reading, measured_axes
from physgrade.store.history import latest_run
from physgrade.store.settings import name_on_hub

MOST_EVENTS = 600

router = APIRouter()


@router.get("/clip")
def clip(site: ThisSite, cell: str, video: str, order: ChosenOrder) -> Response:
    run, record, stored = site.opened(cell)
    if not stored or not (reading := stored.reading(video)):
        if reason := stored and stored.why_unscored(video):
            raise HTTPException(404, f"{video} is unscored: {reason}")
        raise HTTPException(404, f"{cell} has no scored clip called {video}. Its page lists those that it has.")
    traces, neighbours = traces_of(stored, video), None
    with suppress(SetupError):  # The overview explains lost tables, and the clip is worth showing without them.
        neighbours = neighbours_of(site.catalog(run), cell, video, order, reading.ladders)
    n_frames = _frames_shown(reading, traces.generated)
    find = partial(find_video, site.videos or run.source, None if site.videos else stored.scores.source_commit)
    return render(
        "clip.html",
        site=site,
        run=run,
        record=record,
        reading=reading,
        events=reading.events[:MOST_EVENTS],
        loop_of=partial(loop_of, stride=traces.generated.stride if traces.generated else 1),
        traces=traces,
        charts=[chart_of(axis, reading, traces, n_frames) for axis in measured_axes(reading.summary)],
        n_frames=n_frames,
        video=find(cell, video),
        real_video=traces.real and find(traces.real.cell, traces.real.video),
        neighbours=neighbours,
        order=order,
    )


@router.get("/videos/{path:path}")
def video_file(site: ThisSite, path: str) -> Response:
    place = site.videos or latest_run(site.out).source
    if not place or name_on_hub(place) or not (file := file_within(Path(place), path)):
        raise HTTPException(404, "The video folder has no such video.")
    return FileResponse(file, media_type=MEDIA_TYPES[file.suffix.lower()])


def _frames_shown(reading: Reading, footage: Footage | None) -> int:
    """Those that were scored, which may be only the opening of the video."""
    ends = [event["frames"][1] + 1 for event in reading.events]
    if footage:
        ends += [int(series.frames[-1]) + 1 for series in footage.series.values()]
        ends.append(footage.n_frames_scored or 0)
    return int(max([1, *ends]))
