"""How often the comparison errs when there is no true difference, on SYNTHETIC levels.

python -m benchmarks.error_rates [--trials 10000] [--seed 0]
"""

import argparse
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from physgrade.analysis.compare.tally import conclude, weigh
from physgrade.analysis.statistics import ALPHA
from physgrade.scoring.axes import SEVERE

EDGES = ndtri([0.25, 0.65, 0.88, 0.96])  # of a standard normal badness
SEVERE_SHARE = float(1 - ndtr(EDGES[SEVERE - 2]))
TABLE_ROWS = 10


@dataclass(frozen=True)
class Rates:
    false_differences: float  # of rows, before adjustment
    tables_with_one: float  # of tables of ten rows, after Holm's
    net_coverage: float
    severe_coverage: float


def simulate(episodes: int, models: int, trials: int, seed: int = 0, clustered: bool = True) -> Rates:
    """Of a clip's variance, 40% is its episode's, 45% its method's on that episode, and 15% its model's."""
    rng = np.random.default_rng([seed, episodes, models])
    difficulty = rng.normal(size=(trials, episodes, 1))

    def levels():
        badness = 0.4**0.5 * difficulty + 0.45**0.5 * rng.normal(size=difficulty.shape)
        badness = badness + 0.15**0.5 * rng.normal(size=(trials, episodes, models))
        return 1 + np.searchsorted(EDGES, badness.reshape(trials, -1))

    method, baseline = levels(), levels()
    numbers = np.repeat(np.arange(episodes), models) if clustered else None
    rows = weigh(method, baseline, np.zeros_like(method), np.sign(method - baseline), baseline, numbers, numbers)
    tables = [rows[start : start + TABLE_ROWS] for start in range(0, trials, TABLE_ROWS)]
    for table in tables:
        conclude(table)
    tallies = [row.tally for row in rows]
    return Rates(
        float(np.mean([tally.p_value < ALPHA for tally in tallies])),
        float(np.mean([any(row.tally.conclusion != "inconclusive" for row in table) for table in tables])),
        float(np.mean([tally.net_worse.low <= 0 <= tally.net_worse.high for tally in tallies])),
        float(np.mean([tally.severe.low <= SEVERE_SHARE <= tally.severe.high for tally in tallies])),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=10000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print("| episodes | models | p < 0.05 | tables with a false conclusion | net worse covered | severe covered |")
    print("|--:|--:|--:|--:|--:|--:|")
    designs = [(4, 1, True), (30, 1, True), (128, 1, True), (10, 4, True), (128, 4, True), (128, 4, False)]
    for episodes, models, clustered in designs:
        rates = " | ".join(
            f"{rate:.1%}" for rate in vars(simulate(episodes, models, args.trials, args.seed, clustered)).values()
        )
        print(f"| {episodes} | {models}{'' if clustered else ', taken as independent'} | {rates} |")


if __name__ == "__main__":
    main()
