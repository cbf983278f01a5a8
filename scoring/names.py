"""What the dataset's paths mean: cells, methods, episodes and videos."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Final, Literal

BASELINE_METHOD = "dense"
ACCELERATORS = ("worldcache", "dicache", "fastercache", "pisa", "radial", "svg1", "svg2", "sito", "itm")
CELL_PARTS = ("method", "embodiment", "view", "model", "split")
RESULTS, INDEX, ARCHIVE = RAW_FILES = ("results.jsonl", "traces_index.jsonl", "traces.npz")
SUMMARY = "summary.json"
RUN_FILES = (*RAW_FILES, SUMMARY)

# A cell's two sides, named as their folders are.
Side = Literal["pred", "gt"]
GENERATED: Final = "pred"
REAL: Final = "gt"
REAL_WORDS = ("gt", "real")  # as a record's role or method, or as a folder, they stand for real footage

_CELL = "/".join([r"(?P<method>[^/]+)/(?P<embodiment>[^/]+)/output", *(f"(?P<{p}>[^/]+)" for p in CELL_PARTS[2:])])
_ENDS_IN_CELL = re.compile(rf"(?:^|/)(?P<cell>{_CELL})$")
_HOLDS_CELL = re.compile(rf"(?:.*/)?(?P<cell>{_CELL})/")
_VIEW = re.compile(r"(single|multi)_?view.*|.+_view")
_OUTSIDE_THE_DATASET = re.compile(r"/|~|[A-Za-z]+:/|(.*/)?\.\./")
_FIXED_FILE_NAMES = frozenset({"pred_all_views", "gt_all_views", "full_pred", "full_gt"})


def parts_of(cell: str) -> dict[str, str | None]:
    """A cell outside the dataset's layout has only a method: its first folder."""
    if found := _ENDS_IN_CELL.search(cell):
        return {part: found[part] for part in CELL_PARTS}
    return dict.fromkeys(CELL_PARTS) | {"method": cell.partition("/")[0]}


def under_method(cell: str, method: str) -> str:
    """The same cell of another method."""
    start = found.start("method") if (found := _ENDS_IN_CELL.search(cell)) else 0
    _, slash, rest = cell[start:].partition("/")
    return f"{cell[:start]}{method}{slash}{rest}"


def dataset_path(cell: str) -> str:
    """The cell's path as its videos spell it, without the folders that a tree is kept in."""
    return found["cell"] if (found := _ENDS_IN_CELL.search(cell)) else cell


def setup_of(cell: str) -> str:
    """What a cell shares with the same cell of any other method."""
    return under_method(dataset_path(cell), "")


def is_variant(cell: str, of: str) -> bool:
    """A method named `svg1_v2` may be another run of `svg1`, but `svg10` is another method."""
    ours, theirs = (dataset_path(name).partition("/")[0] for name in (cell, of))
    return ours.startswith(theirs) and not ours.removeprefix(theirs)[:1].isalnum()


def cell_in(path: str) -> str | None:
    """The `method/.../split` path above a clip."""
    found = _HOLDS_CELL.match(path)
    return found["cell"] if found and not is_machine_path(found["cell"] + "/") else None


def is_like_the_datasets(cell: str) -> bool:
    """Whether its view or its split is spelled as the dataset's are."""
    *_, view, _, split = cell.split("/")
    return bool(_VIEW.fullmatch(view)) or split.endswith("makovian")


def may_hold_cells(folder_name: str) -> bool:
    """Episode folders hold only videos, and there are tens of thousands of them."""
    is_episode = folder_name.startswith("episode_") and folder_name.removeprefix("episode_").isdecimal()
    return not is_episode and not folder_name.startswith(".")


@lru_cache(maxsize=1024)
def is_cell_name(cell: str) -> bool:
    """Whether a name that a record gives can be a path in the output folder."""
    is_plain = cell.isprintable() and "\\" not in cell and not is_machine_path(cell)
    return is_plain and all(0 < len(name.encode()) < 256 and may_hold_cells(name) for name in cell.split("/"))


def side_in(path: str, cell: str | None) -> Side | None:
    """What a clip's path says of its side. `cell` is the one in that path, where unmarked files are generated."""
    stem = _split(path)[2].lower()
    if stem.endswith("_gt") or stem in ("gt_all_views", *REAL_WORDS):
        return REAL
    if stem.endswith("_pred") or stem == "pred_all_views":
        return GENERATED
    if not cell:
        return None
    method, *_ = cell.partition("/")
    folders = [method, *path.rpartition(f"{cell}/")[2].split("/")[:-1]]
    return REAL if any(folder in REAL_WORDS for folder in folders) else GENERATED


def matches(cell: str, globs: Iterable[str]) -> bool:
    """`*` also crosses slashes, and a folder stands for every cell below it."""
    patterns = (tidy(glob).strip("/") for glob in globs)
    return any(
        cell == pattern or fnmatchcase(cell, pattern) or fnmatchcase(cell, f"{pattern}/*") for pattern in patterns
    )


def are_known_to_differ(one: str | None, other: str | None) -> bool:
    """Of two readers, each written `name` or `name@checksum`."""
    if not (one and other):
        return False
    return any(ours != theirs for ours, theirs in zip(one.split("@"), other.split("@"), strict=False))


def tidy(path: str) -> str:
    path = path.replace("\\", "/")
    return re.sub(r"/(?:\.?/)+", "/", path).removeprefix("./") if "//" in path or "./" in path else path


def is_machine_path(path: str) -> bool:
    return bool(_OUTSIDE_THE_DATASET.match(path))


def video_from_machine_path(path: str, cell: str) -> str:
    cell = dataset_path(cell)
    _, found, below = f"/{path}".partition(f"/{cell}/")
    if found and not is_machine_path(below):
        return f"{cell}/{below}"
    folder, name, stem = _split(path)
    return f"{cell}/{folder}/{name}" if stem in _FIXED_FILE_NAMES and folder not in ("", "..") else f"{cell}/{name}"


def episode_of(video: str) -> str:
    folder, _, stem = _split(video)
    if stem in _FIXED_FILE_NAMES:
        return folder or stem
    return stem.removesuffix("_pred") if stem.endswith("_pred") else stem.removesuffix("_gt")


def pairing_key(video: str, cell: str) -> str:
    """What a clip shares with the same episode of another method or of the ground truth.

    That is its path below the cell, without `iter_*` folders and without the file's role.
    """
    *folders, _ = video.removeprefix(f"{cell_in(video) or dataset_path(cell)}/").split("/")
    if _split(video)[2] in _FIXED_FILE_NAMES:
        folders = folders[:-1]
    return "/".join([*(folder for folder in folders if not folder.startswith("iter_")), episode_of(video)])


def _split(path: str) -> tuple[str, str, str]:
    """The folder's name, the file's name and its stem. PurePath does the same ten times slower."""
    above, _, name = path.rpartition("/")
    return above.rpartition("/")[2], name, name.rpartition(".")[0] or name
