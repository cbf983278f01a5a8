"""What a worker does for a cell. It takes paths and gives small records; the large files go straight to disk."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from physgrade.scoring.cell import Scores, ground_truth_folder
from physgrade.scoring.records import scored_lines
from physgrade.scoring.summary import summarise
from physgrade.scoring.thresholds import Thresholds
from physgrade.sources.inputs import CellInputs
from physgrade.store.columns import Columns, cell_row, clip_columns
from physgrade.store.files import sha256, write_atomically
from physgrade.store.table_cache import TableCache


@dataclass(frozen=True)
class Job:
    inputs: CellInputs
    thresholds: Thresholds
    tables: Path
    scored_file: Path  # both in scratch space: only the run that holds the lock moves them into place
    summary_file: Path

    def scores(self) -> Scores:
        cache, gt = TableCache(self.tables), self.inputs.gt
        generated = cache.get(self.inputs.pred, "pred")
        real = cache.get(gt, ground_truth_folder(generated.cell, gt.cell)) if gt else None
        return Scores.of(generated, real, self.thresholds)


@dataclass(frozen=True)
class Scored:
    row: dict[str, Any]
    clips: Columns
    summary_hash: str


def score_cell(job: Job, batches: list[bytes] | None = None) -> Scored:
    """`batches` are the results of `score_clips`, if the cell was fanned out."""
    scores = job.scores()
    lines = scored_lines(scores) if batches is None else b"".join(batches)
    summary, clips = summarise(scores, lines), clip_columns(scores)
    summary_bytes = orjson.dumps(summary, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    write_atomically(job.scored_file, lines)
    write_atomically(job.summary_file, summary_bytes)
    return Scored(cell_row(scores, summary, clips), clips, sha256(summary_bytes))


def list_videos(job: Job) -> list[str]:
    return job.scores().table.videos


def score_clips(job: Job, start: int, stop: int) -> bytes:
    return scored_lines(job.scores().part(start, stop))
