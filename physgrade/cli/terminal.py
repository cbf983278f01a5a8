"""Writing to the terminal. Results go to standard output, and everything else to standard error."""

import re
import sys
from collections.abc import Container, Iterable, Sequence
from typing import TextIO

import orjson

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str = "") -> None:
    _write(sys.stdout, text)


def note(text: str) -> None:
    _write(sys.stderr, text)


def say_json(content: object) -> None:
    sys.stdout.buffer.write(orjson.dumps(content, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left: Container[int] = (0,)) -> str:
    """Plain columns, so that a long name is never cut. Those numbered in `left` are aligned left."""
    lines = [header, *([str(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(text.ljust(widths[i]) if i in left else text.rjust(widths[i]) for i, text in enumerate(line)).rstrip()
        for line in lines
    )


def _write(stream: TextIO, text: str) -> None:
    """Names and causes come from the data, and must not steer the terminal."""
    encoding = stream.encoding or "utf-8"
    safe = _CONTROL_CHARACTERS.sub("\ufffd", text).encode(encoding, "replace").decode(encoding)
    print(safe, file=stream, flush=True)
