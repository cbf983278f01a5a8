"""From a folder's raw files to a table of clips. Each record shape has a reader of its own."""

import io
from collections.abc import Mapping

import numpy as np

from physgrade.errors import InputError
from physgrade.limits import MAX_CLIPS
from physgrade.scoring.axes import AXES
from physgrade.scoring.formats import kinescore, kiva
from physgrade.scoring.formats.clip import Clip, FieldError, VideoNames, reason_text
from physgrade.scoring.formats.jsonl import read_records
from physgrade.scoring.formats.npz import Archive
from physgrade.scoring.names import ARCHIVE, INDEX, RESULTS
from physgrade.scoring.table import ClipTable, Traces


def read_table(files: Mapping[str, bytes], cell: str, folder: str, digest: str) -> ClipTable:
    """`files` holds the raw files by name, and `folder` is what messages call their folder."""
    if RESULTS not in files:
        raise InputError(f"{folder}/{RESULTS} is missing, though the folder has traces. Restore it.")
    clips, shape, n_records = _read_results(files[RESULTS], cell, f"{folder}/{RESULTS}")
    has_trace_files = shape not in (None, kiva.SHAPE)
    if has_trace_files and (INDEX in files or ARCHIVE in files):
        for absent, present in ((INDEX, ARCHIVE), (ARCHIVE, INDEX)):
            if absent not in files and files[present].strip():
                raise InputError(f"{folder}/{absent} is missing, and {present} is useless without it. Restore it.")
        if INDEX in files and ARCHIVE in files:
            archive = Archive(files[ARCHIVE], f"{folder}/{ARCHIVE}")
            kinescore.attach_traces(clips, cell, files[INDEX], f"{folder}/{INDEX}", archive)

    videos = sorted(clips)
    rows = [clips[video] for video in videos]
    table = ClipTable(
        cell=cell,
        digest=digest,
        shape=shape,
        reader=reason_text(" + ".join(sorted({clip.reader for clip in rows if clip.reader}))) or None,
        n_duplicates=n_records - len(clips),
        videos=videos,
        failures=[clip.failure for clip in rows],
        reasons=[clip.reasons for clip in rows],
        values=np.array([clip.values for clip in rows], np.float64).T,
        fps=np.array([clip.fps for clip in rows], np.float64),
        strides=np.array([clip.stride for clip in rows], np.int64),
        n_frames=np.array([clip.n_frames for clip in rows], np.float64),
        n_frames_scored=np.array([clip.n_frames_scored for clip in rows], np.float64),
        traces=tuple(
            Traces.join([clip.traces[row] for clip in rows], [clip.first_frames[row] for clip in rows])
            for row in range(len(AXES))
        ),
    )
    if has_trace_files:
        _check_flags(table, f"{folder}/{ARCHIVE}")
    return table


def _read_results(data: bytes, cell: str, name: str) -> tuple[dict[str, Clip], str | None, int]:
    names = VideoNames(cell)
    clips: dict[str, Clip] = {}
    shape, n_records = None, 0
    for line, record in read_records(io.BytesIO(data), name):
        reader = kiva if kiva.is_kiva(record) else kinescore
        try:
            clips[names.of(record)] = clip = reader.read_clip(record)
        except FieldError as error:
            raise InputError(f"{name}, line {line}, {error}") from None
        n_records += 1
        if clip.shape and (shape := shape or clip.shape) != clip.shape:
            raise InputError(
                f"{name}, line {line}, is a {clip.shape} record among {shape} ones, and their numbers "
                "do not compare. Measure all the clips with one scorer."
            )
        if len(clips) > MAX_CLIPS:
            raise InputError(f"{name} is over the limit of {MAX_CLIPS:,} clips. Split the cell.")
    if not clips:
        raise InputError(f"{name} has no records. Write or upload it again.")
    return clips, shape, n_records


def _check_flags(table: ClipTable, archive_name: str) -> None:
    for axis, traces in zip(AXES, table.traces, strict=True):
        if axis.is_flag and (odd := np.isfinite(traces.data) & (traces.data != 0) & (traces.data != 1)).any():
            position = odd.argmax()
            video = table.videos[np.searchsorted(traces.offsets, position, side="right") - 1]
            raise InputError(
                f"{archive_name}: the {axis.metric} trace of {video} holds {traces.data[position]:g}, "
                "where only 0 or 1 belongs. Write the traces again."
            )
