"""A folder as a source: a whole tree or sweep, a part of one, or a single run."""

import os
from collections.abc import Iterator
from pathlib import Path

from physgrade.errors import SetupError
from physgrade.scoring.names import (
    BASELINE_METHOD,
    GENERATED,
    REAL,
    REAL_WORDS,
    RESULTS,
    RUN_FILES,
    may_hold_cells,
)
from physgrade.sources.inputs import UNREAD, Listing, RawFile, RawRun, is_run, runs_among
from physgrade.sources.layout import GIVEN_GT, missing_ground_truth, place_of
from physgrade.sources.tree_root import TreeRoot
from physgrade.sources.walk import walk
from physgrade.store.hashes import Hashed, Hashes
from physgrade.store.output import OutputFolder

_Files = list[str]  # the names of a run's files
_LENDERS_NAMES = (BASELINE_METHOD, *REAL_WORDS)


class FolderSource:
    def __init__(self, folder: Path, gt: Path | None, out: OutputFolder) -> None:
        self._folder, self._gt, self._out = folder, gt, out
        self._unsearched: dict[Path, str] = {}  # with what to say about each

    def list_runs(self) -> Listing:
        found = self._search()
        root = TreeRoot.of(self._folder, list(found))
        runs = _without_aliases({root.name_of(folder): folder for folder in found})
        self._require_out_apart(runs)
        lenders = {}
        if self._gt:
            lenders[GIVEN_GT] = _given_ground_truth(self._gt)
        elif root != TreeRoot(self._folder) or self._unsearched:
            lenders = _real_footage_out_of_sight(runs, root)
        paths = {
            f"{name}/{file}".lstrip("/"): folder / file
            for name, folder in (runs | lenders).items()
            for file in found.get(folder) or _files_in(folder)
        }
        hashes = Hashes(self._out, "raw").of(paths)
        return Listing(
            runs_among({name: _raw_file(path, hashes.get(name)) for name, path in paths.items()}),
            warnings=[f"{str(folder)!r} was not searched for runs: {why}." for folder, why in self._unsearched.items()],
            lenders=frozenset(lenders),
            is_whole=not self._unsearched,
        )

    def require_access(self) -> None:
        """A file that cannot be read fails only its own cells."""

    def fetch_run(self, run: RawRun) -> None:
        """The files are read where they are."""

    def some_paths(self) -> Iterator[str]:
        for folder, names in walk(self._folder, lambda child: child != self._out.root, lambda *_: None):
            yield from ((folder / name).relative_to(self._folder).as_posix() for name in names)

    def _search(self) -> dict[Path, _Files]:
        def may_enter(folder: Path) -> bool:
            if not folder.name.isprintable():
                self._unsearched[folder] = "its name is not printable, so rename it"
            return folder.name.isprintable() and may_hold_cells(folder.name)

        def note_error(folder: Path, error: OSError) -> None:
            self._unsearched[folder] = str(error.strerror)
            if _is_meant_for_a_run(folder):
                runs[folder] = [RESULTS]  # Parsing it fails, with the cause.

        runs: dict[Path, _Files] = {}
        for folder, names in walk(self._folder, may_enter, note_error):
            if is_run(folder.as_posix(), names):
                runs[folder] = [name for name in RUN_FILES if name in names]
                continue
            for name in names:
                may_be_a_folder = "." not in name or (folder.name in (GENERATED, REAL) and name.count(".") > 1)
                if may_be_a_folder and not (folder / name).exists():
                    note_error(folder / name, OSError(0, "it is a broken link"))
        # Among single runs, only its name shows that a folder out of reach lends its footage to those beside it.
        parents = {run.parent for run in runs}
        lenders = [path for path in self._unsearched if path.name in _LENDERS_NAMES and path.parent in parents]
        return runs | {folder: [RESULTS] for folder in lenders}

    def _require_out_apart(self, runs: dict[str, Path]) -> None:
        out = self._out.root
        is_within = out.is_relative_to(self._folder.resolve())
        for name, folder in runs.items():
            if (is_within and folder.resolve().is_relative_to(out)) or Path(out, name, RESULTS).exists():
                raise SetupError(f"--out {out} holds raw files, and those are never written to. Choose another.")


def _raw_file(path: Path, hashed: Hashed | None) -> RawFile:
    """One that could not be hashed fails its cells when it is parsed."""
    if hashed:
        return RawFile(path, hashed.sha256, hashed.status[0], hashed.crc)
    return RawFile(path, UNREAD, path.stat().st_size if os.path.isfile(path) else 0)  # noqa: PTH113 - never raises


def _is_meant_for_a_run(folder: Path) -> bool:
    return not {folder.name, folder.parent.name}.isdisjoint((GENERATED, REAL))


def _without_aliases(runs: dict[str, Path]) -> dict[str, Path]:
    """A link such as `latest` is no second run. In a tree, though, a link gives its cell a folder of its own."""
    loose = [name for name in runs if not place_of(name).is_nested]
    kept: dict[tuple[Path, str | None], str] = {}
    for name in sorted(loose, key=lambda name: (not place_of(name).side, runs[name].is_symlink())):
        folder, side = runs[name].resolve(), place_of(name).side
        if side or not ((folder, GENERATED) in kept or (folder, REAL) in kept):
            kept.setdefault((folder, side), name)
    aliases = set(loose) - set(kept.values())
    return {name: folder for name, folder in runs.items() if name not in aliases}


def _real_footage_out_of_sight(runs: dict[str, Path], root: TreeRoot) -> dict[str, Path]:
    """The folders where the runs' ground truth belongs, if they lie outside the source or cannot be entered."""
    folders = {name: root.folder_of(name) for name in missing_ground_truth(runs)}
    return {name: folder for name, folder in folders.items() if folder and _files_in(folder)}


def _files_in(folder: Path) -> _Files:
    """What is behind a broken link or a closed folder is unreadable, not absent: no cell may be scored without it."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not os.access(nearest, os.X_OK) and not nearest.is_file():
        return [RESULTS]
    return [name for name in RUN_FILES if os.path.lexists(folder / name)]


def _given_ground_truth(folder: Path) -> Path:
    if not (folder / RESULTS).exists() and not ((folder := folder / REAL) / RESULTS).exists():
        raise SetupError(
            f"{folder.parent} has no {RESULTS}. Give --gt the folder of the ground truth's raw files, "
            "or drop it with --no-gt."
        )
    if GENERATED in (folder.name, folder.parent.name) and folder.name != REAL:
        raise SetupError(f"{folder} holds generated clips, which never set the band. Give --gt the real footage's.")
    return folder
