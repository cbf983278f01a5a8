"""A measured cell on disk: its raw files, and the receipt that says what they were made from."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from physgrade.errors import InputError
from physgrade.scoring.names import RAW_FILES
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
    refusal: str | None = None  # the convention that its logs seem to follow, and the key that settles it
    jerk_ranges: dict[str, tuple[float, float]] = {}  # by role: of the smoothest clip and the roughest
    files: dict[str, str] = {}  # the hash of each, by its path below the cell
    replaces: dict[str, str] = {}  # earlier files of ours, which a killed run of release 0.1.0 left in place

    @property
    def n_failed(self) -> int:
        """A refusal fails all the clips."""
        return sum(self.n_clips.values()) if self.refusal else sum(map(len, self.failures.values()))

    @property
    def error(self) -> str | None:
        """Without one good clip in each of its folders, a cell cannot be scored."""
        if self.refusal:
            return self.refusal
        for role, failures in self.failures.items():
            if len(failures) == self.n_clips.get(role):
                return f"none of its {'ground-truth' if role == 'gt' else 'generated'} clips could be measured."
        return None


@dataclass(frozen=True)
class Outcome:
    """What one run of `measure` did with a cell."""

    cell: str
    state: Literal["measured", "reused", "failed"]
    receipt: Receipt | None  # None if nothing was written
    error: str | None = None
    notes: tuple[str, ...] = ()  # likely causes of bad scores that are not the model's

    @classmethod
    def of(cls, cell: str, state: Literal["measured", "reused"], receipt: Receipt) -> Self:
        return cls(cell, "failed" if receipt.error else state, receipt, receipt.error)


def counts_text(outcomes: list[Outcome]) -> str:
    counts = Counter(outcome.state for outcome in outcomes)
    return f"Cells: {counts['measured']} measured, {counts['reused']} reused, {counts['failed']} failed"


class CellFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def receipt(self) -> Receipt | None:
        """None if it is absent or damaged."""
        return read_model(Receipt, self._folder / RECEIPT)

    def holds(self, receipt: Receipt) -> bool:
        return all(file_hash(self._folder / path) == digest for path, digest in receipt.files.items())

    def replaceable(self, receipt: Receipt) -> list[str]:
        """The files that are there and that we wrote. Nobody else's is ever removed or written over."""
        earlier = self.receipt()
        known = [receipt.files, *([earlier.files, earlier.replaces] if earlier else [])]
        ours = []
        for path in _RAW_PATHS:
            if not os.path.lexists(self._folder / path):
                continue
            if (digest := file_hash(self._folder / path)) and any(files.get(path) == digest for files in known):
                ours.append(path)
            elif path in receipt.files or path.startswith("pred/"):
                raise InputError(
                    f"{path} is in the output folder already, and `measure` did not write it as it is now. "
                    "Move or delete it, or choose another --out."
                )
        return ours

    def write(self, receipt: Receipt) -> None:
        write_atomically(self._folder / RECEIPT, receipt.model_dump_json(indent=2).encode(), b"\n")
