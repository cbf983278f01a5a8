"""What the path of a run's folder says about its clips. It is the fallback for what their records do not say."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from physgrade.scoring.names import BASELINE_METHOD, GENERATED, REAL, Side, dataset_path, parts_of, under_method

_SIDES: dict[str, Side] = {GENERATED: GENERATED, REAL: REAL}
_OTHER_SIDE = {GENERATED: REAL, REAL: GENERATED}
# The dataset's own splits come first, since a method's name may hold a dot.
_SWEEP_NAMES = (re.compile(r"(.+?)\.((?:non_)?makovian\..+)"), re.compile(r"([^.]+)\.([^.]+\..+)"))
_SCORERS_FOLDERS = ("out", "scores")  # It writes `out/NAME` and `scores/NAME/diffusion`, of which NAME names the cell.
GIVEN_GT = "--gt"  # the name of the run that this flag points to, wherever it lies
_UNNAMED = "run"  # the cell of files at the very root of a Hub source


@dataclass(frozen=True)
class Place:
    cell: str  # for the clips whose records name none
    side: Side | None = None
    is_nested: bool = False  # the folder is `<cell>/pred` or `<cell>/gt`
    is_in_tree: bool = False  # it is nested, and the cell's path is a whole `method/embodiment/.../split`
    twin: str | None = None  # the folder for the other side
    lender: str | None = None  # the folder for the baseline's real footage
    method: str | None = None  # in a sweep
    series: str | None = None  # shared by the runs of one sweep that have the same split and tag


@lru_cache(maxsize=2**15)
def place_of(run: str) -> Place:
    """`run` is the folder's path from the root of the source."""
    if run == GIVEN_GT:
        return Place(GIVEN_GT, REAL)
    *above, name = run.split("/")
    if side := _SIDES.get(name):
        cell = "/".join(above)
        return Place(
            REAL if side == REAL and cell in ("", *_SCORERS_FOLDERS) else cell or _UNNAMED,
            side,
            is_nested=True,
            is_in_tree=bool(parts_of(cell)["split"]),
            twin="/".join([*above, _OTHER_SIDE[side]]),
            lender=f"{under_method(cell, BASELINE_METHOD)}/{REAL}" if cell else None,
        )
    if above and (side := _SIDES.get(above[-1])):
        root = "".join(f"{folder}/" for folder in above[:-1])
        twin = f"{root}{_OTHER_SIDE[side]}/{name}"
        for pattern in _SWEEP_NAMES:
            if found := pattern.fullmatch(name):
                method, rest = found.groups()
                lender = f"{root}{REAL}/{BASELINE_METHOD}.{rest}"
                return Place(f"{method}/{rest}", side, twin=twin, lender=lender, method=method, series=root + rest)
        return Place(root + name, side, twin=twin, lender=f"{root}{REAL}/{under_method(name, BASELINE_METHOD)}")
    cell = run.partition("/")[2] if above and above[0] in _SCORERS_FOLDERS else run
    return Place(cell.removesuffix("/diffusion") or _UNNAMED)


def missing_ground_truth(runs: Collection[str]) -> list[str]:
    """The folders where the runs' ground truth belongs, and which are not among them."""
    places = [place for place in map(place_of, runs) if place.side == GENERATED]
    return sorted({name for place in places for name in (place.twin, place.lender) if name and name not in runs})


def depth_of(run: str) -> int:
    """How many of the last folders in a run's path make up its place in a tree, a sweep or the scorer's output."""
    place, names = place_of(run), run.split("/")
    if place.is_in_tree:
        return len(dataset_path(place.cell).split("/")) + 1
    return 2 if place.side or names[-1] == "diffusion" else 1
