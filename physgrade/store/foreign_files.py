"""Keeping a run from writing over scores in the output folder that physgrade did not write."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import orjson

from physgrade.errors import SetupError
from physgrade.store.output import OutputFolder, scored_path, summary_path
from physgrade.store.records import CellRecord
from physgrade.wording import counted

_LONGEST_RECORD = 2**26
# For each file, a key that marks anyone's scores, and one that only physgrade adds to them.
_SCORED_KEYS, _SUMMARY_KEYS = ("physics_severity", "unmeasured"), ("n_clips", "signature")


def require_no_foreign_files(out: OutputFolder, cells: Iterable[str], known: Mapping[str, CellRecord]) -> None:
    """Where the folder has a record of writing a cell, a file that holds no scores is ours and damaged."""
    foreign = []
    for cell in cells:
        has_written = bool(cell in known and known[cell].scores)
        for path, (scores_key, own_key) in ((scored_path(cell), _SCORED_KEYS), (summary_path(cell), _SUMMARY_KEYS)):
            keys = _keys_in(out.root / path)
            if keys is not None and own_key not in keys and (scores_key in keys or not has_written):
                foreign.append(path)
    if foreign:
        raise SetupError(
            f"{out.root} has {counted(len(foreign), 'file')} of scores that physgrade did not write, "
            f"such as {foreign[0]}.\nChoose another --out, or add --replace to write over them for good."
        )


def _keys_in(path: Path) -> set[str] | None:
    """Of a JSON file, or of the first record of a JSON Lines file. None if there is nothing to lose."""
    try:
        with path.open("rb") as file:
            start = file.readline(_LONGEST_RECORD) if path.suffix == ".jsonl" else file.read(_LONGEST_RECORD)
    except PermissionError:
        return set() if path.is_file() else None
    except OSError:
        return None
    try:
        record = orjson.loads(start)
    except orjson.JSONDecodeError:
        return set() if start else None
    return set(record) if isinstance(record, dict) else set()
