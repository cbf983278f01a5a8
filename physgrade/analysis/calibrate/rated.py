"""The ratings of each group, each joined to what was measured in its clip or segment."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from physgrade.analysis.calibrate.footage import Footage, Group
from physgrade.analysis.calibrate.labels import Label
from physgrade.analysis.calibrate.matching import clips_named
from physgrade.analysis.calibrate.report import UnusedRow
from physgrade.analysis.cells import Clips
from physgrade.analysis.compare.episodes import episodes_of
from physgrade.scoring.axes import SEGMENT_AXIS_NAMES
from physgrade.scoring.table import Bools, Ints


@dataclass(frozen=True, slots=True)
class Rating:
    label: Label
    clip: int  # in the group's footage
    segments: range  # of that footage, those that the label's frames cover; empty for a whole clip


@dataclass
class RatedGroup:
    group: Group
    ratings: list[Rating] = field(default_factory=list)

    @cached_property
    def footage(self) -> Footage:
        """People may rate real clips too."""
        return Footage.join(list(filter(None, (self.group.generated, self.group.real_copies))))

    @cached_property
    def severity(self) -> Ints:
        return self.footage.severity(self.group.thresholds)

    @cached_property
    def segment_rows(self) -> list[int]:
        """Of the segments' values, those of the axes that the thresholds choose and some clip has."""
        rows = map(SEGMENT_AXIS_NAMES.index, self.group.thresholds.segments["axes"])
        return [row for row in rows if self.footage.segments.is_measured[row].any()]

    def add(self, label: Label, clip: int) -> str | None:
        """Gives the reason if the label cannot be used."""
        if not self.severity[clip]:
            return "its clip is unscored"
        if label.frames and not self._has_segments[clip]:
            return "its clip lacks a trace or an axis"
        segments = self._covered(clip, *label.frames) if label.frames else range(0)
        if label.frames and not segments:
            return "its frames are not among the clip's measured frames"
        self.ratings.append(Rating(label, clip, segments))
        return None

    def episodes_of(self, ratings: list[Rating]) -> Ints:
        """A number from 0 for each rating, the same for every method's clip of one episode."""
        by_cell = defaultdict(list)
        for clip in sorted({rating.clip for rating in ratings}):
            by_cell[self.footage.cells[clip]].append(clip)
        cells = [Clips(cell, [self.footage.videos[clip] for clip in clips]) for cell, clips in by_cell.items()]
        numbers = np.zeros(len(self.footage.videos), np.int64)
        numbers[[clip for clips in by_cell.values() for clip in clips]] = episodes_of(cells)
        return np.unique(numbers[[rating.clip for rating in ratings]], return_inverse=True)[1]

    @cached_property
    def _has_segments(self) -> Bools:
        return np.asarray(self.footage.segments.is_measured[self.segment_rows].all(axis=0) & bool(self.segment_rows))

    def _covered(self, clip: int, first: int, last: int) -> range:
        """The segments that share with these frames at least half of whichever of the two is shorter."""
        segments = self.footage.segments
        start, stop = np.searchsorted(segments.clip, [clip, clip + 1]).tolist()
        firsts, lasts = segments.first_frame[start:stop], segments.last_frame[start:stop]
        shared = np.minimum(lasts, last) - np.maximum(firsts, first) + 1
        covered = start + np.flatnonzero(2 * shared >= np.minimum(lasts - firsts, last - first) + 1)
        return range(covered[0], covered[-1] + 1) if len(covered) else range(0)


def join_labels(labels: list[Label], groups: list[Group]) -> tuple[list[RatedGroup], list[UnusedRow]]:
    rated = [RatedGroup(group) for group in groups]
    # Groups can share a ground truth. Its clips then belong to the first of them.
    # Two trees can each hold a run of one cell, so a video alone is not a key.
    by_name: dict[tuple[str, str], tuple[RatedGroup, int]] = {}
    for group in rated:
        for clip, name in enumerate(zip(group.footage.cells, group.footage.videos, strict=True)):
            by_name.setdefault(name, (group, clip))
    videos, places = [video for _, video in by_name], list(by_name.values())
    fitting, unused = clips_named({label.video for label in labels}, videos), []
    for label in labels:
        reason: str | None
        if label.level is None:
            reason = "it has no rating"
        elif len(found := fitting[label.video]) != 1:
            reason = "it matches several clips" if found else "it matches no clip"
        else:
            group, clip = places[found[0]]
            reason = group.add(label, clip)
        if reason:
            unused.append(UnusedRow(label.line, label.video, reason))
    return rated, unused
