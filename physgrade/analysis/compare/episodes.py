"""Which clips show the same episode, and so are one piece of evidence: other seeds, models or views of it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from physgrade.analysis.cells import Clips
from physgrade.scoring.names import parts_of
from physgrade.scoring.table import Ints

_NUMBERED = r"(?<![a-z])(?:{})[-_=. ]?(\d+)"
_EPISODE = re.compile(_NUMBERED.format("episode|ep|demo|traj|trajectory"), re.IGNORECASE)
_SURELY_EPISODE = re.compile(_NUMBERED.format("episode"), re.IGNORECASE)  # `ep3` above it may be an epoch
_SAMPLE = re.compile(_NUMBERED.format("seed|sample|rollout|repeat|rep|run|take|trial|draw|gen|s"), re.IGNORECASE)

_Cell = tuple[str | None, str | None, tuple[str, ...]]  # embodiment, split and the clips' pairing keys
_Place = tuple[str, str]  # an episode's name and its task folder


def episodes_of(cells: Iterable[Clips]) -> Ints:
    """A number for each clip of those cells in turn, the same for the clips of one episode.

    Models spell an episode differently (`0007`, `global/episode_000007`), so only its number counts. Task folders
    tell equal numbers apart only where all cells agree on them. Joining too much costs power, never validity.
    """
    named = ((parts_of(clips.cell), tuple(clips.keys)) for clips in cells)
    return _numbered(tuple((parts["embodiment"], parts["split"], keys) for parts, keys in named))


@lru_cache(256)  # every method has the same episodes
def _numbered(cells: tuple[_Cell, ...]) -> Ints:
    places = [[((embodiment, split, name), task) for name, task in _places(keys)] for embodiment, split, keys in cells]
    spellings = defaultdict(set)
    for cell in places:
        tasks = defaultdict(set)
        for episode, task in cell:
            tasks[episode].add(task)
        for episode, names in tasks.items():
            spellings[episode].add(frozenset(names))
    numbers: dict[object, int] = {}
    clusters = (
        (episode, task) if len(spellings[episode]) == 1 else episode for cell in places for episode, task in cell
    )
    return np.array([numbers.setdefault(cluster, len(numbers)) for cluster in clusters], np.int64)


@lru_cache(256)
def _places(keys: tuple[str, ...]) -> list[_Place]:
    places = [_place(key) for key in keys]
    # Where `sample_0`, `sample_1` and so on are all that tells a cell's clips apart, they number its episodes.
    if len(set(places)) == 1 and not _EPISODE.search(keys[0]) and not places[0][0].isdecimal():
        return [(key, "") for key in keys]
    return places


def _place(key: str) -> _Place:
    """Whatever follows an episode's number, such as a seed or a camera, is the same episode."""
    if found := _SURELY_EPISODE.search(key) or _EPISODE.search(key):
        return str(int(found[1])), _without_samples(key[: found.start()])
    task, _, name = _without_samples(key).rpartition("/")
    return name.lstrip("0") or name[:1], task


def _without_samples(path: str) -> str:
    return "/".join(filter(None, (part.strip("-_. ") for part in _SAMPLE.sub("", path).split("/"))))
