"""Calibration with labels: ratings of clips fit the ladders' scales, and ratings of segments the cuts."""

import numpy as np
from scipy.stats import spearmanr

from physgrade.analysis.calibrate.agreement import try_out
from physgrade.analysis.calibrate.rated import RatedGroup, Rating
from physgrade.analysis.calibrate.real import scaled
from physgrade.analysis.calibrate.report import Change, Proposal, RatedUnit, Trial
from physgrade.analysis.calibrate.search import SCALES, Questions
from physgrade.errors import SetupError
from physgrade.scoring.axes import AXES, SEGMENT_AXES
from physgrade.scoring.flagged import finite_values
from physgrade.scoring.severity import FLOAT32_SLACK
from physgrade.scoring.table import Floats, Ints
from physgrade.wording import counted

FEWEST_RATED = 50  # distinct clips, or distinct segments
FEWEST_EPISODES = 10
_REVERSED_P = 0.001

# The levels at which a new class begins.
_FIVE_LEVELS, _GOOD_MEDIUM_BAD, _FLAGGED = (2, 3, 4, 5), (3, 4), (3,)


def propose_from_ratings(rated: RatedGroup) -> Proposal:
    proposal = Proposal(notes=[] if rated.ratings else ["None of its clips is rated, so nothing was fitted."])
    if of_clips := [rating for rating in rated.ratings if not rating.label.frames]:
        _fit_ladders(proposal, rated, of_clips)
    if of_segments := [rating for rating in rated.ratings if rating.label.frames]:
        _fit_cuts(proposal, rated, of_segments)
    return proposal


def _fit_ladders(proposal: Proposal, rated: RatedGroup, ratings: list[Rating]) -> None:
    thresholds, clips = rated.group.thresholds, [rating.clip for rating in ratings]
    steps = _GOOD_MEDIUM_BAD if any(rating.label.is_coarse for rating in ratings) else _FIVE_LEVELS
    axes = [axis for axis in AXES if axis.name in thresholds.severity_axes]
    inputs = rated.footage.ladder_inputs[np.ix_([AXES.index(axis) for axis in axes], clips)]
    edges = np.array([[thresholds.edges(axis)[level - 2] for level in steps] for axis in axes])
    with np.errstate(divide="ignore", invalid="ignore"):  # Over an edge of 0, any value but 0 passes at every scale.
        ratios = inputs[:, :, None] * FLOAT32_SLACK / edges[:, None, :]
    # A share's ladder cannot go beyond 1.
    highest = np.array([1 / thresholds.edges(axis)[-1] if axis.is_flag else np.inf for axis in axes])
    questions = Questions.of(ratios, _classes([rating.label.level for rating in ratings], steps), highest)
    trial = _trial(proposal, rated, ratings, questions, _classes(rated.severity[clips], steps), ratios)
    if trial and trial.n_classes > 3 and not questions.truth[:, 2].any():
        proposal.notes.append("No rating is above 3 of 5. If your scale has three steps, write Good, Medium and Bad.")
    if trial and trial.helps:
        for axis, scale in zip(axes, SCALES[questions.best_choice()].tolist(), strict=True):
            if scale != 1:
                basis = f"The {axis.name} ladder is {scale:g} times the one before, {_evidence(trial)}"
                proposal.changes.append(Change(axis.name, "edges", scaled(thresholds.edges(axis), scale), basis))


