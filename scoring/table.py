"""One folder's clips as columns, whatever shape their records had. No threshold has touched them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypedDict

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


class Culprit(TypedDict):
    """The joint or the bone behind a clip's level on an axis, at its worst."""

    name: str
    by: float  # negative below the lower limit, and for a bone that shrinks
    unit: str
    frame: int


@dataclass(frozen=True)
class Traces:
    """One axis's traces, end to end. Clip i has `data[offsets[i]:offsets[i + 1]]`, which may be empty."""

    data: NDArray[np.floating[Any]]
    offsets: Ints
    first_frames: Ints  # before striding

    @classmethod
    def join(cls, series: Sequence[NDArray[Any]], first_frames: Sequence[int]) -> Self:
        data = np.concatenate([np.empty(0, np.float32), *series])
        return cls(data, np.cumsum([0, *map(len, series)]), np.array(first_frames, np.int64))

    @property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    def of(self, clip: int) -> NDArray[np.floating[Any]]:
        return self.data[self.offsets[clip] : self.offsets[clip + 1]]

    def part(self, start: int, stop: int) -> "Traces":
        offsets = self.offsets[start : stop + 1]
        return Traces(self.data[offsets[0] : offsets[-1]], offsets - offsets[0], self.first_frames[start:stop])


@dataclass(frozen=True)
class ClipTable:
    """Clips in the order of `videos`, which is sorted. NaN means not measured or not stated."""

    cell: str
    digest: str  # of the raw files' contents
    shape: str | None  # of the records; None if all of them failed
    reader: str | None  # what measured them, if that is known
    n_duplicates: int
    videos: list[str]
    failures: list[str | None]  # why the record says that it failed
    reasons: list[dict[str, str]]  # why an axis has no value
    values: Floats  # axes x clips
    fps: Floats  # after striding
    strides: Ints
    n_frames: Floats
    n_frames_scored: Floats
    traces: tuple[Traces, ...]  # one for each axis
    culprits: dict[str, dict[str, Culprit]] = field(default_factory=dict)  # by video and axis, where records name any

    def __len__(self) -> int:
        return len(self.videos)

    @property
    def n_traced(self) -> int:
        """The clips that have a trace on any axis."""
        return int(np.any([traces.lengths for traces in self.traces], axis=0).sum())

    def part(self, start: int, stop: int) -> "ClipTable":
        rows = slice(start, stop)
        return ClipTable(
            self.cell,
            self.digest,
            self.shape,
            self.reader,
            self.n_duplicates,
            self.videos[rows],
            self.failures[rows],
            self.reasons[rows],
            self.values[:, rows],
            self.fps[rows],
            self.strides[rows],
            self.n_frames[rows],
            self.n_frames_scored[rows],
            tuple(traces.part(start, stop) for traces in self.traces),
            {video: self.culprits[video] for video in self.videos[rows] if video in self.culprits},
        )
