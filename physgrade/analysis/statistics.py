"""Tests and intervals for pairs that come in clusters. With one pair a cluster, each is its textbook form.

Arrays are rows x clusters. `sizes` holds each cluster's number of pairs, which may be 0.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtr, gammaln, ndtri

from physgrade.scoring.table import Floats, Ints

ALPHA = 0.05
_Z = float(ndtri(1 - ALPHA / 2))


def sign_test(nets: Ints) -> float:
    """The exact two-sided p, where each cluster's net count (worse less better) may as well have had the other sign."""
    weights = np.abs(nets)
    total, net = int(weights.sum()), abs(int(nets.sum()))
    if net == 0:
        return 1.0
    minority = (total - net) // 2
    if total == np.count_nonzero(weights):
        return min(1.0, 2 * float(bdtr(minority, total, 0.5)))
    chances = np.ones(1)  # of each total weight on one side, up to the minority's
    for weight, count in zip(*np.unique(weights[weights > 0], return_counts=True), strict=True):
        heads = np.arange(count + 1)
        step = np.zeros(weight * count + 1)
        step[::weight] = np.exp(gammaln(count + 1) - gammaln(heads + 1) - gammaln(heads[::-1] + 1) - count * np.log(2))
        chances = np.convolve(chances, step[: minority + 1])[: minority + 1]
    return min(1.0, 2 * float(chances.sum()))


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return list(np.minimum(adjusted, 1).tolist())


def net_interval(nets: Ints, sizes: Ints) -> tuple[Floats, Floats]:
    """Bonett and Price's interval for (worse - better) / pairs, with a cluster-robust variance."""
    centre, squares, count = _padded(nets, sizes, lowest=-1)
    reach = _Z * np.sqrt(squares) / count
    return np.maximum(centre - reach, -1), np.minimum(centre + reach, 1)


def wilson_interval(hits: Ints, sizes: Ints) -> tuple[Floats, Floats]:
    """Wilson's interval for hits / clips, on the number of independent clips that the clusters are worth."""
    centre, squares, count = _padded(hits, sizes, lowest=0)
    design_effect = np.maximum(squares / (count * centre * (1 - centre)), 1)
    clips = np.maximum(sizes.sum(axis=1), 1)
    share, spread = hits.sum(axis=1) / clips, _Z**2 * design_effect / clips
    middle = (share + spread / 2) / (1 + spread)
    reach = np.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    # Rounding must not leave the share outside its own interval.
    return np.clip(middle - reach, 0, share), np.clip(middle + reach, share, 1)


def _padded(sums: Ints, sizes: Ints, lowest: int) -> tuple[Floats, Floats, Floats]:
    """The mean, the clusters' squared residuals and the count, after adding one cluster at each extreme.

    Those two keep the variance above 0 where all the real clusters agree.
    """
    pairs = sizes.sum(axis=1)
    typical = np.maximum((sizes * sizes).sum(axis=1), 1) / np.maximum(pairs, 1)
    count = pairs + 2 * typical
    mean = (sums.sum(axis=1) + typical * (1 + lowest)) / count
    residuals = sums - mean[:, None] * sizes
    return mean, (residuals * residuals).sum(axis=1) + typical**2 * ((1 - mean) ** 2 + (lowest - mean) ** 2), count
