"""A source's runs and their raw files, in the same terms for a folder and for the Hub."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from physgrade.errors import InputError
from physgrade.limits import MAX_FILE_BYTES
from physgrade.scoring.names import RAW_FILES, RUN_FILES, SUMMARY, may_hold_cells
from physgrade.sources.layout import place_of
from physgrade.store.files import hash_of
from physgrade.versions import RULES_VERSION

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
        return self.table_key(self.name)

    def table_key(self, cell: str, *which_part: str) -> str:
        """For a cell's table in the cache. A run that is split has to say which part of it is meant."""
        return hash_of(RULES_VERSION, cell, {name: file.key for name, file in self.files.items()}, *which_part)[:32]

    def path_of(self, file_name: str) -> str:
        """From the root of the source."""
        return f"{self.name}/{file_name}" if self.name else file_name

    def require_within_limits(self) -> None:
        for name, file in self.files.items():
            if file.size > MAX_FILE_BYTES:
                raise InputError(f"{self.path_of(name)} is over the limit of {MAX_FILE_BYTES >> 30} GiB. Split it.")


@dataclass(frozen=True)
class Listing:
    runs: dict[str, RawRun]  # by name
    commit: str | None = None
    warnings: list[str] = field(default_factory=list)
    lenders: frozenset[str] = frozenset()  # runs outside the source, which are listed only for their real footage
    is_whole: bool = True  # False if a folder could not be searched, and may hold more runs


class Source(Protocol):
    def list_runs(self) -> Listing: ...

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
    """Groups files, given by their paths from the root, into runs."""
    folders: dict[str, dict[str, RawFile]] = defaultdict(dict)
    for path, file in sorted(files.items()):
        folder, _, name = path.rpartition("/")
        folders[folder][name] = file
    return {name: RawRun(name, found) for name, found in sorted(folders.items()) if is_run(name, found)}


def is_run(folder: str, names: Collection[str]) -> bool:
    """A summary.json alone may be anyone's. In a tree or a sweep, though, it shows that the results are lost."""
    if any(name in names for name in RAW_FILES):
        return True
    return SUMMARY in names and ((place := place_of(folder)).is_in_tree or bool(place.method))
