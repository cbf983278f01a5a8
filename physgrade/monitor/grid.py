"""All cells as a grid: a column a method, a row a setup."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from physgrade.scoring.names import BASELINE_METHOD, CELL_PARTS, dataset_path, parts_of, under_method
from physgrade.store.records import CellRecord
from physgrade.wording import caveats, share

# Where each darker shade begins, in percent of clips that are severe or broken.
SHADE_EDGES = (5, 10, 20, 35, 50, 75)


@dataclass(frozen=True)
class Square:
    record: CellRecord
    row: Mapping[str, Any] | None  # of cells.parquet; None without scores
    notes: list[int]  # numbers in the grid's `notes`

    @property
    def shade(self) -> int:
        """By the share as it is printed, so that the number and the legend agree."""
        assert self.row
        return bisect_right(SHADE_EDGES, round(100 * self.row["n_severe"] / self.row["n_clips"]))


@dataclass(frozen=True)
class Setup:
    group: str  # its embodiment, where the cell is in the dataset's layout
    labels: list[str]
    squares: dict[str, Square]  # by method

    @property
    def real(self) -> str:
        """The ground truth's share; a range where the methods' ground truths differ."""
        rows = [square.row for square in self.squares.values() if square.row and square.row["gt_n_clips"]]
        rows.sort(key=lambda row: row["gt_n_severe"] / row["gt_n_clips"])
        ends = dict.fromkeys(share(row["gt_n_severe"], row["gt_n_clips"]) for row in rows[:1] + rows[-1:])
        return " to ".join(ends) or "none"


@dataclass(frozen=True)
class Grid:
    methods: list[str]  # the baseline first
    setups: list[Setup]
    notes: dict[str, int]  # each lost or unreliable axis, with its number
    n_cells: int


def grid_of(cells: Sequence[CellRecord], rows: Mapping[str, Mapping[str, Any]]) -> Grid:
    setups: dict[str, Setup] = {}
    notes: dict[str, int] = {}
    for cell in sorted(cells, key=lambda cell: under_method(cell.cell, "")):
        row = rows.get(cell.cell) if cell.scores else None
        row = row if row and row["signature"] else None
        numbers = [notes.setdefault(caveat, len(notes) + 1) for caveat in caveats(row)] if row else []
        setup = setups.setdefault(under_method(cell.cell, ""), _setup_of(cell.cell))
        setup.squares[str(parts_of(cell.cell)["method"])] = Square(cell, row, numbers)
    methods = {method for setup in setups.values() for method in setup.squares}
    ordered = sorted(methods, key=lambda method: (method != BASELINE_METHOD, method))
    return Grid(ordered, list(setups.values()), notes, len(cells))


def _setup_of(cell: str) -> Setup:
    parts = parts_of(cell)
    if not parts["split"]:
        return Setup("", [cell.partition("/")[2]], {})
    embodiment, *labels = (str(parts[part]) for part in CELL_PARTS[1:])
    return Setup(cell.removesuffix(dataset_path(cell)) + embodiment, labels, {})
