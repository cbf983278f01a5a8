"""A cell whose clips got significantly worse when its inputs changed, as a run's record keeps it."""

from typing import Literal

from pydantic import BaseModel

from physgrade.wording import counted

WorsenedMeasure = Literal["flagged", "severe", "levels", "too_smooth"]
_MOST_TOLD = 5
_SHARE_NAMES = {"flagged": "the flagged share", "severe": "the severe share", "too_smooth": "the too-smooth share"}


class Worsening(BaseModel):
    """One measure over the paired clips. Shares are from 0 to 1; `levels` is the mean severity, from 1 to 5."""

    measure: WorsenedMeasure
    before: float
    after: float
    p_holm: float

    @property
    def text(self) -> str:
        if self.measure == "levels":
            return f"the mean level went from {self.before:.2f} to {self.after:.2f}"
        return f"{_SHARE_NAMES[self.measure]} went from {self.before:.1%} to {self.after:.1%}"


class WorsenedClip(BaseModel):
    video: str
    before: int  # its severity
    after: int
    flagged_before: float | None = None  # its flagged share, from 0 to 1
    flagged_after: float | None = None
    became_too_smooth: bool = False

    @property
    def text(self) -> str:
        """What happened to it, without its name."""
        parts = [f"level {self.before} to {self.after}"] if self.before != self.after else []
        if self.flagged_before is not None and self.flagged_after not in (None, self.flagged_before):
            parts.append(f"flagged {self.flagged_before:.0%} to {self.flagged_after:.0%}")
        return ", ".join([*parts, "now too smooth"] if self.became_too_smooth else parts)


class Regression(BaseModel):
    cell: str
    run: int  # the run that found it
    since: int | None = None  # for a decline over several uploads, the run whose clips it is held against
    n_pairs: int
    measures: list[Worsening]  # those that got significantly worse
    worst_clips: list[WorsenedClip]  # a few, the worst first
    reader_changed: bool = False  # whether another pose reader measured the new clips

    @property
    def text(self) -> str:
        """What happened, as a clause without the cell's name."""
        clauses = [found.text for found in self.measures]
        clauses += ["the pose reader changed too, which may be the cause"] if self.reader_changed else []
        since = f"in steps since run {self.since}, " if self.since else ""
        return f"{since}over {counted(self.n_pairs, 'paired clip')}, {'; '.join(clauses)}"

    @property
    def lines(self) -> list[str]:
        """For a terminal or a notification."""
        clips = [f"  {clip.video}: {clip.text}" for clip in self.worst_clips]
        return [f"{self.cell} got worse in run {self.run}: {self.text}.", *clips]


def lines_of(regressions: list[Regression]) -> list[str]:
    """The first few in full, and a count of the rest."""
    lines, rest = [line for found in regressions[:_MOST_TOLD] for line in found.lines], regressions[_MOST_TOLD:]
    return (
        [*lines, f"{counted(len(rest), 'more cell')} got worse; `physgrade status --json` has all."] if rest else lines
    )
