"""The conclusions of one robot, model and view in plain sentences. Methods with the same finding share one."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from physgrade.analysis.compare.comparison import Measure
from physgrade.analysis.compare.conclusions import Judgement
from physgrade.analysis.compare.sides import Contrast
from physgrade.wording import counted, listed


@dataclass(frozen=True)
class Outcome:
    method: str
    contrast: Contrast
    judgement: Judgement


def findings_of(outcomes: list[Outcome], against: str) -> list[str]:
    alike: dict[tuple[str, Measure], list[Outcome]] = defaultdict(list)
    mixed = []
    for outcome in outcomes:
        found = outcome.judgement
        if found.conclusion == "mixed":
            better, worse = (_clauses(outcome, side) for side in (found.better, found.worse))
            mixed.append(f"{outcome.method} is mixed against {against}: {better}, but {worse}.")
        elif measures := found.worse + found.better:
            alike[found.conclusion, measures[0]].append(outcome)
    ordered = sorted(alike.items(), key=lambda item: item[0][0] != "worse")
    return [_sentence(same, conclusion, measure, against) for (conclusion, measure), same in ordered] + mixed


def _sentence(outcomes: list[Outcome], conclusion: str, measure: Measure, against: str) -> str:
    if len(outcomes) == 1:
        return f"{outcomes[0].method} is {conclusion} than {against}: {_clause(outcomes[0], measure)}."
    sizes = sorted(100 * abs(outcome.judgement.gaps[measure].value) for outcome in outcomes)
    span = " to ".join(dict.fromkeys(f"{size:.1f}" for size in (sizes[0], sizes[-1])))
    direction = "higher" if conclusion == "worse" else "lower"
    how = f"their {measure} share is {span} points {direction}"
    if measure == "levels":
        how = f"a net {span}% of their clips are at a {direction} level"
    return f"{listed([outcome.method for outcome in outcomes])} are {conclusion} than {against}: {how}."


def _clauses(outcome: Outcome, measures: list[Measure]) -> str:
    return listed(_clause(outcome, measure) for measure in measures).replace(" and it has ", " and ")


def _clause(outcome: Outcome, measure: Measure) -> str:
    contrast = outcome.contrast
    if measure == "levels":
        signs = contrast.changes(measure)
        (most, direction), (fewest, other) = sorted([((signs > 0).sum(), "higher"), ((signs < 0).sum(), "lower")])[::-1]
        return f"it has {counted(int(most), 'clip')} at a {direction} level and {fewest:,} at a {other} one"
    ours, theirs = contrast.ours.values(measure), contrast.theirs.values(measure)
    word = measure.replace("_", "-")
    if measure == "flagged" or not contrast.is_paired:
        text = f"its {word} share is {np.nanmean(ours):.1%} against {np.nanmean(theirs):.1%}"
    else:
        text = f"it has {counted(int(np.nansum(ours)), f'{word} clip')} against {int(np.nansum(theirs)):,}"
    return f"{text}, which may be frozen" if measure == "too_smooth" else text
