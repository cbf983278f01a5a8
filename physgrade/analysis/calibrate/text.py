"""The proposed thresholds file: the user's own, word for word, and after it the sections that change something."""

import glob
import textwrap
from itertools import groupby

from physgrade.analysis.calibrate.footage import Group
from physgrade.analysis.calibrate.report import Change
from physgrade.scoring.names import matches, parts_of
from physgrade.scoring.thresholds import toml_value
from physgrade.scoring.thresholds_file import DEFAULTS_TEXT, ThresholdsFile

_WIDTH = 118
_PREFACE = "Thresholds for physgrade. Every key that is not set here has the value that `physgrade thresholds` prints."
_SAME_CELLS = "These values win over those above for the same cells. The last slash only keeps the names apart."


def thresholds_text(present: ThresholdsFile, proposed: list[tuple[Group, list[Change]]]) -> str:
    if not any(changes for _, changes in proposed):
        return present.text or DEFAULTS_TEXT  # A file that sets nothing would be taken for a failed save.
    blocks = [present.text.strip() or _comment(_PREFACE)]
    every_cell = [cell for group, _ in proposed for cell in group.cells]
    for group, changes in proposed:
        if not changes:
            continue
        reader = f", as measured by {group.reader}" if group.reader else ""
        rate = f", at {group.fps:g} fps" if group.fps else ""
        blocks.append(_comment(f"From `physgrade calibrate`, for {group.name}{reader}{rate}."))
        for cells in _globs(group, every_cell):
            if cells in present.overrides:
                blocks.append(_comment(_SAME_CELLS))
            while cells in present.overrides:
                cells += "/"
            for section, in_section in groupby(changes, lambda change: change.section):
                lines = (f"{_comment(c.basis)}\n{c.key} = {toml_value(c.value)}" for c in in_section)
                blocks.append("\n".join([f"[cells.{toml_value(cells)}.{section}]", *lines]))
    return "\n\n".join(blocks) + "\n"


def _globs(group: Group, every_cell: list[str]) -> list[str]:
    """One that takes in later methods too, if it fits this group alone. Otherwise one for each cell."""
    parts = parts_of(group.cells[0])
    shared = "*/" + glob.escape("{embodiment}/output/{view}/{model}".format_map(parts))
    if {cell for cell in every_cell if matches(cell, [shared])} == set(group.cells):
        return [shared]
    return [glob.escape(cell) for cell in group.cells]


def _comment(text: str) -> str:
    """A name from the data cannot leave the comment."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    return "\n".join(f"# {line}" for line in textwrap.wrap(printable, _WIDTH, break_long_words=False))
