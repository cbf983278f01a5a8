"""The output folder: where things are in it, its lock, and changing many of its files as one step."""

import logging
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

import orjson
from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from physgrade.errors import PhysgradeError, SetupError, require_known_format
from physgrade.scoring.names import RESULTS
from physgrade.store.files import sha256, write_atomically
from physgrade.store.records import RunRecord, StoredScores

Model = TypeVar("Model", bound=BaseModel)

CATALOG_FOLDER = "physgrade"
MANIFEST, CELLS, CLIPS, REAL_CLIPS = "manifest.json", "cells.parquet", "clips.parquet", "real_clips.parquet"
CATALOG_FILES = (MANIFEST, CELLS, CLIPS, REAL_CLIPS)  # format 1 lacks the last
_REMOVALS = ".removals.json"
_LOGGER = logging.getLogger(__name__)


def scored_path(cell: str) -> str:
    return f"{cell}/pred/scored.jsonl"


def summary_path(cell: str) -> str:
    return f"{cell}/pred/score_summary.json"


def cell_files(cell: str, scores: StoredScores) -> dict[str, str]:
    """The hash that each of the cell's two files should have, by its path."""
    return {scored_path(cell): scores.signature.scored, summary_path(cell): scores.summary_hash}


def thresholds_path(thresholds_hash: str) -> str:
    return f"{CATALOG_FOLDER}/thresholds/{thresholds_hash}.toml"


class OutputFolder:
    def __init__(self, root: Path) -> None:
        self.root = root.expanduser().resolve()
        self.store = self.root / ".physgrade"
        self.runs = self.store / "runs"
        self.tables = self.store / "tables"
        self.downloads = self.store / "downloads"
        self.snapshots = self.store / "snapshots"
        self.scratch = self.store / "scratch"
        self._landing = self.store / "landing"
        self._lock = FileLock(self.store / "lock", thread_local=False)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Explains a full disk or a read-only folder."""
        try:
            yield
        except OSError as error:
            raise SetupError(
                f"Cannot write to {self.root}: {error.strerror}. Correct that and run again, or choose another --out."
            ) from None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Waits for any other run, then finishes or clears what a killed one left."""
        with ExitStack() as held:
            with self.writing():
                self.store.mkdir(parents=True, exist_ok=True)
                try:
                    held.enter_context(self._lock.acquire(timeout=0.5))
                except Timeout:
                    _LOGGER.warning("Another run is using the output folder. Waiting for it to end.")
                    held.enter_context(self._lock.acquire(poll_interval=0.2))
                held.callback(shutil.rmtree, self.scratch, ignore_errors=True)
                shutil.rmtree(self.scratch, ignore_errors=True)
                self.scratch.mkdir(exist_ok=True)
                self._finish_landing()
            yield

    def is_busy(self) -> bool:
        return is_held(Path(self._lock.lock_file))

    def put_in_place(self, staged: Path, remove: Sequence[str] = ()) -> None:
        """Deletes the files in `remove`, and moves every file below `staged` to the same place below the root.

        The first rename commits. If the process dies after it, the next run does the rest.
        """
        if remove:
            write_atomically(staged / _REMOVALS, orjson.dumps(remove))
        staged.rename(self._landing)
        self._finish_landing()

    def _finish_landing(self) -> None:
        def move(path: str) -> None:
            (target := self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self._landing / path).replace(target)

        if (removals := self._landing / _REMOVALS).exists():
            for path in sorted(orjson.loads(removals.read_bytes()), key=_landing_rank, reverse=True):
                (self.root / path).unlink(missing_ok=True)
            removals.unlink()
        start = len(str(self._landing)) + 1
        paths = [f"{folder}/{name}"[start:] for folder, _, names in os.walk(self._landing) for name in names]
        with ThreadPoolExecutor(4) as threads:  # Replacing a file waits for the disk.
            for _, of_one_rank in groupby(sorted(paths, key=_landing_rank), _landing_rank):
                list(threads.map(move, of_one_rank))
        shutil.rmtree(self._landing, ignore_errors=True)

    def require_writable(self, cell: str) -> None:
        """Asked before landing, so that one blocked cell does not stop the others."""
        files = [self.root / scored_path(cell), self.root / summary_path(cell)]
        folder = next(folder for folder in files[0].parents if folder.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK) or any(file.is_dir() for file in files):
            raise PhysgradeError("its folder in --out is read-only, or a file is in the way. Correct that.")

    def require_nothing_newer(self, cells: Iterable[str]) -> None:
        """What a later release wrote is never written over."""
        read_versioned(self.root / CATALOG_FOLDER / MANIFEST)
        for cell in cells:
            self.summary(cell)

    def catalog_file(self, record: RunRecord, name: str) -> bytes | None:
        """A run's manifest or table, from its snapshot or else the visible copy; None if both are gone or damaged."""
        expected = record.catalog.get(name)
        for path in (self.snapshots / f"{expected}", self.root / CATALOG_FOLDER / name):
            if path.is_file() and sha256(content := path.read_bytes()) == expected:
                return content
        return None

    def summary(self, cell: str) -> dict[str, Any] | None:
        """None if it is absent or damaged."""
        return read_versioned(self.root / summary_path(cell))


def _landing_rank(path: str) -> int:
    """Some files tell a reader that others are there. They arrive last, and are removed first."""
    if path.startswith(".physgrade/runs/") or path.endswith(f"/pred/{RESULTS}"):
        return 2
    return 1 if path.endswith(f"/{RESULTS}") else 0


def is_held(lock: Path) -> bool:
    try:
        with FileLock(lock, timeout=0):
            return False
    except OSError:  # A timeout; or a reader without write access, who cannot ask and so believes the record.
        return True


def read_versioned(path: Path, called: str | None = None) -> dict[str, Any] | None:
    """A JSON file of ours; None if it is absent or damaged. One from a later release is refused."""
    try:
        content = orjson.loads(path.read_bytes())
    except (OSError, orjson.JSONDecodeError):
        return None
    if not isinstance(content, dict):
        return None
    require_known_format(content.get("format_version"), called or str(path))
    return content


def read_model(model: type[Model], path: Path) -> Model | None:
    """As `read_versioned`, and also None if the file does not fit the model."""
    try:
        return model.model_validate(read_versioned(path))
    except ValidationError:
        return None
