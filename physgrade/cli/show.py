"""`physgrade show`"""

from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from physgrade.cli.flags import DEFAULT_OUT, Out
from physgrade.cli.terminal import note, say, table
from physgrade.errors import SetupError
from physgrade.wording import counted

if TYPE_CHECKING:
    from physgrade.reading import Reading
    from physgrade.store.clips import StoredCell
    from physgrade.store.records import CellRecord

_MOST_EVENTS = 10


def show(
    clip: Annotated[str, Parameter(help="A `video` path, or an episode's name.")],
    /,
    *,
    out: Out = DEFAULT_OUT,
    cells: Annotated[list[str] | None, Parameter(help="Look only in the cells that match this glob.")] = None,
) -> None:
    """Read out one clip's score. If several clips have that name, list them."""
    from physgrade.scoring.names import matches
    from physgrade.store.clips import StoredCell, find_clips
    from physgrade.store.output import OutputFolder
    from physgrade.store.status import Status

    folder = OutputFolder(out)
    records = {cell.cell: cell for cell in Status.of(folder).cells if not cells or matches(cell.cell, cells)}
    search = find_clips([StoredCell(folder, name, cell.scores) for name, cell in records.items() if cell.scores], clip)
    if skipped := [name for name, cell in records.items() if not cell.scores] + search.unreadable:
        note(
            f"Not searched, for lack of readable scores: {counted(len(skipped), 'cell')}, such as {skipped[0]}. "
            "Run `physgrade score` to make them."
        )
    if not search.found:
        where = "those cells of " if cells else ""
        raise SetupError(f"No clip in {where}{folder.root} is called {clip}. Give its `video` path or its episode.")
    if len(search.found) == 1:
        stored, video = search.found[0]
        _say_clip(stored, video, records[stored.cell])
    else:
        _say_candidates(clip, search.found)


def _say_candidates(name: str, found: "list[tuple[StoredCell, str]]") -> None:
    paths_repeat = len({video for _, video in found}) < len(found)
    say("\n".join(f"{video}  in {stored.cell}" if paths_repeat else video for stored, video in found))
    note(f"{len(found)} clips are called {name}. Give one of these paths, or narrow them down with --cells.")


def _say_clip(stored: "StoredCell", video: str, record: "CellRecord") -> None:
    from physgrade.reading import level_text
    from physgrade.scoring.axes import AXES

    reading = stored.reading(video)
    say(f"{video}\n")
    if record.stale:
        say(f"These scores are stale: {record.error or f'{record.change}.'}\n")
    if reading is None:
        say(f"This clip is unscored: {stored.why_unscored(video)}")
        return
    say(reading.sentence)
    for warning in reading.warnings:
        say(f"Take care: {warning}")
    axes = [(axis.name, level_text(reading.level(axis)), reading.value_text(axis)) for axis in AXES]
    say("\n" + table(("axis", "level", "value"), axes, left=range(3)))
    if reading.events:
        _say_events(reading)


def _say_events(reading: "Reading") -> None:
    from physgrade.reading import frames_text, level_text, peak_text

    beyond = {True: "yes", False: "no", None: "not known"}
    rows = [
        (e["metric"], frames_text(e), e["peak_frame"], peak_text(e), level_text(e["severity"]), beyond[e["beyond_gt"]])
        for e in reading.events[:_MOST_EVENTS]
    ]
    say("\n" + table(("event", "frames", "peak frame", "peak", "level", "beyond real"), rows, left=(0, 4, 5)))
    if hidden := len(reading.events) - len(rows):
        say(f"The other {hidden} are in scored.jsonl, and in the monitor.")
