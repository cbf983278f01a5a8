"""How often comparisons err, how well their intervals cover and how much they find, on SYNTHETIC clips.

python -m benchmarks.error_rates [--trials 1000] [--seed 0]
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from physgrade.analysis.compare.comparison import HEADLINE_MEASURES
from physgrade.analysis.compare.conclusions import judge
from physgrade.analysis.compare.sides import SEVERITY_ROW, Contrast, Side
from physgrade.analysis.regressions import worsenings
from physgrade.analysis.statistics import ALPHA
from physgrade.scoring.axes import SEVERE

EDGES = ndtri([0.25, 0.65, 0.88, 0.96])  # of the levels, on a standard normal badness
SEGMENTS, FLAG_SLOPE = 20, 0.6
FLAG_OFFSET = ndtri(0.1) * (1 + FLAG_SLOPE**2) ** 0.5  # so that 10% of the baseline's segments are flagged
TABLE_ROWS = 5
SHIFT = 0.3  # of a worse method's badness, in standard deviations


@dataclass(frozen=True)
class Design:
    episodes: int
    samples: int  # clips of each episode: seeds, models or views
    is_clustered: bool = True  # False takes the clips as independent, to show what that would do

    @property
    def name(self):
        return f"{self.episodes} x {self.samples}{'' if self.is_clustered else ', taken as independent'}"


def severe_share(shift):
    return float(1 - ndtr(EDGES[SEVERE - 2] - shift))


def flagged_share(shift):
    return float(ndtr((FLAG_OFFSET + FLAG_SLOPE * shift) / (1 + FLAG_SLOPE**2) ** 0.5))


def net_worse(shift):
    """By quadrature over the episode's difficulty, given which the two clips are independent."""
    difficulty, weights = np.polynomial.hermite_e.hermegauss(40)
    edges = np.array([-np.inf, *EDGES, np.inf])[:, None]
    ours, theirs = (np.diff(ndtr((edges - 0.4**0.5 * difficulty - by) / 0.6**0.5), axis=0) for by in (shift, 0))
    signs = np.sign(np.subtract.outer(range(len(ours)), range(len(theirs))))
    return float(np.einsum("ik,ij,jk,k", ours, signs, theirs, weights / weights.sum()))


def draw(design, shifts, trials, seed):
    """For each trial, a side for each shift, all on the same episodes.

    Of a clip's variance, 40% is its episode's, 45% its method's on that episode, and 15% its own.
    """
    rng = np.random.default_rng([seed, design.episodes, design.samples, len(shifts)])
    shape = (trials, len(shifts), design.episodes, design.samples)
    badness = 0.4**0.5 * rng.normal(size=(trials, 1, design.episodes, 1)) + 0.45**0.5 * rng.normal(size=(*shape[:3], 1))
    badness = (badness + 0.15**0.5 * rng.normal(size=shape)).reshape(*shape[:2], -1) + np.array(shifts)[:, None]
    levels = 1 + np.searchsorted(EDGES, badness)
    flagged = rng.binomial(SEGMENTS, ndtr(FLAG_OFFSET + FLAG_SLOPE * badness)) / SEGMENTS
    clips = np.arange(design.episodes * design.samples)
    episodes, not_smooth = clips // design.samples if design.is_clustered else clips, np.zeros(len(clips))
    for trial in zip(levels, flagged, strict=True):
        yield [
            Side(its_levels[None], its_flags, not_smooth, episodes)
            for its_levels, its_flags in zip(*trial, strict=True)
        ]


def _all_or_nothing(side, rng):
    """With the same expected flagged share, but each clip wholly flagged or not at all: the differences are skewed."""
    return replace(side, flagged=(rng.random(len(side.flagged)) < side.flagged).astype(float))


def false_alarms(design, trials, seed=0):
    """The share of tables with a false finding, where nothing truly differs."""

    def concludes(contrasts, measures):
        judgements, _ = judge([(contrast, SEVERITY_ROW) for contrast in contrasts], measures)
        return any(judgement.conclusion != "inconclusive" for judgement in judgements)

    found, rng = [], np.random.default_rng(seed)
    for baseline, *methods in draw(design, [0] * (1 + TABLE_ROWS), trials, seed):
        contrasts = [Contrast(method, baseline) for method in methods]
        found.append(
            {
                "compare": concludes(contrasts, HEADLINE_MEASURES),
                "one method": concludes(contrasts[:1], HEADLINE_MEASURES),
                "detail": concludes(contrasts, ["levels"]),
                "all or nothing": concludes([Contrast(_all_or_nothing(methods[0], rng), baseline)], HEADLINE_MEASURES),
                "regression": any(worsenings(contrasts)),
                "one cell's regression": any(worsenings(contrasts[:1])),
            }
        )
    # Real footage of other episodes is the harder case, since shared ones make the unpaired test cautious.
    for trial, (ours,), (real,) in zip(found, *(draw(design, [0], trials, seed + n) for n in (0, 1)), strict=True):
        trial["against real"] = concludes([Contrast(ours, real, is_paired=False)], HEADLINE_MEASURES)
    return _means(found)


def coverage(design, trials, seed=0):
    """How often each 95% interval holds the truth, where the method is worse by SHIFT. Adjusted ones are wider."""
    truths = {"flagged": flagged_share, "severe": severe_share, "levels": net_worse}
    differences = {measure: truth(SHIFT) - truth(0) for measure, truth in truths.items()}
    found = []
    for baseline, method in draw(design, [0, SHIFT], trials, seed):
        shares = {"flagged": baseline.flagged_share(), "severe": baseline.severe_share()}
        trial = {f"{name} share": share.low <= truths[name](0) <= share.high for name, share in shares.items()}
        for measure, truth in differences.items():
            low, high = Contrast(method, baseline).difference(measure).interval()
            trial[f"{measure} difference"] = low <= truth <= high
        found.append(trial)
    return _means(found)


def power(design, trials, seed=0):
    """How often one method that is worse by SHIFT is found to be."""
    found = []
    for baseline, method in draw(design, [0, SHIFT], trials, seed):
        contrast = Contrast(method, baseline)
        (judgement,), _ = judge([(contrast, SEVERITY_ROW)], HEADLINE_MEASURES)
        levels = judgement.gaps["levels"]
        found.append(
            {
                "sign test on levels": levels.p_value < ALPHA and levels.value > 0,
                "compare": judgement.conclusion == "worse",
                "regression": any(worsenings([contrast])),
            }
        )
    return _means(found)


def _means(trials):
    return {name: float(np.mean([trial[name] for trial in trials])) for name in trials[0]}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    designs = [Design(4, 1), Design(30, 1), Design(128, 1), Design(10, 4), Design(128, 4), Design(128, 4, False)]
    for measure in (false_alarms, coverage, power):
        rows = {design.name: measure(design, args.trials, args.seed) for design in designs}
        names = list(rows[designs[0].name])
        print(f"{measure.__doc__}\n\n| episodes x clips of each | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
        for name, rates in rows.items():
            print(f"| {name} | {' | '.join(f'{rate:.1%}' for rate in rates.values())} |")
        print()


if __name__ == "__main__":
    main()
