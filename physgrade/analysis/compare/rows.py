"""Each method against the baseline, on the same episodes."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

import numpy as np

from physgrade.analysis.cells import Cells, Clips, ScoredCell
from physgrade.analysis.compare import caveats
from physgrade.analysis.compare.comparison import Row, Signature
from physgrade.analysis.compare.episodes import Episodes
from physgrade.analysis.compare.pairs import Pairs, pair
from physgrade.analysis.compare.tally import Evidence, conclude, weigh
from physgrade.errors import SetupError
from physgrade.scoring.axes import AXIS_NAMES
from physgrade.scoring.names import matches, parts_of, under_method


def method_of(cell: str) -> str:
    return parts_of(cell)["method"] or cell


def compare(cells: Cells, baseline: str, globs: Sequence[str] = ()) -> tuple[list[Row], list[Row]]:
    """The methods' rows and the cells'. `globs` choose among the methods' cells; the baseline's follow from those."""
    chosen = _chosen(cells, baseline, globs)
    pairs = {name: pair(cells[name], cells.get(under_method(name, baseline))) for name in chosen}
    by_method = defaultdict(list)
    for name in chosen:
        by_method[method_of(name)].append(name)

    evidence = _each_alone(pairs)
    rows = {name: _row(method_of(name), [pairs[name]], evidence[name], name, baseline) for name in chosen}
    for name, row in rows.items():
        row.caveats.extend(caveats.of_cell(pairs[name]))

    baselines = [cell for name, cell in cells.items() if cell and method_of(name) == baseline]
    episodes = Episodes({p.baseline.name: p.baseline.clips for p in pairs.values() if p.baseline}.values())
    methods, pooled_evidence = [], []
    for method, names in sorted(by_method.items()):
        its_pairs = [pairs[name] for name in names]
        pooled_evidence.append(_pooled(its_pairs, episodes))
        methods.append(_row(method, its_pairs, pooled_evidence[-1], None, baseline))
        expected = (under_method(cell.name, method) for cell in baselines)
        n_absent = sum(name not in cells and (not globs or matches(name, globs)) for name in expected)
        methods[-1].caveats.extend(caveats.of_method([rows[name] for name in names], n_absent))

    _conclude(methods, pooled_evidence)
    _conclude(list(rows.values()), [evidence[name] for name in rows])
    return methods, list(rows.values())


def signature_of(cells: Sequence[ScoredCell], source: str | None, commits: set[str]) -> Signature:
    inputs = " ".join(f"{cell.name} {cell.signature['inputs']}" for cell in sorted(cells, key=lambda cell: cell.name))
    return Signature(
        source,
        sorted(commits),
        hashlib.sha256(inputs.encode()).hexdigest()[:12],
        sorted({cell.signature["thresholds"] for cell in cells}),
        sorted({cell.signature["rules"] for cell in cells}),
    )


def _chosen(cells: Cells, baseline: str, globs: Sequence[str]) -> list[str]:
    methods = sorted({method_of(name) for name, cell in cells.items() if cell})
    if baseline not in methods:
        other_way = f", or name one of these with --baseline: {', '.join(methods)}" if len(methods) > 1 else ""
        raise SetupError(f"No cell of the baseline {baseline!r} has scores. Score it into this folder{other_way}.")
    others = sorted(name for name in cells if method_of(name) != baseline)
    if not others:
        raise SetupError(f"Only the baseline {baseline!r} has scores. Score another method's cells, then compare.")
    for glob in globs:
        if not any(matches(name, [glob]) for name in others):
            raise SetupError(
                f"--cells {glob!r} matches no cell outside the baseline. Their names look like {others[0]}."
            )
    return [name for name in others if not globs or matches(name, globs)]


def _each_alone(cells: dict[str, Pairs]) -> dict[str, list[Evidence]]:
    """Cells of one size are weighed in one call, since numpy's overhead is most of a small cell's cost."""
    by_size = defaultdict(list)
    for name, pairs in cells.items():
        by_size[pairs.levels.shape, pairs.real_levels.shape].append(name)
    evidence: dict[str, list[Evidence]] = {}
    for names in by_size.values():
        rows = iter(weigh(*map(np.vstack, zip(*(cells[name].all_levels for name in names), strict=True))))
        evidence |= {name: list(islice(rows, len(cells[name].levels))) for name in names}
    return evidence


def _pooled(cells: list[Pairs], episodes: Episodes) -> list[Evidence]:
    nothing = Clips("")
    ours, theirs, lost, at_worst, real = map(np.hstack, zip(*(pairs.all_levels for pairs in cells), strict=True))
    return weigh(
        ours,
        theirs,
        lost,
        at_worst,
        real,
        np.hstack([episodes.of(pairs.baseline.clips if pairs.baseline else nothing) for pairs in cells]),
        np.hstack([episodes.of((pairs.reference and pairs.reference.real) or nothing) for pairs in cells]),
    )


def _row(method: str, cells: list[Pairs], evidence: list[Evidence], cell: str | None, baseline: str) -> Row:
    overall, *axes = (found.tally for found in evidence)
    too_smooth = [pairs.n_too_smooth for pairs in cells if pairs.n_too_smooth]
    reference = cells[0].reference if cell else None
    return Row(
        method=method,
        cell=cell,
        baseline_cell=cell and under_method(cell, baseline),
        band_source=reference.row["band_source"] if reference else None,
        n_cells=sum(bool(pairs.levels.any()) for pairs in cells),
        overall=overall,
        axes=dict(zip(AXIS_NAMES, axes, strict=True)),
        n_too_smooth=sum(ours for ours, _ in too_smooth) if too_smooth else None,
        baseline_n_too_smooth=sum(theirs for _, theirs in too_smooth) if too_smooth else None,
        left_out=[clip for pairs in cells for clip in pairs.left_out],
        caveats=[],
    )


def _conclude(rows: list[Row], evidence: list[list[Evidence]]) -> None:
    """Severity makes one table, and all the axes together another."""
    for row in conclude([found[0] for found in evidence]):
        rows[row].caveats.append(caveats.withheld(None))
    for place in conclude([on_axis for found in evidence for on_axis in found[1:]]):
        row, axis = divmod(place, len(AXIS_NAMES))
        rows[row].caveats.append(caveats.withheld(AXIS_NAMES[axis]))
