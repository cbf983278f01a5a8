"""What other thresholds would do, given the cells as they are and as they would be."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from physgrade.analysis.cells import Cells, ScoredCell, with_severity
from physgrade.analysis.compare.choice import Choice, scored_methods
from physgrade.analysis.compare.comparison import Entry, Tally
from physgrade.analysis.compare.groups import groups_of
from physgrade.analysis.compare.rows import rows_of
from physgrade.analysis.diff.changes import CellChange
from physgrade.analysis.diff.moves import aligned, diff, videos_of
from physgrade.scoring.axes import LEVELS
from physgrade.scoring.table import Ints


@dataclass(frozen=True)
class LevelChanges:
    """How clips' severities would change."""

    table: list[list[int]]  # 5 x 5: the row is the level now, and the column the level then
    newly_unscored: int
    newly_scored: int


@dataclass(frozen=True)
class Flip:
    """A row of `compare --detail` whose conclusion would change."""

    name: str  # a method or a cell
    axis: str | None  # None for severity
    old: Tally
    new: Tally
    caveats: list[str]  # of its row, under the new thresholds


@dataclass(frozen=True)
class GroupFlip:
    """A row of `compare` whose conclusion would change."""

    group: str  # a robot, model and view
    old: Entry
    new: Entry


@dataclass(frozen=True)
class WhatIf:
    thresholds: str  # their hash
    levels: LevelChanges
    gt_levels: LevelChanges  # each cell's ground truth once, however many borrow it
    unreliable_axes: dict[str, tuple[list[str], list[str]]]  # now and then, for the cells where they would change
    n_events: tuple[int, int]  # now and then
    n_beyond_gt: tuple[int, int]
    n_too_smooth: tuple[int, int]
    cells: list[CellChange]  # those that would be scored again, with the most moved clips first
    group_flips: list[GroupFlip] | None  # None if there is no baseline
    flips: list[Flip] | None  # None if there is no baseline, or no other method
    notes: list[str]


def what_if(old: Cells, new: Cells, thresholds: str, baseline: str, notes: list[str]) -> WhatIf:
    both = [(before, after) for name, before in old.items() if before and (after := new[name])]
    severities = [[aligned(side, videos_of(*sides)).levels[0] for side in sides] for sides in both]
    # Where a ground truth is borrowed, its own cell speaks for it: that comes last, and so wins.
    by_source = sorted(both, key=lambda sides: sides[0].name == sides[0].row["band_source"])
    lenders = {sides[0].row["band_source"]: sides for sides in by_source if sides[0].row["band_source"]}

    methods = scored_methods(old)
    choices = [Choice.of(cells, baseline) for cells in (old, new)] if baseline in methods else None

    def totals(count: Callable[[ScoredCell], int | None]) -> tuple[int, int]:
        return sum(count(before) or 0 for before, _ in both), sum(count(after) or 0 for _, after in both)

    return WhatIf(
        thresholds=thresholds,
        levels=_level_changes(severities),
        gt_levels=_level_changes([[_real_severity(side) for side in sides] for sides in lenders.values()]),
        unreliable_axes={
            before.name: (before.row["unreliable_axes"], after.row["unreliable_axes"])
            for before, after in both
            if before.row["unreliable_axes"] != after.row["unreliable_axes"]
        },
        n_events=totals(lambda cell: cell.n_events),
        n_beyond_gt=totals(lambda cell: cell.n_beyond_gt),
        n_too_smooth=totals(lambda cell: cell.row["n_too_smooth"]),
        cells=diff(old, new),
        group_flips=_group_flips(*choices) if choices else None,
        flips=_flips(*choices) if choices and len(methods) > 1 else None,
        notes=notes,
    )


def _level_changes(severities: list[list[Ints]]) -> LevelChanges:
    counts = np.zeros((LEVELS.stop, LEVELS.stop), np.int64)
    for before, after in severities:
        np.add.at(counts, (before, after), 1)
    return LevelChanges(counts[1:, 1:].tolist(), int(counts[1:, 0].sum()), int(counts[0, 1:].sum()))


def _real_severity(cell: ScoredCell) -> Ints:
    assert cell.real and cell.thresholds
    return np.asarray(with_severity(cell.real.judged(cell.band, cell.thresholds)[0], cell.thresholds)[0])


def _group_flips(old: Choice, new: Choice) -> list[GroupFlip]:
    return [
        GroupFlip(now.name, was, entry)
        for then, now in zip(groups_of(old)[0], groups_of(new)[0], strict=True)
        for was, entry in zip(then.entries, now.entries, strict=True)
        if was.conclusion != entry.conclusion
    ]


def _flips(old: Choice, new: Choice) -> list[Flip]:
    before, after = ([row for table in rows_of(choice) for row in table] for choice in (old, new))
    return [
        Flip(now.name, axis, was, tally, now.caveats)
        for then, now in zip(before, after, strict=True)
        for (axis, was), tally in zip(then.tallies.items(), now.tallies.values(), strict=True)
        if was.conclusion != tally.conclusion
    ]
