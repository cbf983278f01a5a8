"""A source's cells and their raw files, in the same terms for a folder and for the Hub."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from physgrade.errors import InputError
from physgrade.limits import MAX_FILE_BYTES
from physgrade.scoring.names import BASELINE_METHOD, RESULTS, RUN_FILES, SUMMARY, may_hold_cells, under_method
from physgrade.store.files import hash_of
from physgrade.versions import RULES_VERSION

ROLES = ("pred", "gt")
UNREAD = "unread"  # the key of a file that could not be hashed


@dataclass(frozen=True)
class RawFile:
    path: Path  # where it is, or will be once it is fetched
    key: str  # changes whenever its content does
    size: int
    crc: int | None = None  # of a folder's file as it was listed; its `key` is then its SHA-256


@dataclass(frozen=True)
class RawRun:
    """One folder of raw files, as a scorer wrote it. Which cells it holds is known only once it is read."""

    name: str  # the folder's path from the root of the source; "" for the root itself
    files: dict[str, RawFile]  # by file name

    @cached_property
    def key(self) -> str:
        """Changes whenever reading the run could give something else."""
        return hash_of(RULES_VERSION, self.name, {name: file.key for name, file in self.files.items()})[:32]

    def path_of(self, file_name: str) -> str:
        """From the root of the source."""
        return f"{self.name}/{file_name}" if self.name else file_name

    def require_within_limits(self) -> None:
        for name, file in self.files.items():
            if file.size > MAX_FILE_BYTES:
                raise InputError(f"{self.path_of(name)} is over the limit of {MAX_FILE_BYTES >> 30} GiB. Split it.")


@dataclass(frozen=True)
class RunListing:
    runs: dict[str, RawRun]  # by name
    commit: str | None = None
    warnings: list[str] = field(default_factory=list)


class RunSource(Protocol):
    def list_runs(self) -> RunListing: ...

    def require_access(self) -> None:
        """Called once before anything is fetched, so that a refusal stops the run instead of failing every cell."""

    def fetch_run(self, run: RawRun) -> None:
        """Puts the run's files at their paths."""

    def some_paths(self) -> Iterable[str]:
        """Paths of files of any kind, lazily. Only the first are taken, to say what a source without runs holds."""


def is_run_file(path: str) -> bool:
    """Whether a source lists the file at this path from its root."""
    *folders, name = path.split("/")
    return name in RUN_FILES and all(folder and may_hold_cells(folder) for folder in folders)


def runs_among(files: Mapping[str, RawFile]) -> dict[str, RawRun]:
    """Groups files, given by their paths from the root, into runs. A summary.json alone may be anyone's."""
    folders: dict[str, dict[str, RawFile]] = defaultdict(dict)
    for path, file in sorted(files.items()):
        folder, _, name = path.rpartition("/")
        folders[folder][name] = file
    return {name: RawRun(name, found) for name, found in sorted(folders.items()) if found.keys() != {SUMMARY}}


@dataclass(frozen=True)
class RawFolder:
    cell: str
    role: str
    files: dict[str, RawFile]  # by name

    @cached_property
    def key(self) -> str:
        """Of the table that is parsed from it."""
        return hash_of(RULES_VERSION, self.cell, {name: file.key for name, file in self.files.items()})[:32]

    def require_within_limits(self, called: str) -> None:
        for name, file in self.files.items():
            if file.size > MAX_FILE_BYTES:
                raise InputError(f"{called}/{name} is over the limit of {MAX_FILE_BYTES >> 30} GiB. Split the cell.")


@dataclass(frozen=True)
class CellInputs:
    pred: RawFolder
    gt: RawFolder | None

    @property
    def cell(self) -> str:
        return self.pred.cell

    @property
    def folders(self) -> list[RawFolder]:
        return [self.pred, self.gt] if self.gt else [self.pred]


@dataclass(frozen=True)
class Listing:
    cells: dict[str, CellInputs]
    commit: str | None = None
    warnings: list[str] = field(default_factory=list)


class Source(Protocol):
    def list_cells(self) -> Listing: ...

    def require_access(self) -> None:
        """Called once before anything is fetched, so that a refusal stops the run instead of failing every cell."""

    def fetch(self, folder: RawFolder) -> None:
        """Puts the folder's files at their paths."""


def cells_among(files: Mapping[str, RawFile]) -> dict[str, CellInputs]:
    """Groups raw files, given as `<cell>/<role>/<name>`, into cells. One without ground truth borrows it."""
    grouped: dict[tuple[str, str], dict[str, RawFile]] = defaultdict(dict)
    for path, file in sorted(files.items()):
        cell, role, name = path.rsplit("/", 2)
        grouped[cell, role][name] = file
    folders = {place: RawFolder(*place, found) for place, found in sorted(grouped.items())}
    return {
        cell: CellInputs(folder, folders.get((cell, "gt")) or folders.get((under_method(cell, BASELINE_METHOD), "gt")))
        for (cell, role), folder in folders.items()
        if role == "pred" and RESULTS in folder.files
    }
