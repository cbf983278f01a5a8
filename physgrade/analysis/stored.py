"""A run's scores, from the store, in the form that the analyses take."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from physgrade.analysis.cells import Cells, Clips, ScoredCell
from physgrade.errors import SetupError
from physgrade.scoring.axes import AXES
from physgrade.scoring.table import ClipTable, Floats
from physgrade.scoring.thresholds import Thresholds
from physgrade.store.catalog import catalog_of
from physgrade.store.output import OutputFolder
from physgrade.store.records import CellRecord, RunRecord
from physgrade.store.settings import stored_thresholds
from physgrade.store.status import Status, why_stale
from physgrade.store.table_cache import TableCache

CLIP_COLUMNS = [
    *(axis.value_key for axis in AXES),
    *(f"severity_{axis.name}" for axis in AXES),
    "fps",
    "n_frames_scored",
    "n_violation_events",
    "n_beyond_gt",
    "physics_severity",
    "pct_flagged",
]


def current_cells(out: OutputFolder) -> tuple[Status, Cells]:
    """As the last run that landed left them, and stale where the thresholds were edited since."""
    status = Status.of(out)
    if not any(cell.scores for cell in status.cells):
        advice = "Wait for the run in progress" if status.run.outcome == "running" else "Run `physgrade score` first"
        if status.run.failures:
            advice = "Every cell failed, and `physgrade status` says why"
        raise SetupError(f"{out.root} has no scores yet. {advice}.")
    return status, cells_of(out, status.run, status.cells)


def cells_of(out: OutputFolder, run: RunRecord, records: Iterable[CellRecord]) -> Cells:
    catalog, thresholds = catalog_of(out, run, ["video", *CLIP_COLUMNS]), cache(partial(stored_thresholds, out))
    load = lru_cache(1)(TableCache(out.tables).load)  # tables are large, and whatif asks for each one in a row
    videos = catalog.clips["video"].to_pylist()
    numbers = np.array([catalog.clips[name].to_numpy() for name in CLIP_COLUMNS], np.float64)
    spans, start = {}, 0
    for name, row in catalog.cells.items():
        spans[name] = slice(start, start := start + (row["n_clips"] or 0))

    cells: dict[str, ScoredCell | None] = {}
    for record in records:
        cells[record.cell] = None
        if scores := record.scores:
            span = spans[record.cell]
            cells[record.cell] = scored_cell(
                record,
                catalog.cells[record.cell],
                videos[span],
                numbers[:, span],
                thresholds(scores.signature.thresholds),
                partial(load, scores.gt_table) if scores.gt_table else lambda: None,
                partial(load, scores.table),
            )
    return cells


def scored_cell(
    record: CellRecord,
    row: dict[str, Any],
    videos: list[str],
    numbers: Floats,
    thresholds: Thresholds | None,
    read_real: Callable[[], ClipTable | None],
    read_clips: Callable[[], ClipTable | None],
) -> ScoredCell:
    """`numbers` has a row for each of CLIP_COLUMNS, with NaN for null."""
    assert record.scores
    values, levels, others = np.split(numbers, [len(AXES), 2 * len(AXES)])
    fps, n_frames, n_events, n_beyond_gt, severity, pct_flagged = others
    return ScoredCell(
        row,
        Clips(record.cell, videos, values, fps, n_frames),
        np.fmax(levels, 0).astype(np.int64),
        int(np.fmax(n_events, 0).sum()),
        int(np.fmax(n_beyond_gt, 0).sum()),
        thresholds,
        why_stale(record),
        (record.scores.table, record.scores.gt_table),
        read_real,
        read_clips,
        severity.astype(np.int64),
        pct_flagged,
    )


def lost_tables(cell: str) -> SetupError:
    return SetupError(
        f"What {cell} was scored from is gone from the output folder, or damaged. Run `physgrade score --force` first."
    )
