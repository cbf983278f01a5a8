"""A scored cell as the analyses see it: its row of cells.parquet, and its clips as arrays."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Self, cast

import numpy as np

from physgrade.scoring.axes import AXES
from physgrade.scoring.flagged import Cuts, flag, flag_held_out
from physgrade.scoring.formats import kiva
from physgrade.scoring.names import dataset_path, pairing_key
from physgrade.scoring.preparation import prepared
from physgrade.scoring.segments import segments_of
from physgrade.scoring.severity import Band, counted_levels, grade
from physgrade.scoring.table import Bools, ClipTable, Floats, Ints
from physgrade.scoring.thresholds import Thresholds


@dataclass(frozen=True, eq=False)
class Clips:
    """What was measured, before any ladder. NaN means not measured or not stated."""

    cell: str
    videos: list[str] = field(default_factory=list)
    values: Floats = field(default_factory=lambda: np.empty((len(AXES), 0)))  # axes x clips
    fps: Floats = field(default_factory=lambda: np.empty(0))
    n_frames_scored: Floats = field(default_factory=lambda: np.empty(0))
    _judged: dict[tuple[Band, str], tuple[Ints, Bools]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, table: ClipTable, thresholds: Thresholds) -> Self:
        table = prepared(table, thresholds)
        return cls(table.cell, table.videos, table.values, table.fps, table.n_frames_scored)

    @cached_property
    def keys(self) -> list[str]:
        """What each clip shares with the same episode of another method."""
        folder = f"{dataset_path(self.cell)}/"
        return [
            _key_below_cell(video.removeprefix(folder)) if video.startswith(folder) else pairing_key(video, self.cell)
            for video in self.videos
        ]

    def judged(self, band: Band, thresholds: Thresholds) -> tuple[Ints, Bools]:
        """The levels (axes x clips, 0 where not measured), and which clips are too smooth."""
        if (key := (band, thresholds.hash)) not in self._judged:
            grades = grade(self.values, self.fps, band, thresholds)
            self._judged[key] = grades.levels, grades.is_too_smooth
        return self._judged[key]


@lru_cache(maxsize=2**16)
def _key_below_cell(path: str) -> str:
    """Every method has the same paths below its cells, so each is worked out once."""
    return pairing_key(path, "")


@dataclass(frozen=True)
class ScoredCell:
    row: Mapping[str, Any]  # of cells.parquet
    clips: Clips  # the scored ones
    levels: Ints  # as in scored.jsonl: axes x clips, 0 where not measured
    n_events: int
    n_beyond_gt: int
    thresholds: Thresholds | None  # None if the file with their values is gone
    stale: str | None  # why its scores are out of date
    input_keys: tuple[str, str | None]  # change whenever the raw files of its clips, or of its ground truth, do
    read_real: Callable[[], ClipTable | None]  # its ground truth, which few cells are asked for
    read_clips: Callable[[], ClipTable | None]  # its own table with the traces, which fewer still are asked for
    severity: Ints  # of each clip
    pct_flagged: Floats  # of each clip; NaN if it has none

    @property
    def name(self) -> str:
        return self.clips.cell

    @property
    def signature(self) -> Mapping[str, Any]:
        return cast("Mapping[str, Any]", self.row["signature"])

    @property
    def band(self) -> Band:
        return Band(self.row["band_jerk_mps3_from_gt"], self.row["gt_fps"])

    @cached_property
    def unscored(self) -> dict[str, str]:
        """The reason, by video."""
        return {clip["video"]: clip["reason"] for clip in self.row["unscored"]}

    @cached_property
    def unscored_keys(self) -> list[str]:
        return Clips(self.name, list(self.unscored)).keys

    @cached_property
    def repeated_keys(self) -> set[str]:
        """An unscored clip counts too: it may have been the true partner."""
        keys = self.clips.keys + self.unscored_keys
        return set() if len(set(keys)) == len(keys) else {key for key, count in Counter(keys).items() if count > 1}

    @cached_property
    def real(self) -> Clips | None:
        table = self.read_real()
        return Clips.of(table, self.thresholds) if table and self.thresholds else None

    @property
    def cuts(self) -> Cuts:
        """Of the flagged share's axes in use."""
        return {name: cut for name, cut in (self.row["segment_cuts"] or {}).items() if cut is not None}

    @cached_property
    def real_pct_flagged(self) -> Floats | None:
        """For each clip of `real`, held out from the cuts that judge it."""
        if not (table := self.read_real()) or not self.thresholds:
            return None
        segments = segments_of(prepared(table, self.thresholds), self.band, self.thresholds)
        return flag_held_out(segments, self.cuts, self.thresholds).pct

    def pct_flagged_under(self, baseline: "ScoredCell") -> Floats:
        """As `pct_flagged`, by the other cell's cuts and segments. All NaN if that needs a table that is gone."""
        is_judged_alike = self.signature["thresholds"] == baseline.signature["thresholds"]
        if is_judged_alike and (self.cuts, self.band.fps) == (baseline.cuts, baseline.band.fps):
            return self.pct_flagged
        if not self.thresholds or not baseline.thresholds or not (table := self.read_clips()):
            return np.full(len(self.clips.videos), np.nan)
        segments = segments_of(prepared(table, self.thresholds), baseline.band, baseline.thresholds)
        is_scored = np.array([video not in self.unscored for video in table.videos])
        return np.asarray(flag(segments, baseline.cuts).pct[is_scored])

    def cuts_differ(self, other: "ScoredCell") -> list[bool]:
        """For each axis, whether the thresholds changed the values themselves, as KIVA's cuts do."""
        if self.row["record_shape"] != kiva.SHAPE or self.signature["thresholds"] == other.signature["thresholds"]:
            return [False] * len(AXES)
        if not self.thresholds or not other.thresholds:
            return [bool(axis.kiva.cut) for axis in AXES]
        ours, theirs = self.thresholds.sections["kiva"], other.thresholds.sections["kiva"]
        return [(cut := axis.kiva.cut) is not None and ours[cut] != theirs[cut] for axis in AXES]


Cells = Mapping[str, ScoredCell | None]  # every known cell; None if it has no scores


def with_severity(levels: Ints, thresholds: Thresholds) -> Ints:
    """Puts a row with each clip's severity above the axes' rows."""
    return np.concatenate([counted_levels(levels, thresholds).max(axis=0, keepdims=True), levels])
