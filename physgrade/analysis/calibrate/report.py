"""What a calibration proposes, and the evidence for it."""

from dataclasses import dataclass, field
from typing import Literal

RatedUnit = Literal["clip", "segment"]


@dataclass(frozen=True)
class Change:
    section: str  # of the thresholds file
    key: str
    value: list[float] | float
    basis: str  # what it was fitted on, as a sentence


@dataclass(frozen=True)
class Shares:
    """Percentages. None where nothing was measured."""

    real_severe: float | None
    real_flagged: float | None
    generated_severe: float | None
    generated_flagged: float | None


@dataclass(frozen=True)
class Estimate:
    """With its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Agreement:
    accuracy: Estimate
    balanced_accuracy: Estimate
    kappa: Estimate  # Cohen's, with quadratic weights


@dataclass(frozen=True)
class Trial:
    """How well three ways of answering agree with the ratings, on episodes that none of them was fitted to."""

    unit: RatedUnit  # ratings of clips fit the ladders, and those of segments the cuts
    n_ratings: int
    n_episodes: int
    n_classes: int
    present: Agreement
    fitted: Agreement
    commonest: Agreement
    helps: bool


@dataclass
class Proposal:
    changes: list[Change] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class GroupReport:
    """Of the cells that share a robot, view, model and reader."""

    name: str
    cells: list[str]
    n_real_clips: int
    n_generated_clips: int
    before: Shares
    after: Shares  # real clips are held out from whatever was fitted to real clips
    changes: list[Change]
    trials: list[Trial]
    notes: list[str]


@dataclass(frozen=True)
class UnusedRow:
    line: int
    video: str
    reason: str


@dataclass(frozen=True)
class Calibration:
    thresholds: str  # the text of the proposed thresholds file
    groups: list[GroupReport]
    n_label_rows: int | None  # None without labels
    unused_rows: list[UnusedRow]
    notes: list[str]
