"""The cells that a comparison is about, each paired with the baseline's."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from physgrade.analysis.cells import Cells, ScoredCell
from physgrade.analysis.compare import caveats
from physgrade.analysis.compare.pairs import Pairs, pair
from physgrade.errors import SetupError
from physgrade.scoring.names import matches, parts_of, under_method


def method_of(cell: str) -> str:
    return parts_of(cell)["method"] or cell


def by_method(cells: Iterable[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name in cells:
        found[method_of(name)].append(name)
    return dict(sorted(found.items()))


def scored_methods(cells: Cells) -> list[str]:
    return list(by_method(name for name, cell in cells.items() if cell and not _is_missing(cell)))


def _is_missing(cell: ScoredCell | None) -> bool:
    """A cell that `whatif` has scored in memory has no state."""
    return cell is not None and cell.row.get("state") == "missing"


@dataclass(frozen=True)
class Choice:
    cells: Cells  # all that are still in the source, chosen or not
    baseline: str
    globs: Sequence[str]
    baseline_cells: list[str]  # those that are chosen, or that a chosen cell is held against
    pairs: dict[str, Pairs]  # by the chosen cells of the other methods
    caveats: dict[str, list[str]]  # by the same

    @classmethod
    def of(cls, cells: Cells, baseline: str, globs: Sequence[str] = ()) -> Self:
        """Raises SetupError if the baseline has no scores, or a glob matches nothing."""
        cells = {name: cell for name, cell in sorted(cells.items()) if not _is_missing(cell)}
        methods = scored_methods(cells)
        if baseline not in methods:
            other_way = f", or name one of these with --baseline: {', '.join(methods)}" if methods else ""
            raise SetupError(f"No cell of the baseline {baseline!r} has scores. Score it into this folder{other_way}.")
        for glob in globs:
            if glob not in cells and not any(matches(name, [glob]) for name in cells):
                raise SetupError(f"--cells {glob!r} matches no cell. Their names look like {max(cells)}.")
        chosen = [name for name in cells if not globs or name in globs or matches(name, globs)]
        others = [name for name in chosen if method_of(name) != baseline]
        pairs = {name: pair(cells[name], cells.get(under_method(name, baseline))) for name in others}
        baseline_cells = sorted({under_method(name, baseline) for name in chosen} & set(cells))
        return cls(
            cells, baseline, globs, baseline_cells, pairs, {name: caveats.of_cell(p) for name, p in pairs.items()}
        )

    def caveats_of(self, names: Sequence[str], baseline_cells: Iterable[str]) -> list[str]:
        """Of those cells of one method together, which should have been one for each of `baseline_cells`."""
        expected = (under_method(name, method_of(names[0])) for name in baseline_cells if self.cells[name])
        n_absent = sum(name not in self.cells and (not self.globs or matches(name, self.globs)) for name in expected)
        return caveats.of_method([self.caveats[name] for name in names], n_absent)
