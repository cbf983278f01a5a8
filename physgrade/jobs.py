"""What a worker does to score a cell. It reads cached tables, and the large files go straight to disk."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson

from physgrade.errors import InputError
from physgrade.scoring.cell import Scores
from physgrade.scoring.names import episode_of
from physgrade.scoring.records import scored_lines
from physgrade.scoring.summary import summarise
from physgrade.scoring.table import ClipTable
from physgrade.scoring.thresholds import Thresholds
from physgrade.store import schemas
from physgrade.store.clip_batches import pack
from physgrade.store.columns import cell_row, clip_columns, real_clip_columns
from physgrade.store.files import sha256, write_atomically
from physgrade.store.table_cache import TableCache
from physgrade.values import Value


class Job(Value, frozen=True):
    """One cell to score."""

    cell: str
    reason: str  # why it needs scoring
    n_clips: int
    thresholds: Thresholds
    cache: Path
    table: str
    gt_table: str | None
    scored_file: Path  # Both are in scratch space: only the run that holds the lock moves them into place.
    summary_file: Path
    error: str | None = None  # why it is already known to fail


class ClipBatch(Value, frozen=True):
    """Some of a cell's clips, with the few numbers that they need from the rest of it."""

    name: str
    scores: Scores


class ScoredClips(Value, frozen=True):
    lines: bytes  # of scored.jsonl


class ScoredCell(Value, frozen=True):
    row: dict[str, Any]
    clips: bytes  # its rows of clips.parquet, packed
    real_clips: bytes | None
    summary_hash: str


def split(job: Job, size: int) -> list[ClipBatch]:
    scores, batches = _scores(job), []
    for start in range(0, len(scores.table), size):
        first, *rest = map(episode_of, (part := scores.part(start, start + size)).table.videos)
        batches.append(ClipBatch(f"{job.cell}: {first}" + (f" to {rest[-1]}" if rest else ""), part))
    return batches


def score_batch(batch: ClipBatch) -> ScoredClips:
    return ScoredClips(scored_lines(batch.scores))


def write_cell(job: Job, batches: list[ScoredClips]) -> ScoredCell:
    """Without `batches`, the clips are scored here."""
    scores = _scores(job)
    lines = b"".join(batch.lines for batch in batches) if batches else scored_lines(scores)
    summary, clips = summarise(scores, lines), clip_columns(scores)
    summary_bytes = orjson.dumps(summary, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    write_atomically(job.scored_file, lines)
    write_atomically(job.summary_file, summary_bytes)
    real_clips = _packed_real_clips(job.cache, job.gt_table, job.thresholds) if job.gt_table else None
    row = cell_row(scores, summary, clips)
    return ScoredCell(row, pack(job.cell, clips, schemas.CLIPS), real_clips, sha256(summary_bytes))


def _scores(job: Job) -> Scores:
    control = _control(job.cache, job.gt_table, job.thresholds) if job.gt_table else None
    return Scores.against(_table(job.cache, job.table), control, job.thresholds)


@lru_cache(1)  # Cells that share a ground truth are submitted in a row.
def _control(cache: Path, key: str, thresholds: Thresholds) -> Scores:
    return Scores.of_real(_table(cache, key), thresholds)


@lru_cache(1)
def _packed_real_clips(cache: Path, key: str, thresholds: Thresholds) -> bytes:
    control = _control(cache, key, thresholds)
    return pack(control.table.cell, real_clip_columns(control), schemas.REAL_CLIPS)


def _table(cache: Path, key: str) -> ClipTable:
    if (table := TableCache(cache).load(key)) is None:
        TableCache(cache).discard(key)  # The next run then sees that it has to be made again.
        raise InputError("its parsed clips are gone from the cache. Run again, with an --out that every worker shares.")
    return table
