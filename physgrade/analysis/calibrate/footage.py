"""The stored clips of each group of cells that one section of the thresholds file will cover."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from physgrade.analysis.cells import Clips, ScoredCell
from physgrade.analysis.stored import lost_tables
from physgrade.scoring.axes import AXES
from physgrade.scoring.flagged import Cuts, Flags, cuts_of, flag, flag_held_out
from physgrade.scoring.ground_truth import band_of
from physgrade.scoring.names import BASELINE_METHOD, dataset_path, parts_of, under_method
from physgrade.scoring.preparation import prepared
from physgrade.scoring.segments import Segments, segments_of
from physgrade.scoring.severity import Band, counted_levels, grade, levels_of
from physgrade.scoring.table import Bools, ClipTable, Floats, Ints
from physgrade.scoring.thresholds import Thresholds
from physgrade.scoring.thresholds_file import ThresholdsFile


@dataclass(frozen=True)
class Footage:
    """Clips of one or more cells, ready to be judged by any ladders and cuts. Unscored clips are among them."""

    cells: list[str]  # of each clip
    videos: list[str]
    ladder_inputs: Floats  # axes x clips; NaN where not measured
    flags: Flags  # under the present thresholds

    @classmethod
    def of(cls, table: ClipTable, band: Band, flags: Flags, thresholds: Thresholds) -> Self:
        inputs = grade(table.values, table.fps, band, thresholds).ladder_inputs
        return cls([table.cell] * len(table), table.videos, inputs, flags)

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(
            [cell for part in parts for cell in part.cells],
            [video for part in parts for video in part.videos],
            np.concatenate([part.ladder_inputs for part in parts], axis=1),
            Flags.join([part.flags for part in parts]),
        )

    @property
    def segments(self) -> Segments:
        return self.flags.segments

    def only(self, kept: Bools) -> Self:
        """With the other clips made unmeasured."""
        segments = self.segments
        values = np.where(kept[segments.clip], segments.values, np.nan)
        segments = replace(segments, values=values, is_measured=segments.is_measured & kept)
        flags = Flags(segments, self.flags.is_flagged & kept[segments.clip], np.where(kept, self.flags.pct, np.nan))
        return replace(self, ladder_inputs=np.where(kept, self.ladder_inputs, np.nan), flags=flags)

    def severity(self, thresholds: Thresholds) -> Ints:
        levels = [levels_of(row, thresholds.edges(axis)) for axis, row in zip(AXES, self.ladder_inputs, strict=True)]
        return np.asarray(counted_levels(np.array(levels), thresholds).max(axis=0))


@dataclass(frozen=True)
class Group:
    name: str
    cells: list[str]
    reader: str | None
    fps: float | None
    thresholds: Thresholds  # the present ones
    generated: Footage
    real_copies: Footage | None  # the ground truth of every cell that has one of its own

    @cached_property
    def real(self) -> Footage | None:
        """Each real clip once. Where methods keep copies of one, a copy would give away the clip that is held out."""
        if (copies := self.real_copies) is None:
            return None
        owners: dict[tuple[str, str], str] = {}
        is_first = []
        for cell in dict.fromkeys(copies.cells):
            videos = [video for owner, video in zip(copies.cells, copies.videos, strict=True) if owner == cell]
            setup = under_method(dataset_path(cell), BASELINE_METHOD)
            is_first += [owners.setdefault((setup, key), cell) == cell for key in Clips(cell, videos).keys]
        return copies.only(np.array(is_first))

    @cached_property
    def cuts(self) -> Cuts:
        """Those that the present thresholds give, or else that all the group's real footage sets."""
        return cuts_of(self.real.segments if self.real else None, self.thresholds)


def groups_of(cells: Iterable[ScoredCell], present: ThresholdsFile) -> list[Group]:
    """Cells are also kept apart by whatever else would make one cut or ladder wrong for some of them."""
    members = defaultdict(list)
    for cell in cells:
        row, parts = cell.row, parts_of(cell.name)
        # A path outside the dataset's layout names no robot, and then only shared footage shows that it is the same.
        setup = "/".join(str(parts[part]) for part in ("embodiment", "view", "model")) if parts["embodiment"] else None
        alike = row["reader_id"], row["record_shape"], _rate_of(cell), present.for_cell(cell.name).hash
        members[setup or row["band_source"] or cell.name, alike].append(cell)
    setups = [setup for setup, _ in members]
    groups = [
        _group(setup if setups.count(setup) == 1 else f"{setup} (as in {alike[0].name})", alike, present)
        for (setup, _), alike in members.items()
    ]
    return sorted(groups, key=lambda group: group.name)


def _group(name: str, cells: list[ScoredCell], present: ThresholdsFile) -> Group:
    thresholds = present.for_cell(cells[0].name)
    references: dict[str | None, tuple[Band, Cuts]] = {None: (Band(), cuts_of(None, thresholds))}
    real: dict[str, Footage] = {}
    generated = []
    for cell in cells:
        if (key := cell.input_keys[1]) not in references:
            table = _prepared(cell.read_real(), cell, thresholds)
            segments = segments_of(table, band := band_of(table, thresholds), thresholds)
            references[key] = band, (cuts := cuts_of(segments, thresholds))
            real.setdefault(table.cell, Footage.of(table, band, flag_held_out(segments, cuts, thresholds), thresholds))
        table, (band, cuts) = _prepared(cell.read_clips(), cell, thresholds), references[key]
        generated.append(Footage.of(table, band, flag(segments_of(table, band, thresholds), cuts), thresholds))
    real_copies = Footage.join(list(real.values())) if real else None
    names, reader = [cell.name for cell in cells], cells[0].row["reader_id"]
    return Group(name, names, reader, _rate_of(cells[0]), thresholds, Footage.join(generated), real_copies)


def _rate_of(cell: ScoredCell) -> float | None:
    rate: float | None = cell.row["gt_fps"] or cell.row["fps"]
    return rate


def _prepared(table: ClipTable | None, cell: ScoredCell, thresholds: Thresholds) -> ClipTable:
    if table is None:
        raise lost_tables(cell.name)
    return prepared(table, thresholds)
