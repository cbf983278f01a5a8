"""All cells as a grid: a column a method, a row a setup."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from physgrade.scoring.names import BASELINE_METHOD, CELL_PARTS, dataset_path, parts_of, under_method
from physgrade.store.records import CellRecord
from physgrade.wording import absent_axes_notes, caveats, percent

Measure = Literal["severe", "flagged"]
Row = Mapping[str, Any]  # of cells.parquet

# Where each darker shade begins, in percent.
SHADE_EDGES = (5, 10, 20, 35, 50, 75)


@dataclass(frozen=True)
class Square:
    record: CellRecord
    row: Row | None  # None without scores
    pct: float | None  # None if the cell lacks this measure
    real_pct: float | None
    notes: list[int]  # numbers in the grid's `notes`

    @property
    def shade(self) -> int:
        """By the share as it is printed, so that the number and the legend agree."""
        return bisect_right(SHADE_EDGES, round(self.pct or 0))


@dataclass(frozen=True)
class Setup:
    group: str  # its embodiment, where the cell is in the dataset's layout
    labels: list[str]
    squares: dict[str, Square]  # by method

    @property
    def real(self) -> str:
        """The ground truth's share; a range where the methods' ground truths differ."""
        shares = sorted(square.real_pct for square in self.squares.values() if square.real_pct is not None)
        return " to ".join(dict.fromkeys(map(percent, shares[:1] + shares[-1:]))) or "none"


@dataclass(frozen=True)
class Grid:
    methods: list[str]  # the baseline first
    setups: list[Setup]
    notes: dict[str, int]  # the caveats of some cells, each with its number
    common_notes: list[str]  # said once, and marked on no cell
    n_cells: int


def grid_of(cells: Sequence[CellRecord], rows: Mapping[str, Row], measure: Measure) -> Grid:
    scored = {cell.cell: row for cell in cells if cell.scores and (row := rows.get(cell.cell)) and row["signature"]}
    caveats_of = {cell: caveats(row) for cell, row in scored.items()}
    counts = Counter(caveat for found in caveats_of.values() for caveat in found)
    common = [caveat for caveat, count in counts.items() if count == len(scored) > 1]
    setups: dict[str, Setup] = {}
    notes: dict[str, int] = {}
    for key, cell in sorted(((under_method(cell.cell, ""), cell) for cell in cells), key=lambda pair: pair[0]):
        own = [caveat for caveat in caveats_of.get(cell.cell, []) if caveat not in common]
        numbers, row = [notes.setdefault(caveat, len(notes) + 1) for caveat in own], scored.get(cell.cell)
        setup = setups[key] = setups.get(key) or _setup_of(cell.cell)
        pct, real_pct = _shares(row, measure) if row else (None, None)
        setup.squares[str(parts_of(cell.cell)["method"])] = Square(cell, row, pct, real_pct, numbers)
    methods = {method for setup in setups.values() for method in setup.squares}
    ordered = sorted(methods, key=lambda method: (method != BASELINE_METHOD, method))
    said_once = absent_axes_notes(scored.values()) + [f"In every cell, {caveat.rstrip('.')}" for caveat in common]
    return Grid(ordered, list(setups.values()), notes, said_once, len(cells))


def _shares(row: Row, measure: Measure) -> tuple[float | None, float | None]:
    """Of the generated clips and of real footage, in percent."""
    if measure == "flagged":
        return row["pct_flagged"], row["gt_pct_flagged"]
    real = 100 * row["gt_n_severe"] / row["gt_n_clips"] if row["gt_n_clips"] else None
    return 100 * row["n_severe"] / row["n_clips"], real


def _setup_of(cell: str) -> Setup:
    parts = parts_of(cell)
    if not parts["split"]:
        return Setup("", [cell.partition("/")[2]], {})
    embodiment, *labels = (str(parts[part]) for part in CELL_PARTS[1:])
    return Setup(cell.removesuffix(dataset_path(cell)) + embodiment, labels, {})
