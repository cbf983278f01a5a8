"""From paired levels to counts, intervals and tests; and from a table of those to conclusions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from physgrade.analysis.compare.comparison import Estimate, Share, Tally
from physgrade.analysis.statistics import ALPHA, holm, net_interval, sign_test, wilson_interval
from physgrade.scoring.axes import SEVERE
from physgrade.scoring.table import Ints


@dataclass(frozen=True)
class Evidence:
    tally: Tally
    nets_at_worst: Ints  # by episode, had whatever the method lacks been broken
    is_in_doubt: bool  # whether that would change any episode


def weigh(
    levels: Ints,
    baseline_levels: Ints,
    lost_levels: Ints,
    signs_at_worst: Ints,
    real_levels: Ints,
    episodes: Ints | None = None,
    real_episodes: Ints | None = None,
) -> list[Evidence]:
    """One for each row of the levels, which are as in `Pairs`. Without episodes, each clip is one of its own."""
    signs = np.sign(levels - baseline_levels)
    sizes, nets = _by_episode(levels > 0, episodes), _by_episode(signs, episodes)
    at_worst = _by_episode(signs_at_worst, episodes)
    is_in_doubt = (at_worst != nets).any(axis=1).tolist()
    n_pairs, worse, better, n_episodes, n_lost = (
        which.sum(axis=1).tolist() for which in (sizes, signs > 0, signs < 0, sizes > 0, lost_levels > 0)
    )
    low, high = (bound.tolist() for bound in net_interval(nets, sizes))
    severe = _severe_shares(np.concatenate([levels, baseline_levels]), episodes)
    real = _severe_shares(real_levels, real_episodes)
    return [
        Evidence(
            Tally(
                n_pairs=count,
                n_episodes=n_episodes[row],
                n_lost=n_lost[row],
                worse=worse[row],
                tied=count - worse[row] - better[row],
                better=better[row],
                net_worse=Estimate((worse[row] - better[row]) / count, low[row], high[row]) if count else None,
                severe=severe[row],
                baseline_severe=severe[len(levels) + row],
                gt_severe=real[row],
                p_value=sign_test(nets[row]) if count else None,
            ),
            at_worst[row],
            is_in_doubt[row],
        )
        for row, count in enumerate(n_pairs)
    ]


def conclude(table: list[Evidence]) -> list[int]:
    """Sets each tally's adjusted p and its conclusion. Gives the rows that are better only without their lost clips."""
    tested = {row: found.tally.p_value for row, found in enumerate(table) if found.tally.p_value is not None}
    at_worst = dict(tested)
    for row, p_holm in zip(tested, holm(list(tested.values())), strict=True):
        tally, nets = table[row].tally, table[row].nets_at_worst
        tally.p_holm = p_holm
        if p_holm < ALPHA:
            tally.conclusion = "worse" if tally.worse > tally.better else "better"
        if tally.conclusion == "better":
            at_worst[row] = max(tested[row], sign_test(nets)) if nets.sum() < 0 else 1.0
    withheld = [
        row
        for row, p_holm in zip(at_worst, holm(list(at_worst.values())), strict=True)
        if p_holm >= ALPHA and table[row].tally.conclusion == "better" and table[row].is_in_doubt
    ]
    for row in withheld:
        table[row].tally.conclusion = "inconclusive"
    return withheld


def _severe_shares(levels: Ints, episodes: Ints | None) -> list[Share | None]:
    hits, sizes = _by_episode(levels >= SEVERE, episodes), _by_episode(levels > 0, episodes)
    columns = (hits.sum(axis=1), sizes.sum(axis=1), *wilson_interval(hits, sizes))
    return [
        Share(count / total, low, high, count, total) if total else None
        for count, total, low, high in zip(*(column.tolist() for column in columns), strict=True)
    ]


def _by_episode(counts: NDArray[Any], episodes: Ints | None) -> Ints:
    if episodes is None:
        return counts.astype(np.int64)
    return np.array([np.bincount(episodes, weights=row) for row in counts], np.int64)
