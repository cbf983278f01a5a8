"""`physgrade show`"""

from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from physgrade.cli.flags import DEFAULT_OUT, Out
from physgrade.cli.terminal import note, say, table
from physgrade.wording import counted, without_codes

if TYPE_CHECKING:
    from physgrade.reading import Reading
    from physgrade.store.clips import StoredCell
    from physgrade.store.records import CellRecord

_MOST_LISTED = 10


def show(
    clip: Annotated[str, Parameter(help="A `video` path, or an episode's name.")],
    /,
    *,
    out: Out = DEFAULT_OUT,
    cells: Annotated[list[str] | None, Parameter(help="Look only in the cells that match this glob.")] = None,
) -> None:
    """Read out one clip's score. If several clips have that name, list them."""
    from physgrade.store.clips import await_landing, clips_called
    from physgrade.store.output import OutputFolder
    from physgrade.store.status import Status

    folder = OutputFolder(out)
    status = Status.of(folder)
    found = clips_called(clip, folder, status, cells or (), note)
    if len(found) == 1:
        stored, video = found[0]
        _say_clip(await_landing(folder, status, stored.cell)[1] or stored, video, status.cell(stored.cell))
    else:
        _say_candidates(clip, found)


def _say_candidates(name: str, found: "list[tuple[StoredCell, str]]") -> None:
    paths_repeat = len({video for _, video in found}) < len(found)
    say("\n".join(f"{video}  in {stored.cell}" if paths_repeat else video for stored, video in found))
    note(f"{len(found)} clips are called {name}. Give one of these paths, or narrow them down with --cells.")


def _say_clip(stored: "StoredCell", video: str, record: "CellRecord | None") -> None:
    from physgrade.figures import level_text
    from physgrade.reading import frames_text, measured_axes
    from physgrade.store.status import explanation

    reading = stored.reading(video)
    say(f"{video}\n")
    if record and record.stale:
        say(f"These scores are stale: {without_codes(explanation(record))}\n")
    if reading is None:
        say(f"This clip is unscored: {without_codes(stored.why_unscored(video) or 'it has left the cell.')}")
        return
    say(reading.sentence)
    for warning in reading.warnings:
        say(f"Take care: {warning}")
    axes = [
        (axis.name, level_text(reading.level(axis)), reading.value_text(axis)) for axis in measured_axes(stored.summary)
    ]
    say("\n" + table(("axis", "level", "value"), axes, left=range(3)))
    if reading.flagged_text:
        say(f"\nFlagged: {reading.flagged_text}.")
    if segments := reading.flagged_segments:
        more = f" and {len(segments) - _MOST_LISTED} more" if len(segments) > _MOST_LISTED else ""
        say(f"The flagged segments are frames {', '.join(map(frames_text, segments[:_MOST_LISTED]))}{more}.")
    if reading.events:
        _say_events(reading)


def _say_events(reading: "Reading") -> None:
    from physgrade.reading import frames_text

    beyond = {True: "yes", False: "no", None: "not known"}
    rows = [
        (e["metric"], frames_text(e["frames"]), e["peak_frame"], reading.peak_text(e), beyond[e["beyond_gt"]])
        for e in reading.notable_events[:_MOST_LISTED]
    ]
    if rows:
        say("\n" + table(("event", "frames", "peak frame", "peak", "beyond real"), rows, left=(0, 4)))
    if hidden := len(reading.events) - len(rows):
        say(f"\nNot listed: {counted(hidden, 'lesser event')}. See scored.jsonl, or the monitor.")
