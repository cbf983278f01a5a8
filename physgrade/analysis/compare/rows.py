"""The details: the sign test on levels for each cell, and for each method over all its cells, by severity and axis."""

from collections.abc import Iterable

from physgrade.analysis.compare import caveats
from physgrade.analysis.compare.choice import Choice, by_method, method_of
from physgrade.analysis.compare.comparison import Estimate, Row, Tally
from physgrade.analysis.compare.conclusions import Judgement, judge
from physgrade.analysis.compare.pairs import Pairs
from physgrade.analysis.compare.sides import SEVERITY_ROW, Contrast, Side
from physgrade.scoring.axes import AXIS_NAMES
from physgrade.scoring.names import under_method


def rows_of(choice: Choice) -> tuple[list[Row], list[Row]]:
    """The methods' rows and the cells'."""
    real = {name: pairs.rules.real(pairs.contrast.ours) for name, pairs in choice.pairs.items() if pairs.rules}
    methods = _rows(choice, real, by_method(choice.pairs).values(), are_cells=False)
    return methods, _rows(choice, real, ([name] for name in choice.pairs), are_cells=True)


def _rows(choice: Choice, real: dict[str, Side], subjects: Iterable[list[str]], are_cells: bool) -> list[Row]:
    """A row for each list of cells. Severity makes one table for Holm's adjustment, and all the axes another."""
    contrasts = {tuple(names): Contrast.joined([choice.pairs[name].contrast for name in names]) for names in subjects}
    axis_rows = range(1, 1 + len(AXIS_NAMES))
    overall, _ = judge([(contrast, SEVERITY_ROW) for contrast in contrasts.values()], ["levels"])
    on_axes = iter(judge([(contrast, row) for contrast in contrasts.values() for row in axis_rows], ["levels"])[0])
    baseline_cells = [] if are_cells else by_method(choice.cells)[choice.baseline]

    rows = []
    for (names, contrast), on_severity in zip(contrasts.items(), overall, strict=True):
        cells = [choice.pairs[name] for name in names]
        its_real = Side.joined([real[name] for name in names if name in real])
        judgements = [on_severity, *(next(on_axes) for _ in axis_rows)]
        tallies = [_tally(cells, contrast, its_real, row, judgement) for row, judgement in enumerate(judgements)]
        texts = choice.caveats_of(names, baseline_cells)
        for axis, judgement in zip((None, *AXIS_NAMES), judgements, strict=True):
            texts += caveats.of_withheld(judgement, axis) + caveats.of_mixed(judgement, axis)
        rows.append(
            Row(
                method=method_of(names[0]),
                cell=names[0] if are_cells else None,
                baseline_cell=under_method(names[0], choice.baseline) if are_cells else None,
                band_source=cells[0].rules.lender.row["band_source"] if are_cells and cells[0].rules else None,
                n_cells=sum(bool(pairs.contrast.ours.levels.any()) for pairs in cells),
                overall=tallies[0],
                axes=dict(zip(AXIS_NAMES, tallies[1:], strict=True)),
                n_too_smooth=_n_too_smooth(contrast.ours),
                baseline_n_too_smooth=_n_too_smooth(contrast.theirs),
                flagged=contrast.ours.flagged_share() if are_cells else None,
                baseline_flagged=contrast.theirs.flagged_share() if are_cells else None,
                left_out=[clip for pairs in cells for clip in pairs.left_out],
                caveats=texts,
            )
        )
    return rows


def _tally(cells: list[Pairs], contrast: Contrast, real: Side, row: int, judgement: Judgement) -> Tally:
    signs, gap = contrast.changes("levels", row), judgement.gaps.get("levels")
    return Tally(
        n_pairs=contrast.n_pairs(row),
        n_episodes=contrast.n_episodes(row),
        n_lost=sum(int(pairs.n_lost[row]) for pairs in cells),
        worse=int((signs > 0).sum()),
        tied=int((signs == 0).sum()),
        better=int((signs < 0).sum()),
        net_worse=gap and Estimate(gap.value, gap.low, gap.high),
        severe=contrast.ours.severe_share(row),
        baseline_severe=contrast.theirs.severe_share(row),
        gt_severe=real.severe_share(row),
        p_value=gap.p_value if gap else None,
        p_holm=gap.p_holm if gap else None,
        conclusion=judgement.conclusion,
    )


def _n_too_smooth(side: Side) -> int | None:
    sample = side.sample("too_smooth")
    return int(sample.sums.sum()) if sample else None
