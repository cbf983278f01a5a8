"""Tests and intervals for clips that come in clusters. With one clip a cluster, each is its textbook form."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import bdtr, betaincinv, gammaln, ndtr, ndtri, stdtr, stdtrit

from physgrade.scoring.table import Floats, Ints

ALPHA = 0.05
# A clip's flagged share varies far less than a yes or no does, so whole clusters of padding would swamp it.
_PADDING_OF_FRACTIONS = 0.25
_MOST_EXACT_FRACTIONS = 100
_STEPS_A_DEVIATION = 8


@dataclass(frozen=True)
class Sample:
    """Values of clips, added up by cluster."""

    sums: Floats
    sizes: Floats
    is_count: bool  # whether each value is -1, 0 or 1, and never a fraction

    @classmethod
    def of(cls, values: Floats, clusters: Ints, is_count: bool) -> Self | None:
        """NaN is no value. None if there is no other."""
        is_known = ~np.isnan(values)
        sums, sizes = (np.bincount(clusters, each).astype(float) for each in (np.where(is_known, values, 0), is_known))
        return cls(sums[sizes > 0], sizes[sizes > 0], is_count) if is_known.any() else None

    @property
    def mean(self) -> float:
        return float(self.sums.sum() / self.sizes.sum())

    @property
    def freedom(self) -> float:
        """The degrees of freedom of its variance. That of counts follows from their mean."""
        return math.inf if self.is_count else max(len(self.sizes) - 1, 1)

    def padded(self, lowest: int) -> tuple[float, float, float]:
        """The mean, its cluster-robust variance and the count, after adding a cluster at `lowest` and one at 1.

        Those two keep the variance above 0 where all the real clusters agree.
        """
        weight, clips = 1 if self.is_count else _PADDING_OF_FRACTIONS, float(self.sizes.sum())
        typical = float(self.sizes @ self.sizes) / clips
        count = clips + 2 * weight * typical
        mean = (float(self.sums.sum()) + weight * typical * (1 + lowest)) / count
        residuals = self.sums - mean * self.sizes
        squares = float(residuals @ residuals) + weight * typical**2 * ((1 - mean) ** 2 + (lowest - mean) ** 2)
        return mean, squares / count**2, count


@dataclass(frozen=True)
class Difference:
    """Between two sides, from -1 to 1."""

    value: float
    p_value: float  # two-sided
    centre: float  # of its intervals
    error: float
    freedom: float

    @classmethod
    def paired(cls, differences: Sample) -> Self:
        """The sign test. For counts, the interval is Bonett and Price's."""
        centre, variance, _ = differences.padded(lowest=-1)
        error, freedom = math.sqrt(variance), differences.freedom
        if differences.is_count:
            p_value = sign_test(differences.sums.astype(np.int64))
        else:
            # Flipping signs takes the differences as symmetric. A method that is a little cleaner on most clips and
            # wrecks a few is not, and a small sample may show no wreck. The padding stands in for those.
            p_value = max(flip_test(differences.sums), _two_sided_p(centre / error, freedom))
        return cls(differences.mean, p_value, centre, error, freedom)

    @classmethod
    def unpaired(cls, ours: Sample, theirs: Sample) -> Self:
        """Of two shares. For counts, the interval is Agresti and Caffo's."""
        (our_mean, our_variance, _), (their_mean, their_variance, _) = ours.padded(0), theirs.padded(0)
        value, centre = ours.mean - theirs.mean, our_mean - their_mean
        error, freedom = math.sqrt(our_variance + their_variance), min(ours.freedom, theirs.freedom)
        # The padding alone must never make a difference, as it would between 0 of 2 and 0 of 200.
        p_value = _two_sided_p(min(abs(centre), abs(value)) / error, freedom) if centre * value > 0 else 1.0
        return cls(value, p_value, centre, error, freedom)

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        """It leaves out 0 exactly if `p_value` is below `alpha`."""
        reach = _quantile(alpha, self.freedom) * self.error
        low, high = min(self.centre - reach, self.value), max(self.centre + reach, self.value)
        if (low > 0 or high < 0) != (self.p_value < alpha):
            # The test is the more exact, so it sets the end that is nearer to 0: Miettinen's test-based limit.
            limit = self.value * (1 - _quantile(alpha) / max(_quantile(self.p_value), 1e-9))
            low, high = (limit, high) if self.value > 0 else (low, limit)
        return max(low, -1), min(high, 1)


def share_interval(sample: Sample) -> tuple[float, float]:
    """Korn and Graubard's 95% interval: Clopper and Pearson's, on as many yes-or-no clips as the sample is worth."""
    centre, variance, count = sample.padded(lowest=0)
    design_effect = variance * count / (centre * (1 - centre))
    clips = float(sample.sizes.sum()) / (max(design_effect, 1) if sample.is_count else design_effect)
    clips *= (_quantile(ALPHA) / _quantile(ALPHA, sample.freedom)) ** 2
    hits, misses = sample.mean * clips, (1 - sample.mean) * clips
    return (
        float(betaincinv(hits, misses + 1, ALPHA / 2)) if hits > 0 else 0.0,
        float(betaincinv(hits + 1, misses, 1 - ALPHA / 2)) if misses > 0 else 1.0,
    )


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


def flip_test(sums: Floats) -> float:
    """As `sign_test`, for sums that are no whole numbers: exact on rounded sums, or its normal limit for many."""
    sums = sums[np.abs(sums) > 1e-9]
    if not len(sums) or abs(sums.sum()) < 1e-9:
        return 1.0
    length = math.sqrt(sums @ sums)
    if len(sums) > _MOST_EXACT_FRACTIONS:
        return 2 * float(ndtr(-abs(sums.sum()) / length))
    return sign_test(np.rint(sums * _STEPS_A_DEVIATION * math.sqrt(len(sums)) / length).astype(np.int64))


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return list(np.minimum(adjusted, 1).tolist())


def holm_level(adjusted: Sequence[float]) -> float:
    """The level at which Holm's procedure stopped. Exactly its significant tests have a raw p below it."""
    return ALPHA / max(sum(p >= ALPHA for p in adjusted), 1)


def fewest_clusters(alpha: float) -> int:
    """With fewer, a paired test cannot give a p below `alpha`, even if all of them differ the same way."""
    return math.floor(-math.log2(alpha)) + 2


def _two_sided_p(errors: float, freedom: float) -> float:
    return 2 * float(stdtr(freedom, -abs(errors)))


def _quantile(alpha: float, freedom: float = math.inf) -> float:
    """How many standard errors a two-sided interval reaches."""
    return -float(ndtri(alpha / 2) if freedom == math.inf else stdtrit(freedom, alpha / 2))