def _fit_cuts(proposal: Proposal, rated: RatedGroup, ratings: list[Rating]) -> None:
    flags, axes = rated.footage.flags, [SEGMENT_AXES[row] for row in rated.segment_rows]
    spans = [slice(rating.segments.start, rating.segments.stop) for rating in ratings]
    values = np.array([np.fmax.reduce(flags.segments.values[:, span], axis=1) for span in spans]).T[rated.segment_rows]
    # The search spans four powers of ten around these, so without a present cut any typical value will do.
    cuts = [rated.group.cuts.get(axis.name) or finite_values(flags.segments, axis.name).mean() or 1 for axis in axes]
    ratios = (values / np.array(cuts)[:, None])[:, :, None]
    classes = _classes([rating.label.level for rating in ratings], _FLAGGED)
    questions = Questions.of(ratios, classes, np.full(len(axes), np.inf))
    present = np.array([flags.is_flagged[span].any() for span in spans], np.int64)
    if (trial := _trial(proposal, rated, ratings, questions, present, ratios)) and trial.helps:
        for axis, cut, scale in zip(axes, cuts, SCALES[questions.best_choice()].tolist(), strict=True):
            if scale == 1 and axis.name in rated.group.thresholds.segments["cuts"]:
                continue
            # The trial judged all the cuts together, so one that stays must no longer move with the ground truth.
            stays = scale == 1 and axis.name in rated.group.cuts
            origin = (
                "the one that real footage sets. The ratings do not speak for another." if stays else _evidence(trial)
            )
            basis = f"The {axis.name} cut, in {axis.unit}, is {origin}"
            proposal.changes.append(Change("segments", f"cuts.{axis.name}", float(f"{cut * scale:.7g}"), basis))


def _classes(levels: object, steps: tuple[int, ...]) -> Ints:
    return np.searchsorted(steps, np.asarray(levels), side="right")


def _trial(
    proposal: Proposal, rated: RatedGroup, ratings: list[Rating], questions: Questions, present: Ints, ratios: Floats
) -> Trial | None:
    """Adds the trial to the proposal, or else a note on why there is none."""
    unit: RatedUnit = "segment" if ratings[0].label.frames else "clip"
    items = np.unique([(rating.clip, rating.segments.start) for rating in ratings], axis=0, return_inverse=True)[1]
    episodes, classes = rated.episodes_of(ratings), questions.truth.sum(axis=1)
    n_items, n_episodes = int(items.max()) + 1, int(episodes.max()) + 1
    _refuse_if_reversed(rated.group.name, items, ratings, np.nan_to_num(ratios[..., -1]).max(axis=0))
    if n_items < FEWEST_RATED or n_episodes < FEWEST_EPISODES:
        proposal.notes.append(
            f"Too few ratings: a fit needs {FEWEST_RATED} rated {unit}s of {FEWEST_EPISODES} episodes, and there "
            f"{'is' if n_items == 1 else 'are'} {n_items:,} of {n_episodes:,}."
        )
        return None
    if classes.min() == classes.max():
        proposal.notes.append(f"Its {unit}s are all rated alike, so nothing was fitted. Rate good ones and bad ones.")
        return None
    proposal.trials.append(trial := try_out(unit, questions, present, episodes))
    if not trial.helps:
        proposal.notes.append(
            f"Fitting to the {unit} ratings does not clearly help out of fold, so it changes nothing."
        )
    return trial


def _refuse_if_reversed(group: str, items: Ints, ratings: list[Rating], badness: Floats) -> None:
    """The raters of one item are averaged, since they are not independent evidence."""
    levels = np.array([rating.label.level for rating in ratings], np.float64)
    levels, badness = (np.bincount(items, values) / np.bincount(items) for values in (levels, badness))
    if len(levels) < FEWEST_EPISODES or not np.ptp(levels) or not np.ptp(badness):
        return
    if (found := spearmanr(levels, badness, alternative="less")).pvalue < _REVERSED_P:
        raise SetupError(
            f"The ratings of {group} fall as the score rises (rank correlation {found.statistic:.2f}), so they seem "
            "to run the other way, with 1 for bad. Here 1 is clean and 5 is broken. "
            "Reverse them, or write Good, Medium and Bad."
        )


def _evidence(trial: Trial) -> str:
    return (
        f"fitted on {counted(trial.n_ratings, f'{trial.unit} rating')} of {counted(trial.n_episodes, 'episode')}. "
        f"Out of fold, kappa went from {trial.present.kappa.value:.2f} to {trial.fitted.kappa.value:.2f}."
    )
