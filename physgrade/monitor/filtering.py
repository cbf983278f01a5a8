"""The filter box of the overview and of Compare."""

import re
from collections.abc import Sequence

from physgrade.scoring.names import matches


def fitting(cells: Sequence[str], query: str) -> list[str]:
    """The cells that fit every word of the query, in any letter case. `a, b` is one word, and means either.

    A word is a glob, a folder's whole name, or else any piece of text.
    """
    folders = {folder for cell in cells for folder in cell.lower().split("/")}

    def fits(name: str, word: str) -> bool:
        if word in folders:  # This way `makovian` leaves out `non_makovian`.
            return word in name.split("/")
        return word in name or matches(name, [word])

    words = [list(filter(None, word.split(","))) for word in re.sub(r"\s*,\s*", ",", query.lower()).split()]
    return [cell for cell in cells if all(any(fits(cell.lower(), w) for w in either) for either in words if either)]
