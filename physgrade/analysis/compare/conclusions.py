"""From a table of contrasts to conclusions, each with intervals that agree with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from physgrade.analysis.compare.comparison import Conclusion, Direction, Gap, Measure
from physgrade.analysis.compare.sides import SEVERITY_ROW, Contrast
from physgrade.analysis.statistics import ALPHA, Difference, holm, holm_level

_CLEARLY_MORE_TOO_SMOOTH = 0.1  # of the clips; so many count even where they are too few for a test


@dataclass(frozen=True)
class Judgement:
    gaps: dict[Measure, Gap]  # of the tested measures that have values
    worse: list[Measure]  # those that are significant, and any that clearly speak against them
    better: list[Measure]
    is_withheld: bool  # whether a measure would be better, but for what our side lacks

    @property
    def conclusion(self) -> Conclusion:
        if self.worse:
            return "mixed" if self.better else "worse"
        return "better" if self.better else "inconclusive"


def judge(table: Sequence[tuple[Contrast, int]], measures: Sequence[Measure]) -> tuple[list[Judgement], float]:
    """Takes each contrast with the row of its levels to test. Also gives the confidence of the intervals.

    Holm's adjustment runs over all the table's tests.
    """
    found = [
        {measure: difference for measure in measures if (difference := contrast.difference(measure, row))}
        for contrast, row in table
    ]
    adjusted = holm([difference.p_value for differences in found for difference in differences.values()])
    alpha, p_holm = holm_level(adjusted), iter(adjusted)
    judgements = []
    for (contrast, row), differences in zip(table, found, strict=True):
        gaps = {}
        for measure, difference in differences.items():
            low, high = difference.interval(alpha)
            at_worst = contrast.at_worst.difference(measure, row) if high < 0 and contrast.at_worst else None
            if at_worst and (high_at_worst := at_worst.interval(alpha)[1]) >= 0:
                high = high_at_worst
            gaps[measure] = Gap(difference.value, low, high, difference.p_value, next(p_holm))
        judgements.append(_judgement(contrast, row, gaps))
    return judgements, 1 - alpha


def _judgement(contrast: Contrast, row: int, gaps: dict[Measure, Gap]) -> Judgement:
    worse, better = ([m for m, gap in gaps.items() if gap.direction == side] for side in ("worse", "better"))
    is_withheld = any(gap.p_holm < ALPHA and gap.value < 0 <= gap.high for gap in gaps.values())
    if worse or better:
        # The flagged share has no axes. It speaks for or against severity alone.
        others = [m for m in get_args(Measure) if m not in worse + better and (m != "flagged" or row == SEVERITY_ROW)]
        leanings = {measure: _leaning(measure, contrast.difference(measure, row)) for measure in others}
        against_better = [measure for measure in others if better and leanings[measure] == "worse"]
        against_worse = [measure for measure in others if worse and leanings[measure] == "better"]
        worse, better = worse + against_better, better + against_worse
    return Judgement(gaps, worse, better, is_withheld)


def _leaning(measure: Measure, difference: Difference | None) -> Direction:
    """Not adjusted, since it can only take a conclusion back."""
    if not difference:
        return "inconclusive"
    if measure == "too_smooth":  # fewer such clips are no merit, so the test is one-sided
        is_clear = difference.p_value < 2 * ALPHA or difference.value >= _CLEARLY_MORE_TOO_SMOOTH
        return "worse" if is_clear and difference.value > 0 else "inconclusive"
    if difference.p_value >= ALPHA:
        return "inconclusive"
    return "worse" if difference.value > 0 else "better"
