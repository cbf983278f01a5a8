"""Tables with notes, for a terminal, Markdown and LaTeX. Names come from the data, and stay text in each."""

import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from physgrade.cli.terminal import table

_WIDTH = 120


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: Sequence[int]  # the columns of text; the others hold numbers


class Footnotes:
    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def marks(self, texts: Iterable[str]) -> str:
        numbers = sorted(self._numbers.setdefault(text, len(self._numbers) + 1) for text in texts)
        return "".join(f"[{number}]" for number in numbers)

    @property
    def lines(self) -> list[str]:
        return [f"[{number}] {text}" for text, number in self._numbers.items()]


def plain(tables: Sequence[Table], notes: Sequence[str]) -> str:
    parts = [f"{t.title}\n\n{table(t.header, [_each(_one_line, row) for row in t.rows], t.left)}" for t in tables]
    lines = [textwrap.fill(note, _WIDTH, break_long_words=False, break_on_hyphens=False) for note in notes]
    return "\n\n".join(filter(None, [*parts, "\n".join(lines)]))


def markdown(tables: Sequence[Table], notes: Sequence[str]) -> str:
    parts = []
    for t in tables:
        rule = [":--" if column in t.left else "--:" for column in range(len(t.header))]
        rows = [_each(_markdown_text, t.header), rule, *(_each(_markdown_text, row) for row in t.rows)]
        parts += [f"### {_markdown_text(t.title)}", "\n".join(f"| {' | '.join(row)} |" for row in rows)]
    return "\n\n".join([*parts, *map(_markdown_text, notes)])


def latex(tables: Sequence[Table], notes: Sequence[str]) -> str:
    """A fragment. A long table is cut into pages, and a wide one shrinks to the line."""
    lines = [r"% Needs \usepackage{graphicx}."]
    for t in tables:
        columns = "".join("l" if column in t.left else "r" for column in range(len(t.header)))
        lines += [rf"\par\medskip\noindent\textbf{{{_latex_text(t.title)}}}\par\nopagebreak\smallskip"]
        for start in range(0, len(t.rows), _LATEX_ROWS):
            rows = (t.header, *t.rows[start : start + _LATEX_ROWS])
            header, *body = map(_latex_row, rows)
            lines += [
                r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\scriptsize\tabcolsep=3pt%",
                *(rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *body, r"\hline"),
                r"\end{tabular}}\par\smallskip",
            ]
    return "\n".join([*lines, *(rf"\noindent{{\footnotesize {_latex_text(note)}\par}}" for note in notes)])


def spreadsheet_text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from taking it for a formula."""
    text = _one_line(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _each(change: Callable[[str], str], row: Iterable[str]) -> list[str]:
    return list(map(change, row))


def _one_line(text: str) -> str:
    return re.sub(r"[\t\n\r]", " ", text)


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&#~$@]", r"\\\g<0>", _one_line(text))


_LATEX_ROWS, _LATEX_NAME_CHARACTERS = 24, 16
_ACCENTED = "ÀÁÂÄÇÈÉÊËÍÎÏÑÓÔÖÚÜßàáâãäåçèéêëìíîïñòóôõöøùúûü"
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\texttt{\char18}",
}


def _latex_row(row: Sequence[str]) -> str:
    name, *rest = _each(_latex_text, row)
    # A long name gets a line of its own, or the whole table would shrink. Braces keep a short one that begins with
    # [ or * from being read as an option of the line break before it.
    is_long = len(row[0]) > _LATEX_NAME_CHARACTERS
    first = rf"\multicolumn{{{len(row)}}}{{l}}{{{name}}} \\" if is_long else "{}" + name
    return " & ".join([first, *rest]) + r" \\"


def _latex_text(text: str) -> str:
    """pdfLaTeX stops at a letter that its fonts lack, so an uncommon one is written as its code point."""
    escaped = "".join(
        _LATEX.get(c, c) if " " <= c <= "~" or c in _ACCENTED else f"(U+{ord(c):04X})" for c in _one_line(text)
    )
    return re.sub(r"(?<![\w/-])-(?=\d)", "$-$", escaped).replace("--", "-{}-")
