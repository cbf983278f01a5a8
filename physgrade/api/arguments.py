"""The forms in which the API takes paths and globs."""

import os
from collections.abc import Sequence

AnyPath = str | os.PathLike[str]


def as_globs(cells: str | Sequence[str]) -> list[str]:
    """One glob may be given bare."""
    return [cells] if isinstance(cells, str) else list(cells)
