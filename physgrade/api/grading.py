"""Grading clips in memory, as in a training loop: no files, and no Prefect."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import orjson

from physgrade.api.arguments import AnyPath
from physgrade.errors import InputError
from physgrade.scoring.axes import AXES, AXIS_NAMES
from physgrade.scoring.cell import Scores
from physgrade.scoring.formats.in_memory import table_of_records
from physgrade.scoring.names import are_known_to_differ, cell_in
from physgrade.scoring.records import scored_lines
from physgrade.store.settings import load_thresholds

Record = Mapping[str, Any]


def grade(
    clips: Sequence[Record], *, real: Sequence[Record] = (), thresholds: AnyPath | None = None
) -> list[dict[str, Any]]:
    pass
