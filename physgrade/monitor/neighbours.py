"""Where a review goes from one clip: along its cell's order, or to the same episode of another method."""

from dataclasses import dataclass

import pyarrow.compute as pc

from physgrade.figures import Ladders
from physgrade.monitor.clip_order import CLIPS_A_PAGE, Order, Row
from physgrade.monitor.rendering import below_cell
from physgrade.scoring.names import BASELINE_METHOD, episode_of, pairing_key, under_method
from physgrade.store.catalog import Catalog


@dataclass(frozen=True)
class Neighbours:
    position: int  # counted from 1
    total: int
    previous: Row | None
    next: Row | None
    other_methods: list[Row]

    @property
    def page(self) -> int:
        """The page of the cell's table that has this clip."""
        return (self.position - 1) // CLIPS_A_PAGE + 1

    @property
    def baseline(self) -> Row | None:
        return next((clip for clip in self.other_methods if clip["method"] == BASELINE_METHOD), None)


def neighbours_of(catalog: Catalog, cell: str, video: str, order: Order, ladders: Ladders) -> Neighbours:
    clips = order.clips_of(cell, catalog.clips, ladders)
    index = [clip["video"] for clip in clips].index(video)
    return Neighbours(
        position=index + 1,
        total=len(clips),
        previous=clips[index - 1] if index else None,
        next=clips[index + 1] if index + 1 < len(clips) else None,
        other_methods=_in_other_methods(catalog, cell, video),
    )


def _in_other_methods(catalog: Catalog, cell: str, video: str) -> list[Row]:
    """One clip a method. Of several samples of the episode, it is the one with the same path, or else the first."""
    namesakes = catalog.clips.filter(pc.equal(catalog.clips["episode"], episode_of(video)))
    setup, key, found = under_method(cell, ""), pairing_key(video, cell), {}
    for clip in namesakes.select(["cell", "method", "video", "physics_severity"]).to_pylist():
        other = clip["cell"]
        is_twin = other != cell and under_method(other, "") == setup and pairing_key(clip["video"], other) == key
        if is_twin and (other not in found or below_cell(clip["video"], other) == below_cell(video, cell)):
            found[other] = clip
    return list(found.values())
