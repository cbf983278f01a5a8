"""Clips as the statistics see them, and two sets of them held against each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from physgrade.analysis.cells import Clips
from physgrade.analysis.compare.comparison import Estimate, Measure, Share
from physgrade.analysis.compare.episodes import episodes_of
from physgrade.analysis.statistics import Difference, Sample, share_interval
from physgrade.scoring.axes import AXES, LEVELS, SEVERE
from physgrade.scoring.table import Floats, Ints

SEVERITY_ROW = 0


@dataclass(frozen=True)
class Side:
    """The clips of one or more cells, all judged by the same rules."""

    levels: Ints  # a row for severity and then one for each axis; 0 where not measured
    flagged: Floats  # from 0 to 1; NaN where not measured
    too_smooth: Floats  # 0 or 1; NaN without jerk
    episodes: Ints
    cells: tuple[Clips, ...] = ()  # whose clips these are, in turn

    @classmethod
    def unmeasured(cls, clips: Clips) -> Self:
        nothing = np.full(len(clips.videos), np.nan)
        return cls(np.zeros((1 + len(AXES), len(nothing)), np.int64), nothing, nothing, episodes_of([clips]), (clips,))

    @classmethod
    def joined(cls, sides: Sequence["Side"]) -> "Side":
        if len(sides) <= 1:
            return sides[0] if sides else cls.unmeasured(Clips(""))
        cells = tuple(clips for side in sides for clips in side.cells)
        levels, flagged, too_smooth = zip(
            *((side.levels, side.flagged, side.too_smooth) for side in sides), strict=True
        )
        return cls(np.hstack(levels), np.hstack(flagged), np.hstack(too_smooth), episodes_of(cells), cells)

    def with_values(self, levels: Ints, flagged: Floats, too_smooth: Floats) -> Self:
        return replace(self, levels=levels, flagged=flagged, too_smooth=too_smooth)

    def values(self, measure: Measure, row: int = SEVERITY_ROW) -> Floats:
        """For each clip; NaN where not measured."""
        if measure == "flagged":
            return self.flagged
        if measure == "too_smooth":
            return self.too_smooth
        levels = self.levels[row]
        values = levels if measure == "levels" else levels >= (SEVERE if measure == "severe" else LEVELS[-1])
        return np.where(levels > 0, values, np.nan)

    def sample(self, measure: Measure, row: int = SEVERITY_ROW) -> Sample | None:
        return Sample.of(self.values(measure, row), self.episodes, is_count=measure != "flagged")

    def flagged_share(self) -> Estimate | None:
        sample = self.sample("flagged")
        return Estimate(sample.mean, *share_interval(sample)) if sample else None

    def severe_share(self, row: int = SEVERITY_ROW) -> Share | None:
        if not (sample := self.sample("severe", row)):
            return None
        return Share(sample.mean, *share_interval(sample), int(sample.sums.sum()), int(sample.sizes.sum()))


@dataclass(frozen=True)
class Contrast:
    """If paired, the two sides have the same episodes in the same order, and are measured in the same places."""

    ours: Side
    theirs: Side
    at_worst: "Contrast | None" = None  # had whatever our side lacks been broken; None if it lacks nothing
    is_paired: bool = True

    @classmethod
    def joined(cls, contrasts: Sequence["Contrast"]) -> "Contrast":
        is_in_doubt = any(contrast.at_worst for contrast in contrasts)
        return cls(
            Side.joined([contrast.ours for contrast in contrasts]),
            Side.joined([contrast.theirs for contrast in contrasts]),
            cls.joined([contrast.at_worst or contrast for contrast in contrasts]) if is_in_doubt else None,
        )

    def changes(self, measure: Measure, row: int = SEVERITY_ROW) -> Floats:
        """For each pair, above 0 where ours is worse. Of levels only the direction counts."""
        changes = self.ours.values(measure, row) - self.theirs.values(measure, row)
        return np.sign(changes) if measure == "levels" else changes

    def difference(self, measure: Measure, row: int = SEVERITY_ROW) -> Difference | None:
        """None where it is not measured."""
        if self.is_paired:
            sample = Sample.of(self.changes(measure, row), self.theirs.episodes, is_count=measure != "flagged")
            return Difference.paired(sample) if sample else None
        ours, theirs = self.ours.sample(measure, row), self.theirs.sample(measure, row)
        return Difference.unpaired(ours, theirs) if ours and theirs and measure != "levels" else None

    def n_pairs(self, row: int = SEVERITY_ROW) -> int:
        return int(np.count_nonzero(self.ours.levels[row]))

    def n_episodes(self, row: int = SEVERITY_ROW) -> int:
        """Those that have a pair."""
        return len(np.unique(self.ours.episodes[self.ours.levels[row] > 0]))
