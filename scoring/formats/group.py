"""The clips of one side of one cell, collected from their records into a table."""

import numpy as np

from physgrade.errors import InputError
from physgrade.public_text import public_name
from physgrade.scoring.axes import AXES
from physgrade.scoring.formats import kiva
from physgrade.scoring.formats.clip import Clip
from physgrade.scoring.formats.results import Entry
from physgrade.scoring.names import ARCHIVE, RESULTS, video_from_machine_path
from physgrade.scoring.table import ClipTable, Traces


class ClipGroup:
    def __init__(self, cell: str, folder: str, is_on_disk: bool = True) -> None:
        """`folder` is what messages call the folder of the raw files, or else the list of records."""
        self.cell, self.folder = cell, folder
        self._results, self._archive = (f"{folder}/{name}" if is_on_disk else folder for name in (RESULTS, ARCHIVE))
        self.shape: str | None = None
        self.clips: dict[str, Clip] = {}  # by video
        self.videos: dict[str, str] = {}  # by the path that the record gives
        self._machine_paths: dict[str, str] = {}  # by video
        self.n_records = 0

    def add(self, entry: Entry) -> None:
        video = entry.path
        if not entry.is_video:
            video = video_from_machine_path(entry.path, self.cell)
            if self._machine_paths.setdefault(video, entry.path) != entry.path:
                raise InputError(
                    f"{entry.where} has another path than an earlier record, yet both "
                    f"would be the video {video}. Give each record a `video` key with its path in the dataset."
                )
        self.clips[video], self.videos[entry.path] = entry.clip, video
        self.shape = self.shape or entry.clip.shape
        self.n_records += entry.n_records

    @property
    def has_trace_files(self) -> bool:
        """Whether records of this shape keep their traces in files of their own."""
        return self.shape not in (None, kiva.SHAPE)

    def reader_id(self) -> str | None:
        """Raises InputError if the records name several, since each reader has a level of noise of its own."""
        readers = sorted({clip.reader for clip in self.clips.values() if clip.reader})
        if len(readers) > 1:
            raise InputError(
                f"{self._results} has clips of the readers {readers[0]!r:.80} and {readers[1]!r:.80}, whose "
                "numbers do not compare. Measure all the clips, and their ground truth, with one reader."
            )
        return readers[0] if readers else None

    def table(self, digest: str) -> ClipTable:
        videos = sorted(self.clips)
        rows = [self.clips[video] for video in videos]
        table = ClipTable(
            cell=self.cell,
            digest=digest,
            shape=self.shape,
            reader=public_name(reader) if (reader := self.reader_id()) else None,
            n_duplicates=self.n_records - len(rows),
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
            culprits={video: clip.culprits for video, clip in zip(videos, rows, strict=True) if clip.culprits},
        )
        if self.has_trace_files:
            _check_flags(table, self._archive)
        return table


def _check_flags(table: ClipTable, archive_name: str) -> None:
    for axis, traces in zip(AXES, table.traces, strict=True):
        if axis.is_flag and (odd := np.isfinite(traces.data) & (traces.data != 0) & (traces.data != 1)).any():
            position = odd.argmax()
            video = table.videos[np.searchsorted(traces.offsets, position, side="right") - 1]
            raise InputError(
                f"{archive_name}: the {axis.metric} trace of {video} holds {traces.data[position]:g}, "
                "where only 0 or 1 belongs. Write the traces again."
            )
