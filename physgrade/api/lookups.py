"""Looking things up: a folder's state, one clip's score, the default thresholds. None of it needs Prefect."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import orjson

from physgrade.api.arguments import AnyPath, as_globs
from physgrade.store.clips import StoredCell, await_landing, clips_called
from physgrade.store.findings import status_as_json
from physgrade.store.output import OutputFolder
from physgrade.store.status import Status, explanation
from physgrade.wording import without_codes


@dataclass(frozen=True)
class Clip:
    """One clip's score, as `show` finds it."""

    cell: str
    video: str
    row: dict[str, Any] | None
    """Its line of scored.jsonl; None if it is unscored."""
    text: str
    """Its score in words, or why it has none."""
    warnings: list[str]
    """What to take care of in reading the score."""
    stale: str | None
    """Why its cell's scores are out of date; None if they are not."""


def status(out: AnyPath = "scores") -> dict[str, Any]:
    """Says whether the scores are current and published, with the content of `physgrade status --json`.

    Args:
        out: The output folder.

    Example:
        >>> [finding["code"] for finding in physgrade.status("scores")["findings"]]
        ['up-to-date']
    """
    content: dict[str, Any] = orjson.loads(orjson.dumps(status_as_json(Status.of(OutputFolder(Path(out))))))
    return content


def show(clip: AnyPath, *, out: AnyPath = "scores", cells: str | Sequence[str] = ()) -> list[Clip]:
    """Reads out the score of each clip that has this name, as `physgrade show` does.

    Args:
        clip: A `video` path, or an episode's name, which each method has a clip of.
        out: The output folder.
        cells: Look only in the cells that match one of these globs.

    Raises:
        PhysgradeError: No clip has that name.

    Example:
        >>> for clip in physgrade.show("episode_000003", out="scores"):
        ...     print(clip.cell, clip.text)
    """
    folder = OutputFolder(Path(out))
    state = Status.of(folder)
    found = clips_called(str(clip), folder, state, as_globs(cells), logging.getLogger("physgrade").warning)
    return [_read(stored, video, state) for stored, video in found]


def thresholds() -> str:
    """Gives the commented default thresholds, to start a file from, as `physgrade thresholds` does.

    Example:
        >>> Path("thresholds.toml").write_text(physgrade.thresholds(), "utf-8")
    """
    return files("physgrade.scoring").joinpath("thresholds.toml").read_text("utf-8")


def _read(stored: StoredCell, video: str, state: Status) -> Clip:
    state, landed = await_landing(stored.out, state, stored.cell)
    stored, record = landed or stored, state.cell(stored.cell)
    stale = without_codes(explanation(record)) if record and record.stale else None
    if reading := stored.reading(video):
        return Clip(stored.cell, video, dict(reading.row), reading.sentence, reading.warnings, stale)
    return Clip(
        stored.cell, video, None, without_codes(stored.why_unscored(video) or "it has left the cell."), [], stale
    )
