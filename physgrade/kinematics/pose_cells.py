"""A folder of pose files or LeRobot datasets, read as cells."""

import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from physgrade.errors import SetupError
from physgrade.kinematics.lerobot import INFO, open_dataset
from physgrade.kinematics.pose_files import SUFFIX, PoseFile, as_video
from physgrade.kinematics.sides import GT, Cells, role_of, with_given_gt, with_gt_beside
from physgrade.scoring.names import ARCHIVE, cell_in, episode_of, parts_of
from physgrade.sources.walk import walk

_ROLE_FOLDER = re.compile(f"pred|{GT}", re.IGNORECASE)
_WITHIN_A_CELL = re.compile(f"iter_.*|episode_.*|pred|{GT}", re.IGNORECASE)


def find_pose_cells(folder: Path, gt: Path | None = None) -> Cells:
    """`gt` holds real footage, which takes the place of any in `folder`."""
    cells = _cells_in(folder)
    cells = with_given_gt(cells, _cells_in(gt), gt) if gt else with_gt_beside(cells)
    return {cell: sorted(cells[cell], key=lambda file: (file.video, file.name)) for cell in sorted(cells)}


def _cells_in(folder: Path) -> Cells:
    if not folder.is_dir():
        raise SetupError(f"{folder} is not a folder. Give the folder that holds the pose files.")
    top = folder.resolve()
    cells: Cells = {}
    for file in _files_in(top):
        if not file.place.isprintable():
            raise SetupError(f"{str(file.path)!a} cannot name a clip. Give it a printable name.")
        cells.setdefault(file.cell, []).append(file)
    if not cells:
        raise SetupError(
            f"{folder} has no pose files, and is no LeRobot dataset, which has {INFO}. "
            "Save a pose file for each video: CELL/episode_0/pred_all_views.npz"
        )
    return cells


def _files_in(top: Path) -> Iterator[PoseFile]:
    # A dataset's own folders are not searched, since they hold many videos and no pose files.
    for folder, names in walk(top, lambda child: not _is_dataset(child.parent), _refuse_unsearchable):
        if _is_dataset(folder):
            yield from _dataset_files(folder, top)
            continue
        for path in (folder / name for name in names if SUFFIX.search(name) and name != ARCHIVE):
            cell, name = _split(place := path.relative_to(top).as_posix(), top)
            yield PoseFile(cell, name, role_of(name), path, place)


def _is_dataset(folder: Path) -> bool:
    return (folder / INFO).is_file()


def _dataset_files(folder: Path, top: Path) -> list[PoseFile]:
    dataset, paths = open_dataset(folder)
    parts = folder.relative_to(top).parts
    place = "/".join([*parts, "episodes"])
    # Folders called pred and gt tell the side, as they do for pose files, and are no part of the cell's name.
    cell = "/".join(part for part in parts if not _ROLE_FOLDER.fullmatch(part)) or _name_of(top)
    return [PoseFile(cell, path.relative_to(top).as_posix(), role_of(place), path, place, dataset) for path in paths]


def _refuse_unsearchable(folder: Path, error: OSError) -> None:
    raise SetupError(f"Cannot search {folder} for poses: {error.strerror}. Check its permissions.")


def _name_of(top: Path) -> str:
    return top.name.lstrip(".") or "poses"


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
    has_own_folder = episode_of(f"*/{as_video(parts[-1])}") == "*"  # such as pred_all_views
    role = parts[:1] if _ROLE_FOLDER.fullmatch(parts[0]) else []  # as in pred/NAME, with its twin gt/NAME
    path_to_it = parts[len(role) : -2 if has_own_folder else -1]
    folders = list(takewhile(lambda name: not _WITHIN_A_CELL.fullmatch(name), path_to_it))
    return "/".join(folders) or _name_of(top), "/".join(role + parts[len(role) + len(folders) :])
