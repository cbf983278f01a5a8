"""One clip: its reading, its traces and its video."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse

from physgrade.monitor.charts import chart_of, frame_ticks
from physgrade.monitor.rendering import render
from physgrade.monitor.site import ThisSite
from physgrade.monitor.traces import Footage, traces_of
from physgrade.monitor.videos import MEDIA_TYPES, file_within, find_video
from physgrade.reading import Reading
from physgrade.scoring.axes import AXES
from physgrade.store.clips import StoredCell
from physgrade.store.history import latest_run
from physgrade.store.settings import HUB_PREFIX

MOST_EVENTS = 600

router = APIRouter()


@router.get("/clip")
def clip(site: ThisSite, cell: str, video: str) -> Response:
    run, record = site.cell(cell)
    stored = StoredCell(site.out, cell, record.scores) if record.scores else None
    if not stored or not (reading := stored.reading(video)):
        if reason := stored and stored.why_unscored(video):
            raise HTTPException(404, f"{video} is unscored: {reason}")
        raise HTTPException(404, f"{cell} has no scored clip called {video}. Its page lists those that it has.")
    traces = traces_of(stored, video)
    n_frames = _frames_shown(reading, traces.generated)
    revision = None if site.videos else stored.scores.source_commit
    return render(
        "clip.html",
        site=site,
        run=run,
        record=record,
        reading=reading,
        events=reading.events[:MOST_EVENTS],
        traces=traces,
        charts=[chart_of(axis, reading, traces.generated, traces.real, n_frames) for axis in AXES],
        n_frames=n_frames,
        ticks=frame_ticks(n_frames),
        video=find_video(site.videos or run.source, revision, cell, video),
    )


@router.get("/videos/{path:path}")
def video_file(site: ThisSite, path: str) -> Response:
    place = site.videos or latest_run(site.out).source
    if not place or place.startswith(HUB_PREFIX) or not (file := file_within(Path(place), path)):
        raise HTTPException(404, "The video folder has no such video.")
    return FileResponse(file, media_type=MEDIA_TYPES[file.suffix.lower()])


def _frames_shown(reading: Reading, footage: Footage | None) -> int:
    """Those that were scored, which may be only the opening of the video."""
    ends = [event["frames"][1] + 1 for event in reading.events]
    if footage:
        ends += [int(series.frames[-1]) + 1 for series in footage.series.values()]
        ends.append(footage.n_frames_scored or 0)
    return int(max([1, *ends]))
