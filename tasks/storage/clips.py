"""Finding and reading single clips in an output folder. It loads neither numpy nor pyarrow, to start quickly."""

import mmap
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import orjson

from scoring.errors import SetupError
from scoring.names import episode_of, tidy
from scoring.reading import Reading
from scoring.thresholds import Thresholds
from tasks.storage.files import sha256
from tasks.storage.output import OutputFolder, scored_path, summary_path, thresholds_path
from tasks.storage.records import StoredScores
from tasks.storage.settings import load_thresholds

# Every line of scored.jsonl begins with its video. Lines are long, so only that much is parsed in a search.
_BEFORE_VIDEO, _AFTER_VIDEO = b'{"video":', b',"episode":'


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
        wanted = self.scores.signature.thresholds
        try:
            stored = load_thresholds(self.out.root / thresholds_path(wanted)).base
        except SetupError:
            return None
        return stored if stored.hash == wanted else None

    def reading(self, video: str) -> Reading | None:
        """None if the clip has no score."""
        start = _BEFORE_VIDEO + orjson.dumps(video) + _AFTER_VIDEO
        lines = self._checked(scored_path(self.cell), self.scores.signature.scored).split(b"\n")
        line = next((line for line in lines if line.startswith(start)), None)
        return Reading(orjson.loads(line), self.summary, self.thresholds) if line else None

    def why_unscored(self, video: str) -> str | None:
        return next((clip["reason"] for clip in self.summary["unscored"] if clip["video"] == video), None)

    def _checked(self, path: str, expected: str) -> bytes:
        with suppress(OSError):
            if sha256(content := (self.out.root / path).read_bytes()) == expected:
                return content
        raise SetupError(f"{path} is gone, or is not the file that was scored. Run `physgrade score` to make it again.")


@dataclass(frozen=True)
class Search:
    found: list[tuple[StoredCell, str]]  # each with its video
    unreadable: list[str]  # the cells that could not be searched


def find_clips(cells: Iterable[StoredCell], name: str) -> Search:
    """`name` is a `video`, the path of that file on any machine, or an episode. Unscored clips are found too."""
    name, search = tidy(name), Search([], [])
    # Whichever of the three it is, the video holds this.
    needle = orjson.dumps((episode_of(name) if "/" in name else name).encode(errors="replace").decode())[1:-1]
    for cell in cells:
        try:
            unscored = [clip["video"] for clip in cell.summary["unscored"]]
            videos = [*_scored_videos(cell, needle), *unscored]
        except (OSError, ValueError, SetupError):
            search.unreadable.append(cell.cell)
            continue
        search.found.extend(
            (cell, video) for video in videos if name in (video, episode_of(video)) or name.endswith(f"/{video}")
        )
    return search


def _scored_videos(cell: StoredCell, holding: bytes) -> Iterator[str]:
    path = cell.out.root / scored_path(cell.cell)
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as lines:
        start = 0
        while (stop := lines.find(_AFTER_VIDEO, start)) >= 0:
            if holding in (video := lines[start + len(_BEFORE_VIDEO) : stop]):
                yield orjson.loads(video)
            start = lines.find(b"\n", stop) + 1 or len(lines)
