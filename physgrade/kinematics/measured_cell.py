"""A measured cell on disk: its raw files, and the receipt that says what they were made from."""

import os
from pathlib import Path

from pydantic import BaseModel

from physgrade.errors import InputError
from physgrade.scoring.names import RAW_FILES, RESULTS
from physgrade.store.files import file_hash, write_atomically
from physgrade.store.output import read_model
from physgrade.versions import FORMAT_VERSION

RECEIPT = "measured.json"
ROLES = ("gt", "pred")
_RAW_PATHS = [f"{role}/{name}" for role in ROLES for name in RAW_FILES]


class Receipt(BaseModel):
    format_version: int = FORMAT_VERSION
    signature: str  # of the metrics' version, the robot and the poses
    robot_hash: str
    n_clips: dict[str, int] = {}  # by role, failed ones included
    failures: dict[str, list[str]] = {}  # by role
    warnings: list[str] = []
    files: dict[str, str] = {}  # the hash of each, by its path below the cell
    replaces: dict[str, str] = {}  # earlier files of ours, which a killed run may have left in place

    @property
    def error(self) -> str | None:
        """Without one good clip in each of its folders, a cell cannot be scored."""
        for role, failures in self.failures.items():
            if len(failures) == self.n_clips.get(role):
                return f"none of its {'ground-truth' if role == 'gt' else 'generated'} clips could be measured."
        return None


class CellFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def receipt(self) -> Receipt | None:
        """None if it is absent or damaged."""
        return read_model(Receipt, self._folder / RECEIPT)

    def holds(self, receipt: Receipt) -> bool:
        return all(file_hash(self._folder / path) == digest for path, digest in receipt.files.items())

    def land(self, staged: Path, receipt: Receipt) -> None:
        """Moves the files in. `score` sees the old cell, no cell, or the new one, wherever this is killed.

        That is because a cell is a folder with pred/results.jsonl, and that file goes first and comes last.
        """
        ours = self._replaceable(receipt)
        self._write(receipt.model_copy(update={"signature": "", "replaces": ours}))
        for path in reversed(_results_last(ours)):
            (self._folder / path).unlink()
        for path in _results_last(receipt.files):
            (self._folder / path).parent.mkdir(exist_ok=True)
            (staged / path).replace(self._folder / path)
        self._write(receipt)

    def _replaceable(self, receipt: Receipt) -> dict[str, str]:
        """The files that are there and that we wrote. Nobody else's is ever removed or written over."""
        earlier = self.receipt()
        known = [receipt.files, *([earlier.files, earlier.replaces] if earlier else [])]
        ours = {}
        for path in _RAW_PATHS:
            if not os.path.lexists(self._folder / path):
                continue
            if (digest := file_hash(self._folder / path)) and any(files.get(path) == digest for files in known):
                ours[path] = digest
            elif path in receipt.files or path.startswith("pred/"):
                raise InputError(
                    f"{path} is in the output folder already, and `measure` did not write it as it is now. "
                    "Move or delete it, or choose another --out."
                )
        return ours

    def _write(self, receipt: Receipt) -> None:
        write_atomically(self._folder / RECEIPT, receipt.model_dump_json(indent=2).encode(), b"\n")


def _results_last(files: dict[str, str]) -> list[str]:
    return sorted(files, key=lambda path: (path.endswith(RESULTS), path))
