"""A file of poses within a cell, and the clips that it holds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from physgrade.errors import InputError
from physgrade.kinematics.lerobot import Dataset, read_episodes
from physgrade.kinematics.logs import Log, read_npz
from physgrade.limits import MAX_POSE_BYTES
from physgrade.scoring.names import dataset_path
from physgrade.store.files import file_hash

SUFFIX = re.compile(r"(?:\.mp4)?\.npz$", re.IGNORECASE)  # np.savez adds its suffix to a video's name


@dataclass(frozen=True)
class Clip:
    video: str
    name: str  # what messages call it
    log: Log | InputError


@dataclass(frozen=True)
class PoseFile:
    cell: str
    name: str  # what messages call it: its path below the cell
    role: str  # pred, gt, or either if its name does not tell
    path: Path
    place: str = field(compare=False)  # its path below the folder that was searched
    dataset: Dataset | None = None  # for a Parquet file of a LeRobot dataset
    own_video: str | None = None  # the path of its video below the cell, if that is not `name`

    @property
    def video(self) -> str:
        return f"{dataset_path(self.cell)}/{self.own_video or as_video(self.name)}"

    def content_hash(self) -> str | None:
        """None for a file that would not be read."""
        if self.path.is_file() and (self.dataset or self.path.stat().st_size <= MAX_POSE_BYTES):
            return file_hash(self.path)
        return None

    def clips(self) -> Iterator[Clip]:
        """A .npz is one clip, and fails alone. A Parquet file may hold any number, so without it the cell fails."""
        if self.dataset is None:
            try:
                yield Clip(self.video, self.name, read_npz(self._content()))
            except InputError as error:
                yield Clip(self.video, self.name, error)
            return
        ending, kind = ("_gt.mp4", "real episode") if self.role == "gt" else (".mp4", "episode")
        try:
            self._require_a_file()
            for episode, log in read_episodes(self.path, self.dataset):
                yield Clip(f"{dataset_path(self.cell)}/episode_{episode:06}{ending}", f"{kind} {episode}", log)
        except InputError as error:
            raise InputError(f"{self.name} {error}") from None

    def _require_a_file(self) -> None:
        if not self.path.is_file():
            raise InputError("is not an ordinary file, or is a broken link. Replace it with one.")

    def _content(self) -> bytes:
        self._require_a_file()
        try:
            if self.path.stat().st_size > MAX_POSE_BYTES:
                raise InputError(f"is over the limit of {MAX_POSE_BYTES >> 20} MiB. Save only the poses in it.")
            return self.path.read_bytes()
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}. Check the file.") from None


def as_video(path: str) -> str:
    return SUFFIX.sub(".mp4", path)
