"""The output folder: where things are in it, its lock, and changing many of its files as one step."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import orjson
from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from physgrade.errors import PhysgradeError, SetupError, require_known_format
from physgrade.store.files import file_hash, sha256
from physgrade.store.records import RunRecord, StoredScores

Model = TypeVar("Model", bound=BaseModel)

CATALOG_FOLDER = "physgrade"
MANIFEST, CELLS, CLIPS, REAL_CLIPS = "manifest.json", "cells.parquet", "clips.parquet", "real_clips.parquet"
CATALOG_FILES = (MANIFEST, CELLS, CLIPS, REAL_CLIPS)  # format 1 lacks the last


def scored_path(cell: str) -> str:
    return f"{cell}/pred/scored.jsonl"


def summary_path(cell: str) -> str:
    return f"{cell}/pred/score_summary.json"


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
                f"Cannot write to {self.root}: {error.strerror}. Mend that and run again, or choose another --out."
            ) from None

    def acquire(self, on_wait: Callable[[], None]) -> None:
        """Waits for any other run, then finishes or clears what a killed one left."""
        with self.writing(), ExitStack() as undo:
            self.store.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire(timeout=0.5)
            except Timeout:
                on_wait()
                self._lock.acquire(poll_interval=0.2)
            undo.callback(self._lock.release)
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir(exist_ok=True)
            self._finish_landing()
            undo.pop_all()

    def release(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
        self._lock.release()

    def is_busy(self) -> bool:
        return is_held(Path(self._lock.lock_file))

    def land(self, staged: Path) -> None:
        """Moves every file below `staged` to the same place below the root.

        The first rename commits. If the process dies after it, the next run moves the rest.
        """
        staged.rename(self._landing)
        self._finish_landing()

    def _finish_landing(self) -> None:
        def move(staged: Path) -> None:
            (target := self.root / staged.relative_to(self._landing)).mkdir(parents=True, exist_ok=True)
            for name in folders[staged]:
                (staged / name).replace(target / name)

        folders = {Path(folder): names for folder, _, names in os.walk(self._landing) if names}
        records = {self._landing / self.runs.relative_to(self.root)}
        with ThreadPoolExecutor(4) as threads:  # replacing a file waits for the disk
            list(threads.map(move, folders.keys() - records))
            list(threads.map(move, folders.keys() & records))  # after the files that they describe
        shutil.rmtree(self._landing, ignore_errors=True)

    def require_writable(self, cell: str) -> None:
        """Asked before landing, so that one blocked cell does not stop the others."""
        files = [self.root / scored_path(cell), self.root / summary_path(cell)]
        folder = next(folder for folder in files[0].parents if folder.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK) or any(file.is_dir() for file in files):
            raise PhysgradeError("its files cannot be written in the output folder. Check what stands in their place.")

    def require_nothing_newer(self, cells: Iterable[str]) -> None:
        """What a later release wrote is never written over."""
        read_versioned(self.root / CATALOG_FOLDER / MANIFEST)
        for cell in cells:
            self.summary(cell)

    def holds(self, cell: str, scores: StoredScores) -> bool:
        return (
            file_hash(self.root / summary_path(cell)) == scores.summary_hash
            and file_hash(self.root / scored_path(cell)) == scores.signature.scored
        )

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
