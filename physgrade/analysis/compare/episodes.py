"""Which clips of different cells show the same episode, and so are not independent evidence."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from physgrade.analysis.cells import Clips
from physgrade.scoring.names import parts_of
from physgrade.scoring.table import Ints

_Episode = tuple[str | None, str | None, str]  # embodiment, split and number


class Episodes:
    """Numbers the episodes of some cells, across their models and views.

    Models spell an episode differently (`0007`, `global/episode_000007`), so only its number counts. Task folders
    tell equal numbers apart only where all cells agree on them. Joining too much costs power, never validity.
    """

    def __init__(self, cells: Iterable[Clips]) -> None:
        self._numbers: dict[tuple[_Episode, str], int] = {}
        self._by_cell: dict[Clips, Ints] = {}
        spellings: dict[_Episode, set[frozenset[str]]] = defaultdict(set)
        for clips in cells:
            folders = defaultdict(set)
            for episode, folder in _places(clips):
                folders[episode].add(folder)
            for episode, names in folders.items():
                spellings[episode].add(frozenset(names))
        self._disputed = {episode for episode, found in spellings.items() if len(found) > 1}

    def of(self, clips: Clips) -> Ints:
        if clips not in self._by_cell:
            places = ((episode, "" if episode in self._disputed else folder) for episode, folder in _places(clips))
            numbers = [self._numbers.setdefault(place, len(self._numbers)) for place in places]
            self._by_cell[clips] = np.array(numbers, np.int64)
        return self._by_cell[clips]


def _places(clips: Clips) -> list[tuple[_Episode, str]]:
    parts = parts_of(clips.cell)
    return [
        ((parts["embodiment"], parts["split"], name.removeprefix("episode_").lstrip("0")), folder)
        for folder, _, name in (key.rpartition("/") for key in clips.keys)
    ]
