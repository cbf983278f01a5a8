from itertools import product

import numpy as np
import pytest
from scipy.stats import binom, binomtest

from benchmarks.error_rates import SEVERE_SHARE, simulate
from physgrade.analysis.statistics import holm, net_interval, sign_test, wilson_interval


def signs(worse, better, tied):
    return np.repeat([1, -1, 0], [worse, better, tied])


def bounds(interval, sums, size=1):
    return [float(bound[0]) for bound in interval(np.array([sums]) * size, np.full((1, len(sums)), size))]


def test_the_known_values():
    assert sign_test(signs(12, 2, 114)) == pytest.approx(0.0129, abs=5e-5)
    assert bounds(wilson_interval, signs(13, 0, 115)) == pytest.approx([0.060, 0.166], abs=5e-4)


@pytest.mark.parametrize(("hits", "count"), [(0, 1), (0, 9), (4, 8), (9, 9), (70, 200), (1400, 3000)])
def test_single_pairs_give_the_textbook_results(hits, count):
    reference = binomtest(hits, count)
    assert sign_test(signs(hits, count - hits, 3)) == pytest.approx(reference.pvalue)
    wilson = reference.proportion_ci(method="wilson")
    assert bounds(wilson_interval, signs(hits, 0, count - hits)) == pytest.approx(list(wilson), abs=1e-12)


def test_the_net_interval_is_bonett_and_prices():
    worse, better = 13 / 130, 3 / 130
    reach = 1.959964 * ((worse + better - (worse - better) ** 2) / 130) ** 0.5
    assert bounds(net_interval, signs(12, 2, 114)) == pytest.approx([worse - better - reach, worse - better + reach])


def test_the_net_interval_does_not_collapse_when_all_tie():
    assert bounds(net_interval, signs(0, 0, 128)) == pytest.approx([-0.0213, 0.0213], abs=1e-4)


@pytest.mark.parametrize("nets", [[3, 1, -1, 2, 4, 0, 2], [-2, -2, -5, 1], [6], [2, -2]])
def test_the_clustered_test_equals_trying_every_sign(nets):
    sums = np.array(list(product([1, -1], repeat=len(nets)))) @ nets
    assert sign_test(np.array(nets)) == pytest.approx(np.mean(np.abs(sums) >= abs(sum(nets))))


def test_copies_of_an_episode_add_no_evidence():
    pairs, hits = signs(12, 2, 114), signs(13, 0, 115)
    assert sign_test(6 * pairs) == pytest.approx(sign_test(pairs))
    assert bounds(net_interval, pairs, size=6) == pytest.approx(bounds(net_interval, pairs))
    assert bounds(wilson_interval, hits, size=6) == pytest.approx(bounds(wilson_interval, hits))


def test_holm_steps_down_and_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])
    assert holm([0.6, 0.7]) == [1, 1]
    assert holm([]) == []


@pytest.mark.parametrize(("episodes", "models"), [(30, 1), (128, 1), (10, 4), (128, 4)])
def test_with_no_true_difference_the_stated_error_rates_hold(episodes, models):
    trials = 4000
    rates = simulate(episodes, models, trials)

    def limit(draws):
        """5%, plus three standard errors of the simulation."""
        return 0.05 + 3 * (0.05 * 0.95 / draws) ** 0.5

    assert max(rates.false_differences, 1 - rates.net_coverage, 1 - rates.severe_coverage) <= limit(trials)
    assert rates.tables_with_one <= limit(trials / 10)


def test_with_four_pairs_nothing_is_concluded_and_wilson_covers_what_theory_says():
    rates = simulate(4, 1, 4000)
    assert rates.false_differences == 0
    assert rates.net_coverage >= 0.95
    # Only 0 or 1 severe clips of 4 give an interval that holds the true 12%, which is 92.7% of samples, not 95%.
    assert rates.severe_coverage == pytest.approx(binom.cdf(1, 4, SEVERE_SHARE), abs=0.0125)


def test_the_simulation_catches_pairs_that_are_wrongly_taken_as_independent():
    rates = simulate(128, 4, 1000, clustered=False)
    assert min(rates.false_differences, 1 - rates.net_coverage, 1 - rates.severe_coverage) > 0.12
