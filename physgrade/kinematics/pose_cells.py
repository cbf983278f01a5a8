"""A folder of pose files, read as the dataset's cells."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from physgrade.errors import SetupError
from physgrade.scoring.names import ARCHIVE, cell_in, dataset_path, episode_of, parts_of

_GT = "gt|ground[-_ ]?truth"
_WORD_GT = re.compile(rf"(?:^|[-_./ ])(?:{_GT})(?:[-_./ ]|$)", re.IGNORECASE)
_GT_FOLDER = re.compile(_GT, re.IGNORECASE)
_ROLE_FOLDER = re.compile(f"pred|{_GT}", re.IGNORECASE)
_WITHIN_A_CELL = re.compile(f"iter_.*|episode_.*|pred|{_GT}", re.IGNORECASE)
_SUFFIX = re.compile(r"(?:\.mp4)?\.npz$", re.IGNORECASE)  # np.savez adds its suffix to a video's name


@dataclass(frozen=True, order=True)
class PoseFile:
    video: str
    role: str  # pred or gt
    name: str  # what messages call it: its path below the cell
    path: Path


def find_pose_cells(folder: Path) -> dict[str, list[PoseFile]]:
    if not folder.is_dir():
        raise SetupError(f"{folder} is not a folder. Give the folder that holds the pose files.")
    top = folder.resolve()
    cells: dict[str, list[PoseFile]] = {}
    for path in _walk(top, frozenset()):
        if not (below_top := path.relative_to(top).as_posix()).isprintable():
            raise SetupError(f"{str(path)!a} cannot name a clip. Give it a printable name.")
        cell, name = _split(below_top, top)
        *folders, file = name.split("/")
        role = "gt" if _WORD_GT.search(file) or any(map(_GT_FOLDER.fullmatch, folders)) else "pred"
        cells.setdefault(cell, []).append(PoseFile(f"{dataset_path(cell)}/{_as_video(name)}", role, name, path))
    if not cells:
        raise SetupError(f"{folder} has no pose files. Save one for each video: CELL/episode_0/pred_all_views.npz")
    return {cell: sorted(cells[cell]) for cell in sorted(cells)}


def _as_video(path: str) -> str:
    return _SUFFIX.sub(".mp4", path)


def _split(path: str, top: Path) -> tuple[str, str]:
    """The cell, and the path below it."""
    if cell := cell_in(path):
        above, _, below = f"/{path}".rpartition(f"/{cell}/")
        return f"{above}/{cell}".removeprefix("/"), below
    # The folder may be a part of a tree. But one of the user's own can be called `output`, too.
    whole = f"{top.as_posix()}/{path}"
    if (cell := cell_in(whole)) and "view" in (parts_of(cell)["view"] or ""):
        return cell, whole.rpartition(f"/{cell}/")[2]
    parts = path.split("/")
    has_own_folder = episode_of(f"*/{_as_video(parts[-1])}") == "*"  # such as pred_all_views
    role = parts[:1] if _ROLE_FOLDER.fullmatch(parts[0]) else []  # as in pred/NAME, with its twin gt/NAME
    path_to_it = parts[len(role) : -2 if has_own_folder else -1]
    folders = list(takewhile(lambda name: not _WITHIN_A_CELL.fullmatch(name), path_to_it))
    return "/".join(folders) or top.name.lstrip(".") or "poses", "/".join(role + parts[len(role) + len(folders) :])


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Links are followed, but not in circles. Hidden files are skipped, such as the `._` twins that macOS leaves."""
    if (real := folder.resolve()) in above:
        return
    try:
        with os.scandir(folder) as listing:
            entries = [(entry.name, entry.is_dir()) for entry in listing if not entry.name.startswith(".")]
    except OSError as error:
        raise SetupError(f"Cannot search {folder} for poses: {error.strerror}. Check its permissions.") from None
    for name, is_folder in entries:
        if is_folder:
            yield from _walk(folder / name, above | {real})
        elif _SUFFIX.search(name) and name != ARCHIVE:
            yield folder / name
