"""How well thresholds agree with ratings that they were not fitted to."""

import math
from itertools import starmap

import numpy as np
from scipy.stats import bootstrap
from sklearn.model_selection import GroupKFold

from physgrade.analysis.calibrate.report import Agreement, Estimate, RatedUnit, Trial
from physgrade.analysis.calibrate.search import Questions
from physgrade.scoring.flagged import FOLDS
from physgrade.scoring.table import Floats, Ints

_RESAMPLES = 1000
# Many groups are tried, and chance must pass in none of them. So the fit has to clear it by this much.
_STANDARD_ERRORS_ABOVE_CHANCE = 3


def try_out(unit: RatedUnit, questions: Questions, present: Ints, episodes: Ints) -> Trial:
    """`present` is each rating's class under the present thresholds. Episodes are numbered from 0, without gaps."""
    rated, n_classes = questions.truth.sum(axis=1), questions.truth.shape[1] + 1
    fitted, commonest = np.zeros((2, len(rated)), np.int64)
    for train, test in GroupKFold(FOLDS).split(rated, groups=episodes):
        fitted[test] = questions.among(test).classes(questions.among(train).best_choice())
        commonest[test] = np.bincount(rated[train]).argmax()

    n_episodes = int(episodes.max()) + 1
    shape = n_episodes, n_classes, n_classes
    # For each episode and each way of answering, how often a rating met an answer.
    cells = (np.ravel_multi_index((episodes, rated, answers), shape) for answers in (present, fitted, commonest))
    confusions = np.stack([np.bincount(way, minlength=math.prod(shape)).reshape(shape) for way in cells], axis=1)

    def of_episodes(drawn: Ints, axis: int = -1) -> Floats:
        """Measures x ways x resamples."""
        weights = np.apply_along_axis(np.bincount, axis, np.atleast_2d(drawn), minlength=n_episodes)
        return measures(np.tensordot(weights.astype(np.float64), confusions.astype(np.float64), 1)).T

    # Whole episodes are resampled, since the ratings of one are not independent.
    every_episode = np.arange(n_episodes)
    found = bootstrap((every_episode,), of_episodes, n_resamples=_RESAMPLES, method="percentile", rng=0)
    estimates = np.stack([of_episodes(every_episode)[..., 0], *found.confidence_interval], axis=-1).round(4)
    of_present, of_fitted, of_commonest = (
        Agreement(*starmap(Estimate, way)) for way in estimates.swapaxes(0, 1).tolist()
    )

    present_kappas, fitted_kappas, _ = found.bootstrap_distribution[-1]
    beats_chance = of_fitted.kappa.value > _STANDARD_ERRORS_ABOVE_CHANCE * fitted_kappas.std()
    helps = bool(beats_chance and np.percentile(fitted_kappas - present_kappas, 2.5) > 0)
    return Trial(unit, len(rated), n_episodes, n_classes, of_present, of_fitted, of_commonest, helps)


def measures(confusions: Floats) -> Floats:
    """Accuracy, balanced accuracy and quadratic kappa, on a last axis that replaces those of ratings and answers.

    A test holds them equal to scikit-learn's. Those take one sample a call, and so 6 s for one trial's resamples.
    """
    rated, answered = confusions.sum(axis=-1), confusions.sum(axis=-2)
    right, total = np.diagonal(confusions, axis1=-2, axis2=-1), rated.sum(axis=-1)
    balanced = (right / np.maximum(rated, 1)).sum(axis=-1) / (rated > 0).sum(axis=-1)
    classes = np.arange(confusions.shape[-1])
    weights = np.subtract.outer(classes, classes) ** 2
    observed = (weights * confusions).sum(axis=(-2, -1))
    by_chance = ((rated @ weights) * answered).sum(axis=-1) / total
    kappa = 1 - np.divide(observed, by_chance, out=np.ones_like(observed), where=by_chance > 0)
    return np.stack([right.sum(axis=-1) / total, balanced, kappa], axis=-1)
