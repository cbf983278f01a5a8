from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, binomtest

from benchmarks.error_rates import Design, coverage, false_alarms, power
from physgrade.analysis.statistics import (
    Difference,
    Sample,
    fewest_clusters,
    flip_test,
    holm,
    holm_level,
    share_interval,
    sign_test,
)


def signs(worse, better, tied):
    return np.repeat([1, -1, 0], [worse, better, tied])


def sample(values, copies=1, is_count=True):
    """Each value is an episode, with that many equal clips."""
    episodes = np.repeat(np.arange(len(values)), copies)
    return Sample.of(np.array(values, float)[episodes], episodes, is_count)


def test_the_known_values():
    assert sign_test(signs(12, 2, 114)) == pytest.approx(0.0129, abs=5e-5)


@pytest.mark.parametrize(("hits", "count"), [(0, 1), (0, 9), (4, 8), (9, 9), (70, 200), (1400, 3000)])
def test_single_pairs_give_the_textbook_results(hits, count):
    reference = binomtest(hits, count)
    assert sign_test(signs(hits, count - hits, 3)) == pytest.approx(reference.pvalue)
    exact = reference.proportion_ci(method="exact")
    assert share_interval(sample(signs(hits, 0, count - hits))) == pytest.approx(list(exact), abs=1e-9)


@pytest.mark.parametrize("clips", [4, 30, 128])
def test_the_interval_of_a_share_covers_whatever_the_truth(clips):
    low, high = np.array([share_interval(sample(signs(hits, 0, clips - hits))) for hits in range(clips + 1)]).T
    truths = np.linspace(0.01, 0.99, 99)[:, None]
    assert (binom.pmf(range(clips + 1), clips, truths) * (low <= truths) * (truths <= high)).sum(axis=1).min() >= 0.95


def test_the_net_interval_is_bonett_and_prices():
    worse, better = 13 / 130, 3 / 130
    reach = 1.959964 * ((worse + better - (worse - better) ** 2) / 130) ** 0.5
    found = Difference.paired(sample(signs(12, 2, 114))).interval()
    assert found == pytest.approx([worse - better - reach, worse - better + reach])


def test_the_unpaired_interval_is_agresti_and_caffos():
    ours, theirs = 31 / 102, 11 / 82
    reach = 1.959964 * (ours * (1 - ours) / 102 + theirs * (1 - theirs) / 82) ** 0.5
    found = Difference.unpaired(sample(signs(30, 0, 70)), sample(signs(10, 0, 70))).interval()
    assert found == pytest.approx([ours - theirs - reach, ours - theirs + reach])


def test_no_interval_collapses_when_all_tie():
    assert Difference.paired(sample(signs(0, 0, 128))).interval() == pytest.approx([-0.0213, 0.0213], abs=1e-4)
    low, high = Difference.paired(sample([0] * 128, is_count=False)).interval()
    assert low < -0.01 < 0.01 < high


@pytest.mark.parametrize("nets", [[3, 1, -1, 2, 4, 0, 2], [-2, -2, -5, 1], [6], [2, -2]])
def test_the_clustered_test_equals_trying_every_sign(nets):
    sums = np.array(list(product([1, -1], repeat=len(nets)))) @ nets
    assert sign_test(np.array(nets)) == pytest.approx(np.mean(np.abs(sums) >= abs(sum(nets))))


def test_the_test_of_fractions_is_close_to_trying_every_sign():
    changes = np.random.default_rng(0).normal(0.1, 0.2, 14)
    sums = np.array(list(product([1, -1], repeat=len(changes)))) @ changes
    assert flip_test(changes) == pytest.approx(np.mean(np.abs(sums) >= abs(changes.sum())), rel=0.15)
    assert flip_test(np.full(2, 0.3)) == 0.5


@pytest.mark.parametrize("is_count", [True, False])
def test_copies_of_an_episode_add_no_evidence(is_count):
    once, often = (Difference.paired(sample(signs(12, 2, 114), copies, is_count)) for copies in (1, 6))
    assert (often.p_value, *often.interval()) == pytest.approx((once.p_value, *once.interval()))
    once, often = (share_interval(sample(signs(13, 0, 115), copies, is_count)) for copies in (1, 6))
    assert often == pytest.approx(once)


@given(
    values=st.lists(st.sampled_from([-1, -0.5, -0.01, 0, 0.02, 0.3, 1, 1, 1]), min_size=1, max_size=40),
    others=st.lists(st.sampled_from([0, 0, 0, 0.1, 1]), min_size=1, max_size=40),
    is_count=st.booleans(),
    alpha=st.sampled_from([0.05, 0.01, 0.0004]),
)
def test_an_interval_leaves_out_zero_exactly_where_the_test_is_significant(values, others, is_count, alpha):
    values, others = (np.rint(side) if is_count else np.array(side) for side in (values, others))
    paired = Difference.paired(sample(values, is_count=is_count))
    unpaired = Difference.unpaired(sample(np.abs(values), is_count=is_count), sample(others, is_count=is_count))
    for difference in (paired, unpaired):
        low, high = difference.interval(alpha)
        assert -1 <= low <= difference.value <= high <= 1
        assert (low > 0 or high < 0) == (difference.p_value < alpha)


def test_a_slightly_lower_flagged_share_in_a_few_clips_proves_nothing():
    """One clip in thirty that is wholly flagged would undo it, and thirty clips often miss such a one."""
    assert Difference.paired(sample([-0.02] * 30, is_count=False)).p_value > 0.05
    assert Difference.paired(sample([-0.02] * 300, is_count=False)).p_value < 0.001


@pytest.mark.parametrize("alpha", [0.05, 0.05 / 3, 2**-6, 0.002])
def test_the_fewest_episodes_that_can_be_significant(alpha):
    fewest = fewest_clusters(alpha)
    assert sign_test(signs(fewest, 0, 0)) < alpha <= sign_test(signs(fewest - 1, 0, 0)) + 1e-12


def test_holm_steps_down_and_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])
    assert holm([0.6, 0.7]) == [1, 1]
    assert holm([]) == []


@given(st.lists(st.sampled_from([0.0001, 0.004, 0.009, 0.011, 0.02, 0.03, 0.049, 0.5]), max_size=12))
def test_one_level_gives_holms_decisions(p_values):
    adjusted = holm(p_values)
    assert [p < holm_level(adjusted) for p in p_values] == [p < 0.05 for p in adjusted]


@pytest.mark.parametrize("design", [Design(128, 1), Design(10, 4)], ids=lambda design: design.name)
def test_the_stated_error_rates_hold(design):
    def limit(trials):
        """5%, plus three standard errors of the simulation."""
        return 0.05 + 3 * (0.05 * 0.95 / trials) ** 0.5

    assert max(false_alarms(design, 300).values()) <= limit(300)
    assert 1 - min(coverage(design, 1000).values()) <= limit(1000)


def test_the_simulation_catches_clips_that_are_wrongly_taken_as_independent():
    design = Design(64, 4, is_clustered=False)
    assert min(false_alarms(design, 150).values()) > 0.1
    assert max(coverage(design, 150).values()) < 0.9


def test_a_worse_method_is_mostly_found():
    assert min(power(Design(128, 4), 100).values()) > 0.7
