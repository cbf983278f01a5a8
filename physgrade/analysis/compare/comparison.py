"""What a comparison finds. Shares are from 0 to 1, intervals are 95%, and None means not measured."""

from dataclasses import dataclass
from typing import Literal, get_args

Conclusion = Literal["worse", "better", "inconclusive"]
Omission = Literal["unpaired", "unscored", "ambiguous"]
OMISSIONS: tuple[Omission, ...] = get_args(Omission)

EXPLANATION = (
    "Each clip is held against the baseline's clip of the same episode, on the axes measured in both and with jerk "
    "against one band. Net worse is (worse - better) / pairs. p is the exact two-sided sign test, Holm-adjusted over "
    "the rows of its table, where the axes make one table; over several cells, an episode's pairs count as one piece "
    "of evidence. Severe is the share at level 4 or 5. Intervals are 95% and not adjusted. "
    "Inconclusive does not mean the same."
)


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Share(Estimate):
    """With Wilson's interval."""

    count: int
    total: int


@dataclass(slots=True)
class Tally:
    """The pairs, judged by their severity or by one axis. Without pairs, the numbers are None."""

    n_pairs: int
    n_episodes: int  # the independent pieces of evidence among the pairs
    n_lost: int  # clips of the baseline that have a level here, where the method has none
    worse: int  # pairs in which the method's level is the higher
    tied: int
    better: int
    net_worse: Estimate | None  # (worse - better) / n_pairs, from -1 to 1
    severe: Share | None  # of the method's paired clips, those severe or broken
    baseline_severe: Share | None  # the same of their partners
    gt_severe: Share | None  # the same of all the real footage
    p_value: float | None
    p_holm: float | None = None
    conclusion: Conclusion = "inconclusive"


@dataclass(frozen=True, slots=True)
class LeftOut:
    """A clip that is in no pair."""

    video: str
    cell: str  # the method's or the baseline's
    kind: Omission
    reason: str


@dataclass(frozen=True)
class Row:
    """One cell of a method, or a method over all its cells."""

    method: str
    cell: str | None  # None over all cells
    baseline_cell: str | None
    band_source: str | None  # the cell whose ground truth gave the one jerk band
    n_cells: int  # that have pairs
    overall: Tally  # by severity
    axes: dict[str, Tally]
    n_too_smooth: int | None  # among the pairs with jerk
    baseline_n_too_smooth: int | None
    left_out: list[LeftOut]  # of both sides
    caveats: list[str]  # to be shown wherever the row is

    @property
    def name(self) -> str:
        return self.cell or self.method

    @property
    def tallies(self) -> dict[str | None, Tally]:
        """By axis, after that of severity under None."""
        return {None: self.overall} | dict(self.axes.items())

    def n_left_out(self, kind: Omission) -> int:
        return sum(clip.kind == kind for clip in self.left_out)


@dataclass(frozen=True)
class Signature:
    """What the compared scores were made from. A list has several entries where the cells differ."""

    source: str | None  # a Hub dataset; None for a folder, whose path says nothing to a reader
    source_commits: list[str]
    inputs: str  # a hash of the compared cells' raw files
    thresholds: list[str]
    rules: list[int]

    @property
    def text(self) -> str:
        source = f"{self.source} at commit {', '.join(self.source_commits) or 'unknown'}"
        return (
            f"physgrade rules {', '.join(map(str, self.rules))}; thresholds {', '.join(self.thresholds)}; "
            f"source {source if self.source else 'a folder (no commit)'}; inputs {self.inputs}"
        )


@dataclass(frozen=True)
class Comparison:
    baseline: str
    methods: list[Row]  # both in the order of their names
    cells: list[Row]
    signature: Signature
    notes: list[str]  # about the comparison as a whole, such as a run in progress
