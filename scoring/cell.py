"""Scoring a cell: its clips, its ground truth and its thresholds, judged together."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from physgrade.errors import InputError, one_line
from physgrade.public_text import public_reason
from physgrade.scoring.axes import AXES, JERK, JERK_ROW
from physgrade.scoring.events import Events, find_events, require_few_events, traced_axes
from physgrade.scoring.flagged import Cuts, Flags, cuts_of, flag, flag_held_out
from physgrade.scoring.ground_truth import band_of, marks_of
from physgrade.scoring.preparation import prepared
from physgrade.scoring.segments import Segments, segments_of
from physgrade.scoring.severity import Band, Grades, grade
from physgrade.scoring.table import Bools, ClipTable, Floats, Ints
from physgrade.scoring.thresholds import Thresholds


@dataclass(frozen=True)
class Reference:
    """What real footage sets for a cell besides its band. With these few numbers, a clip can be scored alone."""

    has_ground_truth: bool
    marks: Floats  # for each axis, the size above which an event is beyond the ground truth
    cuts: Cuts  # above which a segment is flagged


@dataclass(frozen=True)
class Scores:
    """A table of clips, judged. Each part is worked out when it is first asked for."""

    table: ClipTable
    thresholds: Thresholds
    band: Band
    control: "Scores | None" = None  # the ground truth, judged by the same rules
    is_control: bool = False
    given_reference: Reference | None = None  # A part of a cell has this in place of the whole ground truth.

    @classmethod
    def of_real(cls, real: ClipTable, thresholds: Thresholds) -> Self:
        """A ground truth, judged by itself. Several cells can share it as their `control`."""
        real = prepared(real, thresholds)
        return cls(real, thresholds, band_of(real, thresholds), is_control=True)

    @classmethod
    def of(cls, generated: ClipTable, real: ClipTable | None, thresholds: Thresholds) -> Self:
        return cls.against(generated, None if real is None else cls.of_real(real, thresholds), thresholds)

    @classmethod
    def against(cls, generated: ClipTable, control: "Scores | None", thresholds: Thresholds) -> Self:
        generated = prepared(generated, thresholds)
        if control:
            real = control.table
            control.require_a_scored_clip(folder := ground_truth_folder(generated.cell, real.cell))
            require_few_events(real, control.band, thresholds, folder)
            if generated.shape and generated.shape != real.shape:
                raise InputError(
                    f"pred/results.jsonl has {generated.shape} records and its ground truth {real.shape} ones, "
                    "whose numbers do not compare. Measure both with one scorer."
                )
        scores = cls(generated, thresholds, control.band if control else Band(), control)
        scores.require_a_scored_clip("pred")
        require_few_events(generated, scores.band, thresholds, "pred")
        return scores

    def part(self, start: int, stop: int) -> "Scores":
        return Scores(self.table.part(start, stop), self.thresholds, self.band, given_reference=self.reference)

    @cached_property
    def grades(self) -> Grades:
        return grade(self.table.values, self.table.fps, self.band, self.thresholds)

    @cached_property
    def is_scored(self) -> Bools:
        return self.grades.severity > 0

    @cached_property
    def traced(self) -> Bools:
        return traced_axes(self.table, self.grades)

    @cached_property
    def is_traced(self) -> Bools:
        """On any axis."""
        return np.asarray(self.traced.any(axis=0))

    @cached_property
    def events(self) -> Events:
        return find_events(self.table, self.traced, self.band, self.thresholds)

    @cached_property
    def segments(self) -> Segments:
        return segments_of(self.table, self.band, self.thresholds)

    @cached_property
    def flags(self) -> Flags:
        if self.is_control:
            return flag_held_out(self.segments, self.reference.cuts, self.thresholds)
        return flag(self.segments, self.reference.cuts)

    @cached_property
    def reference(self) -> Reference:
        if self.is_control:
            return Reference(
                True, marks_of(self.events, self.traced, self.thresholds), cuts_of(self.segments, self.thresholds)
            )
        if self.control:
            return self.control.reference
        return self.given_reference or Reference(False, np.full(len(AXES), np.nan), cuts_of(None, self.thresholds))

    @property
    def marks(self) -> Floats:
        return self.reference.marks

    def is_beyond_gt(self, events: Events) -> Bools:
        return events.size > self.marks[events.axis]

    @cached_property
    def n_events(self) -> Ints:
        return np.bincount(self.events.clip, minlength=len(self.table))

    @cached_property
    def n_beyond_gt(self) -> Ints:
        return np.bincount(self.events.clip[self.is_beyond_gt(self.events)], minlength=len(self.table))

    @cached_property
    def meets_traced_gt(self) -> Bools:
        """The clips for which a count of events beyond the ground truth means something."""
        return np.asarray(self.traced[~np.isnan(self.marks)].any(axis=0))

    def unmeasured(self, clip: int) -> dict[str, str]:
        """The reason for each axis that has no level."""
        reasons = self.table.reasons[clip]
        if self.grades.levels[JERK_ROW, clip] or JERK.name in reasons:
            return reasons
        return {JERK.name: self._why_jerk_is_not_judged(clip), **reasons}

    def why_unscored(self, clip: int) -> str:
        """As it may be published."""
        if failure := self.table.failures[clip]:
            return public_reason(failure)
        which = " that counts towards severity" if self.grades.levels[:, clip].any() else ""
        return f"no axis{which} was measured: {'; '.join(dict.fromkeys(self.unmeasured(clip).values()))}"

    def require_a_scored_clip(self, folder: str) -> None:
        if not self.is_scored.any():
            first = one_line(self.table.failures[0] or self.why_unscored(0))
            raise InputError(
                f"{folder}/results.jsonl has no clip that can be scored (the first: {first}). Measure its clips again."
            )

    def _why_jerk_is_not_judged(self, clip: int) -> str:
        if self.band.jerk_mps3:
            return f"the clip is at {self.table.fps[clip]:g} fps and its ground truth at {self.band.fps:g}"
        if self.band.jerk_mps3 == 0:
            return "the ground truth's median jerk is 0"
        return "the ground truth has no jerk values" if self.reference.has_ground_truth else "no ground truth"


def ground_truth_folder(cell: str, lender: str) -> str:
    """What messages call the folder of a cell's ground truth."""
    return "gt" if lender == cell else f"{lender}/gt"
