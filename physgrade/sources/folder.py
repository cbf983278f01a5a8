"""A folder as a source: a whole tree, a part of one, or a lone folder of raw files."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from isal import isal_zlib

from physgrade.errors import InputError, SetupError
from physgrade.limits import MAX_FILE_BYTES
from physgrade.scoring.formats.clip import path_in
from physgrade.scoring.formats.jsonl import read_records
from physgrade.scoring.names import BASELINE_METHOD, RAW_FILES, RESULTS, cell_in, dataset_path, parts_of, under_method
from physgrade.sources.inputs import UNREAD, CellInputs, Listing, RawFile, RawFolder, cells_among, may_hold_cells

_CHUNK_BYTES = 2**19


class FolderSource:
    def __init__(self, folder: Path, gt: Path | None, out: Path, known: Sequence[str] = ()) -> None:
        """`known` names the cells of the last run."""
        self._folder, self._gt, self._out, self._known = folder, gt, out, known
        self._warnings: list[str] = []

    def list_cells(self) -> Listing:
        is_lone = (self._folder / RESULTS).exists() and not any(self._walk(self._folder))
        cells = self._lone_cell() if is_lone else self._tree_cells()
        if self._gt and cells:
            if len(cells) > 1:
                raise SetupError(f"--gt is for one cell, but {self._folder} has {len(cells)}. Leave it out.")
            [(cell, found)] = cells.items()
            cells[cell] = CellInputs(found.pred, gt := _ground_truth(self._gt, cell))
            if (
                under_method(dataset_path(gt.cell), "") != under_method(dataset_path(cell), "")
                and parts_of(cell)["split"]
            ):
                self._warnings.append(f"--gt holds the footage of another setup: {gt.cell}.")
        self._require_out_apart(cells)
        return Listing(cells, warnings=list(dict.fromkeys(self._warnings)))

    def require_access(self) -> None:
        """Listing has already read every file."""

    def fetch(self, folder: RawFolder) -> None:
        """The files are read where they are."""

    def _require_out_apart(self, cells: dict[str, CellInputs]) -> None:
        is_within = self._out.is_relative_to(self._folder.resolve())
        for cell, found in cells.items():
            raw = found.pred.files[RESULTS].path.parent
            if (is_within and raw.resolve().is_relative_to(self._out)) or (
                self._out / cell / "pred" / RESULTS
            ).exists():
                raise SetupError(f"--out {self._out} holds raw files, and those are never written to. Choose another.")

    def _lone_cell(self) -> dict[str, CellInputs]:
        folder = self._folder
        if folder.name == "pred":
            return self._cells_at([folder.parent], folder.parent)
        # A broken first record must not rename the cell.
        cell = _cell_named_in(folder) or next(iter(self._known), folder.name.lstrip("."))
        twin = folder.parent.parent / "gt" / folder.name
        has_twin = folder.parent.name == "pred" and twin.is_dir()
        pred = RawFolder(cell, "pred", _hashed(_raw_paths(folder)))
        return {cell: CellInputs(pred, _ground_truth(twin, cell) if has_twin and not self._gt else None)}

    def _tree_cells(self) -> dict[str, CellInputs]:
        return self._cells_at(list(self._walk(self._folder)), self._folder)

    def _cells_at(self, folders: list[Path], top: Path) -> dict[str, CellInputs]:
        above = _path_above(top, folders)
        # Only a part that still stands in its tree can borrow from the rest of it.
        root = top.parents[len(above) - 1] if above and top.parts[-len(above) :] == above else None
        paths: dict[str, Path] = {}
        for folder in folders:
            cell = "/".join([*above, *folder.relative_to(top).parts])
            lender = under_method(cell, BASELINE_METHOD)
            paths |= _raw_paths(folder / "pred", f"{cell}/pred/")
            paths |= _raw_paths(folder / "gt", f"{cell}/gt/") or _raw_paths(
                (root or top) / lender / "gt", f"{lender}/gt/"
            )
        return cells_among(_hashed(paths))

    def _walk(self, folder: Path, seen: frozenset[Path] = frozenset()) -> Iterator[Path]:
        """The folders that have pred/results.jsonl. Links are followed, but not in circles."""
        try:
            with os.scandir(folder) as entries:
                below = sorted((entry.name, entry.is_symlink()) for entry in entries if entry.is_dir())
        except OSError as error:
            self._warnings.append(f"{folder} was not searched for cells: {error.strerror}.")
            return
        for name, is_link in below:
            child = folder / name
            if name == "pred" and os.path.lexists(child / RESULTS):
                yield folder
            elif not name.isprintable():
                self._warnings.append(f"{str(child)!a} was not searched for cells. Give it a printable name.")
            elif is_link and ((target := child.resolve()) in seen or folder.resolve().is_relative_to(target)):
                continue
            elif may_hold_cells(name):
                yield from self._walk(child, seen | {child.resolve()} if is_link else seen)


def _path_above(top: Path, cell_folders: list[Path]) -> tuple[str, ...]:
    """The folders from the tree's root down to `top`: none for a whole tree, `svg1` for that part of it."""
    below = [folder.relative_to(top).parts for folder in cell_folders]
    if any(parts_of("/".join(parts))["split"] for parts in below):
        return ()
    on_disk = _path_above_on_disk(top, cell_folders)
    if on_disk and (top.parents[len(on_disk) - 1] / BASELINE_METHOD).is_dir():  # it stands in a tree
        return on_disk
    for folder, parts in zip(cell_folders, below, strict=True):
        named = tuple(filter(None, (_cell_named_in(folder / "pred") or "").split("/")))
        if len(named) > len(parts) and named[len(named) - len(parts) :] == parts:
            return named[: len(named) - len(parts)]
    # The records may be the very thing that is broken, and a cell should not change its name for that.
    return on_disk or ((top.name.lstrip("."),) if () in below else ())


