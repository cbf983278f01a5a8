"""The order of a cell's clips, which its table shows and Previous and Next follow."""

from dataclasses import dataclass
from operator import itemgetter
from typing import Annotated, Any, Literal

import pyarrow as pa
import pyarrow.compute as pc
from fastapi import Depends, HTTPException

from physgrade.figures import Ladders
from physgrade.scoring.axes import AXES

CLIPS_A_PAGE = 50
Row = dict[str, Any]  # of clips.parquet

# The columns that each heading sorts by. `times_its_edge` is added here.
_SORTS = {
    "level": ("physics_severity", "times_its_edge"),
    "clip": ("video",),
    "problem": ("headline", "physics_severity", "times_its_edge"),
    **{axis.name: (f"{axis.name}_ratio" if axis.is_relative else axis.value_key,) for axis in AXES},
    "flagged": ("pct_flagged", "physics_severity", "times_its_edge"),
    "beyond": ("n_beyond_gt",),
    "events": ("n_violation_events",),
    "frames": ("n_frames_scored",),
}


@dataclass(frozen=True)
class Order:
    """Read from the address."""

    sort: str = "level"
    order: Literal["asc", "desc"] = "desc"

    def __post_init__(self) -> None:
        if self.sort not in _SORTS:
            raise HTTPException(400, f"Clips cannot be sorted by {self.sort}. Choose one of: {', '.join(_SORTS)}.")

    @property
    def query(self) -> dict[str, str]:
        """For links that keep this order. The default one needs nothing."""
        return {} if self == Order() else {"sort": self.sort, "order": self.order}

    def clips_of(self, cell: str, all_clips: pa.Table, ladders: Ladders) -> list[Row]:
        """What was not measured comes last in either order, since it is neither the best nor the worst."""
        clips: list[Row] = all_clips.filter(pc.equal(all_clips["cell"], cell)).to_pylist()
        for clip in clips:
            clip["times_its_edge"] = _times_its_edge(clip, ladders)
        for column in reversed(_SORTS[self.sort]):
            measured = [clip for clip in clips if clip[column] is not None]
            measured.sort(key=itemgetter(column), reverse=self.order == "desc")
            clips = measured + [clip for clip in clips if clip[column] is None]
        return clips


ChosenOrder = Annotated[Order, Depends()]


def _times_its_edge(clip: Row, ladders: Ladders) -> float | None:
    """The most among the axes that give the clip its level."""
    level = clip["physics_severity"]
    axes = [axis for axis in AXES if clip[f"severity_{axis.name}"] == level]
    multiples = (ladders.times_its_edge(axis, clip[axis.value_key], level) for axis in axes)
    return max((multiple for multiple in multiples if multiple is not None), default=None)
