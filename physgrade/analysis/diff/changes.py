"""What changed between two runs."""

from dataclasses import dataclass, field
from typing import Literal

from physgrade.store.regressions import Regression
from physgrade.wording import counted

CauseKind = Literal["inputs", "band", "thresholds", "rules"]


@dataclass(frozen=True)
class Cause:
    kind: CauseKind
    text: str  # a clause, such as "the thresholds changed: rigidity.edges from [5, 10, 20, 35] to [4, 8, 16, 30]"
    keys: tuple[str, ...] = ()  # of the thresholds


@dataclass(frozen=True, slots=True)
class MovedClip:
    """Its severity, a level or its flagged share changed. None means unscored, absent or not measured."""

    video: str
    old: int | None
    new: int | None
    axes: dict[str, tuple[int | None, int | None]]  # old and new, of those that changed
    causes: tuple[CauseKind, ...]  # those of its cell that can reach what changed
    old_pct_flagged: float | None
    new_pct_flagged: float | None


@dataclass(frozen=True)
class CellChange:
    cell: str
    change: Literal["changed", "added", "removed"]  # the last two have no clips listed
    causes: list[Cause]
    old_n_clips: int | None
    new_n_clips: int | None
    old_n_severe: int | None
    new_n_severe: int | None
    n_worse: int  # clips whose severity rose
    n_better: int
    clips: list[MovedClip]  # the largest change of severity first; empty if only values or events changed
    caveats: list[str]  # of the cell, before or after
    old_pct_flagged: float | None
    new_pct_flagged: float | None
    old_gt_pct_flagged: float | None  # of its real footage, held out
    new_gt_pct_flagged: float | None


@dataclass(frozen=True)
class Diff:
    old_run: int | None  # None if no earlier run is on record
    new_run: int
    cells: list[CellChange]  # those with the most moved clips first
    notes: list[str]
    regressions: list[Regression] = field(default_factory=list)  # cells that got worse with new raw files
    unchecked: list[str] = field(default_factory=list)  # why no regression is no all-clear, such as a failed cell

    @property
    def n_moved(self) -> int:
        return sum(len(cell.clips) for cell in self.cells)

    @property
    def headline(self) -> str:
        if self.old_run is None:
            return f"No run before run {self.new_run} is on record, so there is nothing to hold it against."
        span = f"From run {self.old_run} to run {self.new_run}"
        if not self.cells:
            return f"{span}, no score changed."
        worse, better = sum(cell.n_worse for cell in self.cells), sum(cell.n_better for cell in self.cells)
        return (
            f"{span}, {counted(len(self.cells), 'cell')} changed and {counted(self.n_moved, 'clip')} moved: "
            f"severity rose in {worse:,} and fell in {better:,}."
        )
