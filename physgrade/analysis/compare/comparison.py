"""What a comparison finds. Shares are from 0 to 1, differences are from -1 to 1, and None means not measured."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

Measure = Literal["flagged", "severe", "levels", "broken", "too_smooth"]
HEADLINE_MEASURES: tuple[Measure, ...] = ("flagged", "severe", "levels")
Direction = Literal["worse", "better", "inconclusive"]
Conclusion = Literal[Direction, "mixed"]
Omission = Literal["unpaired", "unscored", "ambiguous"]
OMISSIONS: tuple[Omission, ...] = get_args(Omission)
REAL_FOOTAGE = "real footage"


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Share(Estimate):
    """With a 95% interval."""

    count: int
    total: int


@dataclass(frozen=True, slots=True)
class Gap(Estimate):
    """A difference, above 0 where the method is worse. Its interval is adjusted as `p_holm` is."""

    p_value: float
    p_holm: float

    @property
    def direction(self) -> Direction:
        return "worse" if self.low > 0 else "better" if self.high < 0 else "inconclusive"


@dataclass(frozen=True, slots=True)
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
    p_holm: float | None
    conclusion: Conclusion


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
    flagged: Estimate | None  # of a cell's paired clips; None over all cells, whose robots do not compare
    baseline_flagged: Estimate | None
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
class Entry:
    """A method, or real footage, on one robot with one model and view. Its shares are of all its clips."""

    name: str
    role: Literal["real", "baseline", "method"]
    n_clips: int
    flagged: Estimate | None  # with a 95% interval
    severe: Share | None
    caveats: list[str] = field(default_factory=list)
    n_pairs: int | None = None  # None where nothing is paired, as against real footage
    n_episodes: int | None = None  # among the pairs
    differences: dict[Measure, Gap] = field(default_factory=dict)  # on each of HEADLINE_MEASURES that is measured
    conclusion: Conclusion | None = None  # None for what the others are held against

    def share(self, measure: Measure) -> Estimate | None:
        return {"flagged": self.flagged, "severe": self.severe}.get(measure)

    @property
    def rests_on_levels(self) -> bool:
        """Whether levels show a difference that neither share shows."""
        shown = {gap.direction for measure, gap in self.differences.items() if measure != "levels"}
        return "levels" in self.differences and self.differences["levels"].direction not in {"inconclusive", *shown}


@dataclass(frozen=True)
class Group:
    """The cells that differ only in method and split. Other robots have other pose readers, and do not compare."""

    name: str
    embodiment: str | None  # None outside the dataset's layout
    view: str | None
    model: str | None
    entries: list[Entry]  # real footage, the baseline, and the other methods by name
    caveats: list[str]  # those that hold for all its methods
    findings: list[str]  # a sentence each


@dataclass(frozen=True)
class Signature:
    """What the compared scores were made from. A list has several entries where the cells differ."""

    source: str | None  # a Hub dataset; None for a folder, whose path says nothing to a reader
    source_commits: list[str]
    inputs: str  # a hash of the compared cells' raw files
    thresholds: list[str]
    rules: list[int]
    version: str  # of the physgrade that compared them, since the statistics can change where the scores do not

    @property
    def text(self) -> str:
        source = f"{self.source} at commit {', '.join(self.source_commits) or 'unknown'}"
        return (
            f"physgrade rules {', '.join(map(str, self.rules))}; thresholds {', '.join(self.thresholds)}; "
            f"source {source if self.source else 'a folder (no commit)'}; inputs {self.inputs}; "
            f"compared by version {self.version}"
        )


@dataclass(frozen=True)
class Comparison:
    baseline: str
    groups: list[Group]
    confidence: float  # of the intervals of the groups' differences; at least 0.95
    methods: list[Row]  # the details, both in the order of their names; empty with only the baseline
    cells: list[Row]
    signature: Signature
    notes: list[str]  # about the comparison as a whole, such as a run in progress
    unchecked: list[str]  # why a comparison that finds nothing worse is no all-clear, such as a failed or stale cell

    @property
    def is_against_real(self) -> bool:
        """Whether there is only the baseline, which is then held against real footage."""
        return all(entry.role != "method" for entry in self.entries)

    @property
    def against(self) -> str:
        """What the differences are from."""
        return REAL_FOOTAGE if self.is_against_real else self.baseline

    @property
    def entries(self) -> list[Entry]:
        return [entry for group in self.groups for entry in group.entries]

    @property
    def axes(self) -> list[str]:
        """Those on which any pair is measured."""
        return list(dict.fromkeys(axis for row in self.methods for axis, tally in row.axes.items() if tally.n_pairs))

    @property
    def found_worse(self) -> bool:
        """Whether any conclusion of the groups is `worse` or `mixed`."""
        return any(entry.conclusion in ("worse", "mixed") for entry in self.entries)

    @property
    def measures(self) -> list[Measure]:
        """Those to show: each share that is measured, and levels where a conclusion rests on them alone."""
        shares: list[Measure] = ["flagged", "severe"] if any(entry.flagged for entry in self.entries) else ["severe"]
        return [*shares, "levels"] if any(entry.rests_on_levels for entry in self.entries) else shares

    def plot(self, file: str | Path) -> None:
        """Draws the groups into a file whose name ends in .pdf, .svg or .png."""
        from physgrade.analysis.compare.plot import save_plot  # matplotlib takes a second to import

        save_plot(self, Path(file))
