"""Grading clips in memory, as in a training loop: no files, and no Prefect."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import orjson

from physgrade.api.arguments import AnyPath
from physgrade.api.robot import with_conventions_weighed
from physgrade.errors import InputError
from physgrade.scoring.cell import Scores
from physgrade.scoring.formats.in_memory import table_of_records, video_of
from physgrade.scoring.names import are_known_to_differ, cell_in, episode_of
from physgrade.scoring.records import scored_lines
from physgrade.store.settings import load_thresholds

Record = Mapping[str, Any]


def grade(
    clips: Sequence[Record], *, real: Sequence[Record] = (), thresholds: AnyPath | None = None
) -> list[dict[str, Any]]:
    """Grades clips by the rules of `physgrade score`.

    Args:
        clips: The generated clips: results of `Robot.measure`, or records as they stand in results.jsonl.
        real: Real footage in the same form, measured in the same way. Without it, jerk is not measured.
        thresholds: A thresholds file. Left out, the defaults apply.

    Returns:
        A dict for each clip, in the order of `clips`, with the keys of scored.jsonl. For a clip that cannot be
        scored, those keys are None, and `unscored` gives the reason.

    Raises:
        PhysgradeError: A record is malformed, the two sides were not measured alike, their poses seem to follow a
            convention that the robot file does not state, or no clip can be scored.

    Example:
        >>> graded = physgrade.grade(clips, real=real_clips)
        >>> [clip["physics_severity"] for clip in graded]
        [1, 1, 4]
    """
    clips, real = with_conventions_weighed(clips, real)
    videos = [video_of(record, row, "clips") for row, record in enumerate(clips)]
    cell = next(filter(None, map(cell_in, videos)), "clips")
    # Named by position, the clips keep their order, and two of one name stay two.
    generated = table_of_records([{**record, "video": f"{row:06}"} for row, record in enumerate(clips)], cell, "clips")
    footage = table_of_records(real, cell, "real") if len(real) else None
    if footage and are_known_to_differ(generated.reader, footage.reader):
        raise InputError(
            f"`clips` were read by {generated.reader} and `real` by {footage.reader}, whose numbers do not compare. "
            "Measure both in one way."
        )
    values = load_thresholds(Path(thresholds).expanduser() if thresholds else None).for_cell(cell)
    scores = Scores.of(generated, footage, values)

    scored = {int(row["video"]): row for row in map(orjson.loads, scored_lines(scores).splitlines())}
    blank = dict.fromkeys(next(iter(scored.values())))
    return [
        (scored.get(row) or blank | {"unscored": scores.why_unscored(row)})
        | {"video": video, "episode": episode_of(video)}
        for row, video in enumerate(videos)
    ]
