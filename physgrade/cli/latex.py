"""Tables with notes in LaTeX that needs only graphicx. Names come from the data, and stay text."""

import re
from collections.abc import Iterator, Sequence

from physgrade.cli.documents import Table, one_line

_NEEDS = r"% Needs \usepackage{graphicx}."
_ROWS_A_PIECE, _ROWS_A_FLOAT, _NAME_CHARACTERS = 24, 40, 16
_ACCENTED = "ÀÁÂÄÇÈÉÊËÍÎÏÑÓÔÖÚÜßàáâãäåçèéêëìíîïñòóôõöøùúûü"
_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "†": r"\dag{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\texttt{\char18}",
}


def floating(table: Table, caption: str, notes: Sequence[str], comments: Sequence[str]) -> str:
    """A `table` environment for a paper, or several if it is longer than a page."""
    lines = [_NEEDS, *(f"% {_text(comment)}" for comment in comments)]
    pages = list(_pages(table.rows))
    for number, rows in enumerate(pages, 1):
        first, rest = (
            rf"\caption{{{_text(caption)}}}\label{{tab:physgrade}}",
            rf"\caption{{{_text(table.title)}, continued.}}",
        )
        lines += [r"\begin{table}[tp]", r"\centering", first if number == 1 else rest, r"\smallskip"]
        lines += _tabular(table, rows, r"\small\tabcolsep=4pt")
        if number == len(pages):
            lines += [rf"{{\scriptsize\raggedright {_text(note)}\par}}" for note in notes]
        lines.append(r"\end{table}")
    return "\n".join(lines)


def fragment(tables: Sequence[Table], notes: Sequence[str]) -> str:
    """Tables in the running text, as for an appendix. A long one is cut into pieces."""
    lines = [_NEEDS]
    for table in tables:
        lines += [rf"\par\medskip\noindent\textbf{{{_text(table.title)}}}\par\nopagebreak\smallskip"]
        for start in range(0, len(table.rows), _ROWS_A_PIECE):
            lines += _tabular(table, table.rows[start : start + _ROWS_A_PIECE], r"\scriptsize\tabcolsep=3pt")
    return "\n".join([*lines, *(rf"\noindent{{\footnotesize {_text(note)}\par}}" for note in notes)])


def _pages(rows: Sequence[Sequence[str]]) -> Iterator[Sequence[Sequence[str]]]:
    """Each ends with a section, unless the section itself is too long."""
    while len(rows) > _ROWS_A_FLOAT:
        end = max((row for row in range(1, _ROWS_A_FLOAT + 1) if len(rows[row]) == 1), default=_ROWS_A_FLOAT)
        yield rows[:end]
        rows = rows[end:]
    yield rows


def _tabular(table: Table, rows: Sequence[Sequence[str]], style: str) -> list[str]:
    """A wide one shrinks to the line."""
    count = len(table.header)
    columns = "".join("l" if column in table.left else "r" for column in range(count))
    body = [
        rf"\hline \multicolumn{{{count}}}{{l}}{{\textit{{{_text(r[0])}}}}} \\" if len(r) == 1 else _row(r) for r in rows
    ]
    return [
        rf"\noindent\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{{style}%",
        *(rf"\begin{{tabular}}{{{columns}}}", r"\hline", _row(table.header), *[r"\hline"] * (len(rows[0]) > 1)),
        *(*body, r"\hline", r"\end{tabular}}\par\smallskip"),
    ]


def _row(row: Sequence[str]) -> str:
    name, *rest = map(_text, row)
    # A long name gets a line of its own, or the whole table would shrink. Braces keep a short one that begins with
    # [ or * from being read as an option of the line break before it.
    is_long = len(row[0]) > _NAME_CHARACTERS
    first = rf"\multicolumn{{{len(row)}}}{{l}}{{{name}}} \\" if is_long else "{}" * name.startswith(("[", "*")) + name
    return " & ".join([first, *rest]) + r" \\"


def _text(text: str) -> str:
    """pdfLaTeX stops at a letter that its fonts lack, so an uncommon one is written as its code point."""
    escaped = "".join(
        _ESCAPES.get(c) or (c if " " <= c <= "~" or c in _ACCENTED else f"(U+{ord(c):04X})") for c in one_line(text)
    )
    escaped = re.sub(r"\\dag\{\}\d+", r"\\textsuperscript{\g<0>}", escaped)
    return re.sub(r"(?<![\w/-])-(?=\d)", "$-$", escaped).replace("--", "-{}-")
