"""The kinescore shape's traces: an index of clips, and an archive of their arrays."""

import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from physgrade.errors import InputError
from physgrade.scoring.axes import AXES
from physgrade.scoring.formats.clip import Clip, FieldError, path_in, section, states_its_video, whole_number
from physgrade.scoring.formats.group import ClipGroup
from physgrade.scoring.formats.jsonl import Record, read_records
from physgrade.scoring.formats.kinescore import rate_in
from physgrade.scoring.formats.npz import Archive
from physgrade.scoring.names import ARCHIVE, INDEX, RESULTS, video_from_machine_path


@dataclass(frozen=True)
class IndexCoverage:
    """How far the index agrees with the other two files, in clips."""

    n_listed: int = 0
    n_without_record: int = 0  # listed, but not in the results
    n_left_out: int = 0  # not listed, though the results and the archive have more


def attach_traces(groups: Sequence[ClipGroup], files: Mapping[str, bytes], folder: str) -> IndexCoverage:
    """`groups` together hold the folder's records."""
    if not any(group.has_trace_files for group in groups):
        return IndexCoverage()
    for absent, present in ((INDEX, ARCHIVE), (ARCHIVE, INDEX)):
        if absent not in files:
            if files.get(present, b"").strip():
                raise InputError(f"{folder}/{absent} is missing, and {present} is useless without it. Restore it.")
            return IndexCoverage()

    archive, index_name = Archive(files[ARCHIVE], f"{folder}/{ARCHIVE}"), f"{folder}/{INDEX}"
    by_video = {video: clip for group in groups for video, clip in group.clips.items()}
    videos = {path: video for group in groups for path, video in group.videos.items()}
    entries: dict[str, tuple[int, Record]] = {}
    owners: dict[str, str] = {}
    line = 0
    try:
        for line, entry in read_records(io.BytesIO(files[INDEX]), index_name):
            path = path_in(entry)
            entries[videos.get(path) or _video_of(entry, path, groups)] = line, entry
        if (entries or archive.has_members("")) and by_video.keys().isdisjoint(entries):
            raise InputError(f"{index_name} names none of the clips in {RESULTS}. Use the files of one run.")
        for video, (line, entry) in entries.items():  # noqa: B007 - the handler below reads `line`
            if type(entry.get("clip_id")) not in (str, int):
                raise FieldError("has no `clip_id`. Write the index again.")
            clip_id = str(entry["clip_id"])
            if owners.setdefault(clip_id, video) != video:
                raise FieldError(f"gives the `clip_id` {clip_id} to a second clip. Write the traces again.")
            if (clip := by_video.get(video)) and not clip.failure:
                _attach(clip, clip_id, entry, archive)
    except FieldError as error:
        raise InputError(f"{index_name}, line {line}, {error}") from None

    n_unlisted = sum(not by_video[video].failure for video in by_video.keys() - entries.keys())
    n_left_out = n_unlisted and min(n_unlisted, len(archive.folders() - owners.keys()))
    return IndexCoverage(len(entries), len(entries.keys() - by_video.keys()), n_left_out)


def _video_of(entry: Record, path: str, groups: Sequence[ClipGroup]) -> str:
    """For an index that spells a clip's path otherwise than the results do."""
    if states_its_video(entry, path):
        return path
    for group in groups:
        if (video := video_from_machine_path(path, group.cell)) in group.clips:
            return video
    return path


def _attach(clip: Clip, clip_id: str, entry: Record, archive: Archive) -> None:
    listed = section(entry, "traces")
    frames = 0
    for row, axis in enumerate(AXES):
        key = f"{clip_id}/{axis.metric}"
        if (trace := archive.get(key)) is None:
            if axis.metric in listed:
                raise FieldError(f"lists {key}, which {archive.name} lacks. Use the files of one run.")
            continue
        about = section(listed, axis.metric)
        if (length := about.get("length", len(trace))) != len(trace):
            raise FieldError(
                f"says that {key} has {length!r:.40} frames, but in {archive.name} it has {len(trace)}. "
                "Use the files of one run."
            )
        first = about.get("first_frame_index", axis.first_frame)
        clip.traces[row] = trace
        clip.first_frames[row] = first = (
            first if first is axis.first_frame else whole_number(first, "first_frame_index")
        )
        frames = max(frames, first + len(trace))
    if not frames and not listed and not archive.has_members(f"{clip_id}/"):
        raise FieldError(f"has the `clip_id` {clip_id}, which {archive.name} lacks. Use the files of one run.")
    if math.isnan(clip.fps):
        clip.fps = rate_in(entry)
    if frames and math.isnan(clip.n_frames_scored):
        clip.n_frames_scored = frames
