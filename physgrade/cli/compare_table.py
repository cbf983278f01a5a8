"""A comparison's one table, with a section for each robot, for a terminal and for a paper."""

from physgrade.analysis.compare import text
from physgrade.analysis.compare.comparison import Comparison, Entry
from physgrade.cli import documents, latex
from physgrade.cli.documents import Footnotes, Table


def as_plain(comparison: Comparison) -> str:
    table, notes = _table(comparison, Footnotes())
    findings = documents.plain([], text.findings(comparison))
    notes = [*notes, text.explanation(comparison), _signature(comparison)]
    return "\n\n".join([documents.plain_table(table), findings, documents.plain([], notes)])


def as_markdown(comparison: Comparison) -> str:
    table, notes = _table(comparison, Footnotes())
    notes = [*text.findings(comparison), *notes, text.explanation(comparison), _signature(comparison)]
    return documents.markdown([table], notes)


def as_latex(comparison: Comparison) -> str:
    table, notes = _table(comparison, Footnotes("†{}"))  # in a paper, [1] would read as a citation
    caption = f"{table.title}. {text.explanation(comparison)}"
    return latex.floating(table, caption, [*notes, _signature(comparison)], comments=text.findings(comparison))


def _table(comparison: Comparison, footnotes: Footnotes) -> tuple[Table, list[str]]:
    # Beside both shares, a column for levels would fit neither a terminal nor a page. Its few intervals become notes.
    measures = comparison.measures[:2]
    header = ["method", "clips"]
    for measure in measures:
        header += [f"{measure} %"] * (measure != "levels") + [text.difference_heading(measure, comparison)]

    def line(entry: Entry) -> list[str]:
        numbers = [f"{entry.n_clips:,}"]
        for measure in measures:
            numbers += [text.share_text(entry.share(measure))] * (measure != "levels")
            numbers.append(text.difference_text(entry.differences.get(measure)) if entry.conclusion else "")
        notes = list(entry.caveats)
        if entry.rests_on_levels and "levels" not in measures:
            notes.append(f"by levels, net worse % is {text.difference_text(entry.differences['levels'])}")
        return [entry.name, *numbers, f"{entry.conclusion or ''} {footnotes.marks(notes)}".strip()]

    rows = []
    for group in comparison.groups:
        heading = f"{group.name} {footnotes.marks(group.caveats)}".strip()
        rows += [[heading]] * bool(heading) + [line(entry) for entry in group.entries]
    title = f"{comparison.baseline if comparison.is_against_real else 'Each method'} against {comparison.against}"
    return Table(title, [*header, "conclusion"], rows, left=(0, len(header))), [*footnotes.lines, *comparison.notes]


def _signature(comparison: Comparison) -> str:
    return f"Signature: {comparison.signature.text}"
