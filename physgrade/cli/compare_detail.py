"""The details of a comparison as tables: each cell, method and axis, and the clips that are in no pair."""

from physgrade.analysis.compare.comparison import OMISSIONS, Comparison, LeftOut, Row, Tally
from physgrade.analysis.compare.text import DETAIL_EXPLANATION, difference_text, share_text
from physgrade.cli.documents import Footnotes, Table
from physgrade.wording import p_text, without_codes

_NUMBERS = ["pairs", "worse", "tied", "better", "net worse %", "p (Holm)", "conclusion"]
_SHARES = ["severe %", "baseline %", "real %"]


def tables_of(comparison: Comparison, by_axis: bool) -> tuple[list[Table], list[str]]:
    """The methods come last, where a terminal leaves them in sight."""
    footnotes, against = Footnotes(), f"against {comparison.baseline}"

    def overall(title: str, heading: str, rows: list[Row]) -> Table:
        header = [heading, *_NUMBERS, *_SHARES, "left out", "axes that differ", "caveats"]
        lines = [
            [row.name, *_numbers(row.overall), str(len(row.left_out)), _differing(row), footnotes.marks(row.caveats)]
            for row in rows
        ]
        return Table(title, header, lines, left=(0, 7, 12, 13))

    def on_axes(title: str, heading: str, rows: list[Row]) -> Table:
        lines = [
            [row.name, axis, *_numbers(row.axes[axis]), footnotes.marks(row.caveats)]
            for row in rows
            for axis in comparison.axes
        ]
        return Table(title, [heading, "axis", *_NUMBERS, *_SHARES, "caveats"], lines, left=(0, 1, 8, 12))

    tables = [
        *([on_axes(f"Each cell {against}, by axis", "cell", comparison.cells)] if by_axis else []),
        overall(f"Each cell {against}", "cell", comparison.cells),
        on_axes(f"Each method {against}, by axis", "method", comparison.methods),
        overall(f"Each method {against}, over all its cells", "method", comparison.methods),
    ]
    return tables, _notes(comparison, footnotes)


def for_a_paper(comparison: Comparison, by_axis: bool) -> tuple[list[Table], list[str]]:
    """Narrow enough for a page, and with the methods first."""
    footnotes, against = Footnotes(), f"against {comparison.baseline}"
    header = ["", "pairs", "worse/tied/better", *_NUMBERS[4:], "severe %", "base", "real"]

    def line(name: str, tally: Tally, caveats: list[str]) -> list[str]:
        pairs, *_, net, p, conclusion, severe, baseline, real = _numbers(tally)
        counts, marked = f"{tally.worse}/{tally.tied}/{tally.better}", f"{conclusion} {footnotes.marks(caveats)}"
        return [name, pairs, counts, net, p, marked.strip(), severe, baseline.split()[0], real.split()[0]]

    def table(title: str, rows: list[Row], axis: str | None = None) -> Table:
        return Table(title, header, [line(row.name, row.tallies[axis], row.caveats) for row in rows], left=(0, 5))

    tables = []
    for kind, rows, axes in (
        ("method", comparison.methods, comparison.axes),
        ("cell", comparison.cells, comparison.axes * by_axis),
    ):
        tables += [table(f"Each {kind} {against}", rows), *(table(f"Each {kind}, on {a}", rows, a) for a in axes)]
    return tables, _notes(comparison, footnotes)


def left_out_of(comparison: Comparison) -> list[tuple[Row, LeftOut]]:
    return [(row, clip) for row in comparison.cells for clip in row.left_out]


def left_out_table(comparison: Comparison) -> tuple[list[Table], list[str]]:
    rows = [[row.method, clip.video, clip.kind, without_codes(clip.reason)] for row, clip in left_out_of(comparison)]
    title = f"Clips left out of the comparison with {comparison.baseline}"
    tables = [Table(title, ["method", "video", "kind", "reason"], rows, left=range(4))] if rows else []
    notes = [] if rows else ["No clip was left out."]
    return tables, [*notes, *comparison.notes, f"Signature: {comparison.signature.text}"]


def _notes(comparison: Comparison, footnotes: Footnotes) -> list[str]:
    notes = [*footnotes.lines, *comparison.notes, *_left_out_note(comparison), DETAIL_EXPLANATION]
    return [*notes, f"Signature: {comparison.signature.text}"]


def _numbers(tally: Tally) -> list[str]:
    return [
        *(f"{count:,}" for count in (tally.n_pairs, tally.worse, tally.tied, tally.better)),
        difference_text(tally.net_worse),
        p_text(tally.p_holm),
        tally.conclusion,
        *(share_text(share) for share in (tally.severe, tally.baseline_severe, tally.gt_severe)),
    ]


def _differing(row: Row) -> str:
    found = (f"{axis} {tally.conclusion}" for axis, tally in row.axes.items() if tally.conclusion != "inconclusive")
    return ", ".join(found) or "-"


def _left_out_note(comparison: Comparison) -> list[str]:
    rows = comparison.methods
    counts = {kind: sum(row.n_left_out(kind) for row in rows) for kind in OMISSIONS}
    listed = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    return [f"Left out, of both sides and over all methods: {listed}."] if listed else []
