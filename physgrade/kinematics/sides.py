"""Which pose files are real footage, and which cells they are the ground truth of."""

import re
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from physgrade.errors import SetupError
from physgrade.kinematics.pose_files import PoseFile, as_video
from physgrade.scoring.names import episode_of, under_method

GT = "gt|ground[-_ ]?truth"
_GT_FOLDER = re.compile(GT, re.IGNORECASE)
_EPISODE_FOLDER = re.compile("iter_.*|episode_.*", re.IGNORECASE)

Cells = dict[str, list[PoseFile]]


def _word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^-_. ])(?:{pattern})(?![^-_. ])", re.IGNORECASE)


_SAYS_REAL = _word(GT)
_SAYS_GENERATED = _word(r"pred(s|icted|ictions?)?\d*|gen(erated)?|rollouts?|fake|synth(etic)?")
# As in `gt_actions` or `with_gt`, where the ground truth is what a model was given.
_SAYS_GIVEN = _word(
    rf"(?:{GT})[-_. ](act|actions?|cond\w*|init\w*|prompt\w*)|(with|from|on|no|without|vs)[-_. ](?:{GT})"
)


def role_of(name: str) -> str:
    """Of a file, by its path below the cell: `gt`, `pred`, or `either` if the name says both."""
    *folders, file = name.split("/")
    if any(map(_GT_FOLDER.fullmatch, folders)):
        return "gt"
    if not _SAYS_REAL.search(file):
        return "pred"
    if _SAYS_GENERATED.search(file) or _SAYS_GIVEN.search(file):
        return "pred" if "pred" in folders else "either"
    return "gt"


def with_gt_beside(cells: Cells) -> Cells:
    """A `gt` folder beside the methods' folders is the ground truth of each method that has none of its own.

    `gt/TASK` serves `METHOD/TASK`, and the nearest such folder wins.
    """
    lenders: dict[tuple[tuple[str, ...], tuple[str, ...]], list[tuple[PoseFile, str]]] = {}
    for file in (file for files in cells.values() for file in files):
        *folders, name = file.place.split("/")
        if (at := next((at for at, folder in enumerate(folders) if _GT_FOLDER.fullmatch(folder)), None)) is not None:
            above, below = folders[:at], folders[at + 1 :]
            own_folders = below[:-1] if episode_of(f"*/{as_video(name)}") == "*" else below
            task = tuple(takewhile(lambda folder: not _EPISODE_FOLDER.fullmatch(folder), own_folders))
            lenders.setdefault((tuple(above), task), []).append((file, "/".join([*below[len(task) :], name])))
    result, lent = dict(cells), set()
    for cell, files in cells.items():
        parts = tuple(cell.split("/"))
        if any(file.role == "gt" for file in files) or any(map(_GT_FOLDER.fullmatch, parts)):
            continue
        fitting = [
            (above, task)
            for above, task in lenders
            if parts[: len(above)] == above and parts[len(above) + 1 :][: len(task)] == task
        ]
        if fitting:
            borrowed = lenders[max(fitting, key=lambda lender: (len(lender[0]), len(lender[1])))]
            result[cell] = files + [_as_gt_of(cell, file, name, file.place) for file, name in borrowed]
            lent |= {file.path for file, _ in borrowed}
    return {cell: files for cell, files in result.items() if not all(file.path in lent for file in files)}


def with_given_gt(cells: Cells, given: Cells, folder: Path) -> Cells:
    """One cell of real footage serves every cell. Of several, each serves the cells that share its name."""
    found = [file for files in given.values() for file in files]
    # Where some of the files are marked as real, the others are not.
    real = [file for file in found if file.role == "gt"] or found
    is_generated = (file.role != "gt" and _SAYS_GENERATED.search(file.name.replace("/", " ")) for file in real)
    if all(is_generated) and not _GT_FOLDER.fullmatch(folder.resolve().name):
        raise SetupError(f"{folder} holds generated clips, such as {real[0].name}. Give --gt the real footage.")
    lenders: Cells = {}
    for file in real:
        lenders.setdefault(file.cell, []).append(file)
    real_paths = {file.path for file in real}
    generated = {cell: [file for file in files if file.role != "gt"] for cell, files in cells.items()}
    others = {cell: [file for file in files if file.path not in real_paths] for cell, files in generated.items()}
    if any(others.values()):  # Otherwise real footage is held against itself, which shows what it scores.
        generated = others
    if not any(generated.values()):
        raise SetupError("POSES holds only real footage. Give it the generated clips, and --gt the real ones.")
    return {
        cell: files + [_as_gt_of(cell, file, file.name, f"--gt {file.name}") for file in _lender(cell, lenders, folder)]
        for cell, files in generated.items()
        if files
    }


def _lender(cell: str, lenders: Cells, folder: Path) -> list[PoseFile]:
    if cell in lenders:
        return lenders[cell]
    fitting = [name for name in lenders if len(lenders) == 1 or cell.endswith(f"/{name}")] or [
        name for name in lenders if "/" in name and under_method(name, "") == under_method(cell, "")
    ]
    if len(fitting) != 1:
        raise SetupError(
            f"{folder} has {len(lenders)} cells, such as {next(iter(lenders))}, and no single one of them is named "
            f"as {cell} is. Give --gt the folder of one cell, or a tree with the same cells."
        )
    return lenders[fitting[0]]


def _as_gt_of(cell: str, file: PoseFile, below_cell: str, called: str) -> PoseFile:
    """Its video is named as real footage, and pairs with the generated clip of the same name."""
    *folders, video = as_video(below_cell).split("/")
    if not _SAYS_REAL.search(video):
        marked = re.sub(r"^pred(?=_all_views\.)|(?<=_)pred(?=\.mp4$)", "gt", video)
        video = marked if marked != video else f"{video.removesuffix('.mp4')}_gt.mp4"
    own_video = "/".join([*(folder for folder in folders if not _GT_FOLDER.fullmatch(folder)), video])
    return replace(file, cell=cell, role="gt", name=called, own_video=own_video)