def _path_above_on_disk(top: Path, cell_folders: list[Path]) -> tuple[str, ...]:
    for folder in cell_folders:
        if parts_of(folder.as_posix())["split"]:
            return tuple(dataset_path(folder.as_posix()).split("/"))[: len(top.parts) - len(folder.parts) or None]
    return ()


def _cell_named_in(folder: Path) -> str | None:
    """The cell in the path of the folder's first record."""
    with suppress(OSError, InputError), (folder / RESULTS).open("rb") as file:
        for _, record in read_records(file, RESULTS):
            cell = cell_in(path_in(record))
            return cell if cell and cell.isprintable() and all(map(may_hold_cells, cell.split("/"))) else None
    return None


def _ground_truth(folder: Path, cell: str) -> RawFolder:
    if not (folder / RESULTS).exists() and not ((folder := folder / "gt") / RESULTS).exists():
        raise SetupError(f"{folder.parent} has no {RESULTS}. Give --gt the folder of the ground truth's raw files.")
    if "pred" in (folder.name, folder.parent.name) and folder.name != "gt":
        raise SetupError(f"{folder} holds generated clips, which never set the band. Give --gt the real footage's.")
    return RawFolder(_cell_named_in(folder) or cell, "gt", _hashed(_raw_paths(folder)))


def _raw_paths(folder: Path, prefix: str = "") -> dict[str, Path]:
    # A broken link or a closed folder is unreadable, not absent: a cell must not borrow other ground truth for it.
    if os.path.lexists(folder) and not os.access(folder, os.X_OK):
        return {prefix + RESULTS: folder / RESULTS}
    return {prefix + name: path for name in RAW_FILES if os.path.lexists(path := folder / name)}


def _hashed(paths: dict[str, Path]) -> dict[str, RawFile]:
    """By content, since an edit can keep a file's size and time."""
    with ThreadPoolExecutor(4) as threads:
        return dict(zip(paths, threads.map(_raw_file, paths.values()), strict=True))


def _raw_file(path: Path) -> RawFile:
    size = 0
    with suppress(OSError):
        if path.is_file() and (size := path.stat().st_size) <= MAX_FILE_BYTES:
            digest, crc = hashlib.sha256(), 0
            with path.open("rb", buffering=0) as file:
                while chunk := file.read(_CHUNK_BYTES):
                    digest.update(chunk)
                    crc = isal_zlib.crc32(chunk, crc)
            return RawFile(path, digest.hexdigest(), size, crc)
    return RawFile(path, UNREAD, size)
