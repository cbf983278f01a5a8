"""Finding the scale for each axis under which the fewest yes-or-no answers are wrong.

Both fits are of this form. A rated segment asks one question: is it flagged? A rated clip asks one for each step of
its scale: is it above this step? Its wrong answers then add up to its distance from the rating.
The answer is yes when any axis reaches its scale.
"""

from dataclasses import dataclass

import numpy as np

from physgrade.scoring.table import Bools, Floats, Ints

# From a hundredth to a hundred, in steps of about 1%, with three digits each.
SCALES = np.unique([float(f"{scale:.3g}") for scale in np.logspace(-2, 2, 1001)])
UNCHANGED = int(np.searchsorted(SCALES, 1))
_MOST_ROUNDS = 20
_NEARBY_PLACES = 25
_FEW_ERRORS = 4  # A place with this many more than the best has about a third of its weight.
_STANDARD_ERRORS = 2  # by which moving an axis must beat leaving it


@dataclass(frozen=True)
class Questions:
    """A choice is an array with a place in SCALES for each axis."""

    reach: Ints  # axes x ratings x steps: the axis says yes at the places below this
    truth: Bools  # ratings x steps
    highest: Ints  # for each axis, the last place that it may take

    @classmethod
    def of(cls, ratios: Floats, classes: Ints, highest_scales: Floats) -> "Questions":
        """`ratios` (axes x ratings x steps) is each value over its present edge or cut, and NaN if not measured."""
        reach = np.searchsorted(SCALES, np.where(np.isnan(ratios), 0, ratios))
        truth = classes[:, None] > np.arange(ratios.shape[2])
        return cls(reach, truth, np.searchsorted(SCALES, highest_scales, side="right") - 1)

    def among(self, ratings: Ints) -> "Questions":
        return Questions(self.reach[:, ratings], self.truth[ratings], self.highest)

    def classes(self, choice: Ints) -> Ints:
        return np.asarray(self._says_yes(choice).any(axis=0).sum(axis=1))

    def best_choice(self) -> Ints:
        """An axis keeps its present scale unless the ratings clearly speak for another."""
        free = list(range(len(self.reach)))
        # Where two axes both say yes to everything, moving one alone gains nothing. So start from the loosest too.
        starts = np.full(len(free), UNCHANGED), self.highest
        choice = min((self._descended(start, free) for start in starts), key=lambda found: self._errors(found).sum())
        for axis in range(len(self.reach)):
            others = [other for other in free if other != axis]
            simpler = self._descended(np.where(np.arange(len(choice)) == axis, UNCHANGED, choice), others)
            cost = self._errors(simpler) - self._errors(choice)
            if cost.sum() <= _STANDARD_ERRORS * np.sqrt((cost**2).sum()):
                choice, free = simpler, others
        for axis in free:
            choice[axis] = self._steadied(axis, choice)
        return choice

    def _says_yes(self, choice: Ints) -> Bools:
        return self.reach > choice[:, None, None]

    def _errors(self, choice: Ints) -> Ints:
        return np.asarray(np.abs(self.classes(choice) - self.truth.sum(axis=1)))

    def _descended(self, start: Ints, free: list[int]) -> Ints:
        """Moves one free axis at a time to its best place, until none moves."""
        choice = start.copy()
        for _ in range(_MOST_ROUNDS):
            before = choice.copy()
            for axis in free:
                choice[axis] = self._best_place(axis, choice)
            if (choice == before).all():
                break
        return choice

    def _errors_by_place(self, axis: int, choice: Ints) -> Floats:
        """Up to a constant, with the other axes where they are."""
        is_open = ~np.delete(self._says_yes(choice), axis, axis=0).any(axis=0)
        # Passing a question's reach turns its answer to no, which makes an error or mends one.
        steps = np.bincount(self.reach[axis][is_open], np.where(self.truth[is_open], 1, -1), len(SCALES))
        return np.cumsum(steps, dtype=np.float64)[: self.highest[axis] + 1]

    def _steadied(self, axis: int, choice: Ints) -> int:
        """The mean of the good places nearby. Under noisy ratings, which of them is the very best is luck."""
        errors = self._errors_by_place(axis, choice)
        places = np.flatnonzero(np.abs(np.arange(len(errors)) - choice[axis]) <= _NEARBY_PLACES)
        return round(float(np.average(places, weights=np.exp((errors[places].min() - errors[places]) / _FEW_ERRORS))))

    def _best_place(self, axis: int, choice: Ints) -> int:
        """Of equally good places, the nearest to the present scale."""
        errors = self._errors_by_place(axis, choice)
        best = np.flatnonzero(errors == errors.min())
        return int(best[np.abs(best - UNCHANGED).argmin()])
