"""Where a clip's video is: in a folder, which the monitor serves, or on the Hub, which the browser asks itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from huggingface_hub import constants, hf_hub_url

from physgrade.monitor.rendering import below_cell, link, short_name
from physgrade.scoring.names import dataset_path
from physgrade.store.settings import BUCKET_PREFIX, HUB_PREFIX

MEDIA_TYPES = {".mp4": "video/mp4", ".m4v": "video/mp4", ".mov": "video/mp4", ".webm": "video/webm"}


@dataclass(frozen=True)
class Video:
    url: str | None
    note: str | None = None  # why there is none, or why it may be the wrong one
    is_on_hub: bool = False


def hub_endpoint() -> str:
    return str(constants.ENDPOINT)


def find_video(place: str, revision: str | None, cell: str, video: str) -> Video:
    """`place` is a folder, a Hub dataset or a bucket, as `locate` gives it."""
    if place.startswith(BUCKET_PREFIX):
        owner, name, *prefix = place.removeprefix(BUCKET_PREFIX).split("/")
        path = quote("/".join([*prefix, video]))
        return Video(f"{hub_endpoint()}/buckets/{owner}/{name}/resolve/{path}", is_on_hub=True)
    if place.startswith(HUB_PREFIX):
        url = hf_hub_url(short_name(place), video, repo_type="dataset", revision=revision, endpoint=hub_endpoint())
        return Video(url, is_on_hub=True)
    for path in _whole_paths(Path(place), cell, video):
        if file_within(Path(place), path):
            return Video(link(f"/videos/{path}"))
    below = below_cell(video, cell)
    if file_within(Path(place), below):
        note = f"Found as {below}, outside its cell's folder. Check that it is this method's video."
        return Video(link(f"/videos/{below}"), note)
    advice = "Name the folder, dataset or bucket that has it, with: physgrade ui --videos"
    return Video(None, f"The folder {short_name(place)} has no video for this clip. {advice}")


def file_within(folder: Path, path: str) -> Path | None:
    """A video file in the folder. Neither `..` nor a link leads out of it."""
    try:
        file = (folder / path).resolve(strict=True)
        is_ours = file.is_relative_to(folder.resolve()) and file.is_file()
    except (OSError, ValueError, RuntimeError):  # absent or too long; a null byte; a circle of links
        return None
    return file if is_ours and file.suffix.lower() in MEDIA_TYPES else None


def _whole_paths(folder: Path, cell: str, video: str) -> Iterator[str]:
    """The folder may hold the tree further down, be the tree's root, or be a part of the tree."""
    yield cell.removesuffix(dataset_path(cell)) + video
    yield video
    parts = PurePosixPath(video).parts
    yield from ("/".join(parts[depth:]) for depth in range(1, len(parts)) if folder.parts[-depth:] == parts[:depth])
