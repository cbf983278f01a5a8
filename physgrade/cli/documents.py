"""Tables with notes, for a terminal and Markdown. Names come from the data, and stay text in each."""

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
    rows: Sequence[Sequence[str]]  # a row of one text is the heading of a section
    left: Sequence[int]  # the columns of text; the others hold numbers


class Footnotes:
    def __init__(self, mark: str = "[{}]") -> None:
        self._mark = mark.format
        self._numbers: dict[str, int] = {}

    def marks(self, texts: Iterable[str]) -> str:
        numbers = sorted(self._numbers.setdefault(text, len(self._numbers) + 1) for text in texts)
        return "".join(map(self._mark, numbers))

    @property
    def lines(self) -> list[str]:
        return [f"{self._mark(number)} {text}" for text, number in self._numbers.items()]


def plain(tables: Sequence[Table], notes: Sequence[str]) -> str:
    parts = [f"{t.title}\n\n{plain_table(t)}" for t in tables]
    lines = [textwrap.fill(note, _WIDTH, break_long_words=False, break_on_hyphens=False) for note in notes]
    return "\n\n".join(filter(None, [*parts, "\n".join(lines)]))


def plain_table(t: Table) -> str:
    """Without its title. The rows of a section are indented."""
    indent = "  " * any(len(row) == 1 for row in t.rows)
    rows = [_each(one_line, [indent + row[0], *row[1:]]) for row in t.rows if len(row) > 1]
    lines = iter(table(_each(one_line, t.header), rows, t.left).split("\n"))
    return "\n".join([next(lines), *(one_line(row[0]) if len(row) == 1 else next(lines) for row in t.rows)])


def markdown(tables: Sequence[Table], notes: Sequence[str]) -> str:
    parts = []
    for t in tables:
        rule = [":--" if column in t.left else "--:" for column in range(len(t.header))]
        rows = [_each(_markdown_text, t.header), rule, *(_markdown_row(row, len(t.header)) for row in t.rows)]
        parts += [f"### {_markdown_text(t.title)}", "\n".join(f"| {' | '.join(row)} |" for row in rows)]
    return "\n\n".join([*parts, *map(_markdown_text, notes)])


def spreadsheet_text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from taking it for a formula."""
    text = one_line(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def one_line(text: str) -> str:
    return re.sub(r"[\t\n\r]", " ", text)


def _each(change: Callable[[str], str], row: Iterable[str]) -> list[str]:
    return list(map(change, row))


def _markdown_row(row: Sequence[str], width: int) -> list[str]:
    return [f"**{_markdown_text(row[0])}**", *[""] * (width - 1)] if len(row) == 1 else _each(_markdown_text, row)


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&#~$@]", r"\\\g<0>", one_line(text))
