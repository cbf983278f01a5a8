"""Judging the clips of any cell, and real footage, by one cell's thresholds and cuts and by one jerk band."""

from dataclasses import dataclass

import numpy as np

from physgrade.analysis.cells import Clips, ScoredCell, with_severity
from physgrade.analysis.compare.episodes import episodes_of
from physgrade.analysis.compare.sides import Side
from physgrade.errors import SetupError
from physgrade.scoring.axes import JERK_ROW
from physgrade.scoring.table import Floats
from physgrade.scoring.thresholds import Thresholds


@dataclass(frozen=True)
class Rules:
    baseline: ScoredCell  # gives the thresholds and the cuts
    lender: ScoredCell  # gives the jerk band and the real footage

    @property
    def thresholds(self) -> Thresholds:
        if self.baseline.thresholds is None:
            file = f"physgrade/thresholds/{self.baseline.signature['thresholds']}.toml"
            raise SetupError(
                f"The thresholds of {self.baseline.name} are not in {file} any more. Run `physgrade score`."
            )
        return self.baseline.thresholds

    def side_of(self, cell: ScoredCell) -> Side:
        return self._side(cell.clips, cell.pct_flagged_under(self.baseline))

    def real(self, generated: Side) -> Side:
        """On those axes only that are measured in the generated clips."""
        if not (clips := self.lender.real):
            return Side.joined([])
        # Another lender's real footage was flagged by its own cuts, which are not the ones in use.
        real = self._side(clips, self.lender.real_pct_flagged if self.lender is self.baseline else None)
        levels = real.levels[1:] * generated.levels[1:].any(axis=1, keepdims=True)
        return real.with_values(with_severity(levels, self.thresholds), real.flagged, real.too_smooth)

    def _side(self, clips: Clips, pct_flagged: Floats | None) -> Side:
        levels, is_too_smooth = clips.judged(self.lender.band, self.thresholds)
        return Side(
            with_severity(levels, self.thresholds),
            np.full(len(clips.videos), np.nan) if pct_flagged is None else pct_flagged / 100,
            np.where(levels[JERK_ROW] > 0, is_too_smooth, np.nan),
            episodes_of([clips]),
            (clips,),
        )
