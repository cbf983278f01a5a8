"""The exit code of `--fail-on-worse`."""

from collections.abc import Sequence

from physgrade.cli.terminal import note
from physgrade.wording import counted

_FOUND_WORSE, _COULD_NOT_CHECK = 3, 1
_MOST_REASONS = 5


def exit_code(found_worse: bool, unchecked: Sequence[str]) -> int:
    """`unchecked` has a sentence for each thing that could not be checked. They are printed."""
    if unchecked:
        lines, rest = list(unchecked[:_MOST_REASONS]), unchecked[_MOST_REASONS:]
        lines += [f"And {counted(len(rest), 'other')}, which the JSON lists."] if rest else []
        note("\n  ".join(["--fail-on-worse could not check everything. See `physgrade status`.", *lines]))
    return _FOUND_WORSE if found_worse else _COULD_NOT_CHECK if unchecked else 0
