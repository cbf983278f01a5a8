"""Finding and reading single clips in an output folder. It loads neither numpy nor pyarrow, to start quickly."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import orjson

from physgrade.errors import SetupError, one_line
from physgrade.public_text import WITHHELD
from physgrade.reading import Reading
from physgrade.scoring.names import dataset_path, episode_of, matches, tidy
from physgrade.scoring.thresholds import Thresholds
from physgrade.store.files import sha256
from physgrade.store.output import OutputFolder, scored_path, summary_path
from physgrade.store.records import StoredScores
from physgrade.store.settings import stored_thresholds
from physgrade.store.status import Status
from physgrade.wording import counted

# Every line of scored.jsonl begins with its video. Lines are long, so only that much is parsed in a search.
_BEFORE_VIDEO, _AFTER_VIDEO = b'{"video":', b',"episode":'
_BUFFER_BYTES = 1 << 17
_TRIES_DURING_A_LANDING, _PAUSE_S = 10, 0.2


class BeingReplacedError(SetupError):
    """A run has put a cell's new files in place, and not yet the record that vouches for them."""


@dataclass(frozen=True)
class StoredCell:
    """A cell's files, each checked against the run's record before it is believed."""

    out: OutputFolder
    cell: str
    scores: StoredScores

    @cached_property
    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = orjson.loads(self._checked(summary_path(self.cell), self.scores.summary_hash))
        return summary

    @cached_property
    def thresholds(self) -> Thresholds | None:
        """Those that it was scored with; None if their copy is gone or altered."""
        return stored_thresholds(self.out, self.scores.signature.thresholds)

    @cached_property
    def scored(self) -> bytes:
        """The whole of scored.jsonl."""
        return self._checked(scored_path(self.cell), self.scores.signature.scored)

    def read_whole(self) -> bool:
        """Reads both files now, so that a later run cannot change them. False if either differs from the record."""
        try:
            return bool(self.summary and self.scored)
        except SetupError:
            return False

    def reading(self, video: str) -> Reading | None:
        """None if the clip has no score."""
        start = _BEFORE_VIDEO + orjson.dumps(video) + _AFTER_VIDEO
        line = next((line for line in self.scored.split(b"\n") if line.startswith(start)), None)
        return Reading(orjson.loads(line), self.summary, self.thresholds) if line else None

    @cached_property
    def unscored(self) -> list[dict[str, str]]:
        """As in the summary, but with the whole text of each record's error while its parsed table is kept."""
        clips: list[dict[str, str]] = self.summary["unscored"]
        if not any(clip["reason"].endswith(WITHHELD) for clip in clips):
            return clips
        from physgrade.store.table_cache import TableCache  # It loads numpy.

        table = TableCache(self.out.tables).load(self.scores.table)
        errors = dict(zip(table.videos, table.failures, strict=True)) if table else {}
        return [clip | {"reason": one_line(errors.get(clip["video"]) or clip["reason"])} for clip in clips]

    def why_unscored(self, video: str) -> str | None:
        return next((clip["reason"] for clip in self.unscored if clip["video"] == video), None)

    def _checked(self, path: str, expected: str) -> bytes:
        with suppress(OSError):
            if sha256(content := (self.out.root / path).read_bytes()) == expected:
                return content
        raise SetupError(f"{path} is gone, or is not the file that was scored. Run `physgrade score` to make it again.")


def await_landing(out: OutputFolder, status: Status, name: str) -> tuple[Status, StoredCell | None]:
    """A cell's files, with the state that describes them. None if the cell has no scores.

    A run replaces the files a moment before its record, so a mismatch is only damage if no run explains it.
    """
    for _ in range(_TRIES_DURING_A_LANDING):
        cell = status.cell(name)
        stored = StoredCell(out, name, cell.scores) if cell and cell.scores else None
        if not stored or stored.read_whole():
            return status, stored
        if status.run.outcome == "running":
            time.sleep(_PAUSE_S)
        earlier, status = status, Status.of(out)
        if status.run == earlier.run and status.run.outcome != "running":
            return status, stored
    raise BeingReplacedError(f"Run {status.run.id} is replacing the scores of {name}. They will be there in a moment.")


@dataclass(frozen=True)
class Search:
    found: list[tuple[StoredCell, str]]  # each with its video
    unreadable: list[str]  # the cells that could not be searched


def clips_called(
    name: str, out: OutputFolder, status: Status, globs: Sequence[str], warn: Callable[[str], None]
) -> list[tuple[StoredCell, str]]:
    """Each with its video. It looks in the cells that match a glob, or in all, and raises if it finds none."""
    cells = [cell for cell in status.cells if not globs or matches(cell.cell, globs)]
    if globs and not cells:
        raise SetupError(f"No cell of {out.root} matches {' or '.join(globs)}. Leave out --cells to search them all.")
    search = find_clips([StoredCell(out, cell.cell, cell.scores) for cell in cells if cell.scores], name)
    if skipped := [cell.cell for cell in cells if not cell.scores] + search.unreadable:
        warn(
            f"Not searched, for lack of readable scores: {counted(len(skipped), 'cell')}, such as {skipped[0]}. "
            "Run `physgrade score` to make them."
        )
    if not search.found:
        where = "those cells of " if globs else ""
        raise SetupError(f"No clip in {where}{out.root} is called {name}. Give its `video` path or its episode.")
    return search.found


def find_clips(cells: list[StoredCell], name: str) -> Search:
    """`name` is a `video`, the path of that file on any machine, or an episode. Unscored clips are found too."""
    name = tidy(name)
    # A path nearly always names its cell, which spares reading all the others.
    search = _search([cell for cell in cells if f"/{dataset_path(cell.cell)}/" in f"/{name}"], name)
    return search if search.found else _search(cells, name)


def _search(cells: list[StoredCell], name: str) -> Search:
    search = Search([], [])
    piece = name.rpartition("/")[2]  # a quick first test: the video must hold it
    for cell in cells:
        try:
            videos = _scored_videos(cell) + [clip["video"] for clip in cell.summary["unscored"]]
        except (OSError, ValueError, SetupError):
            search.unreadable.append(cell.cell)
            continue
        search.found.extend(
            (cell, video)
            for video in videos
            if piece in video and (name in (video, episode_of(video)) or _one_ends_the_other(name, video))
        )
    return search


def _one_ends_the_other(name: str, video: str) -> bool:
    return name.endswith(f"/{video}") or video.endswith(f"/{name}")


def _scored_videos(cell: StoredCell) -> list[str]:
    """Hashing every cell would take longer than all the rest, so a search checks only the count."""
    with (cell.out.root / scored_path(cell.cell)).open("rb", _BUFFER_BYTES) as lines:
        quoted = [line[len(_BEFORE_VIDEO) : line.index(_AFTER_VIDEO)] for line in lines]
    if len(quoted) != cell.summary["n_clips"]:
        raise ValueError("clips were added or removed")
    videos: list[str] = orjson.loads(b"[%b]" % b",".join(quoted))
    return videos
