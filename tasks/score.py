"""Scoring a cell, whole or clip by clip."""

import time
from collections.abc import Sequence

from physgrade import jobs
from physgrade.errors import InputError, PhysgradeError
from physgrade.jobs import ClipBatch, Job, ScoredCell, ScoredClips
from physgrade.progress import Step, announce
from physgrade.tasks.common import log, step
from physgrade.values import Value
from physgrade.wording import counted
from physgrade.workers import Workers


class Split(Value, frozen=True):
    batches: list[ClipBatch]
    began: float  # by `time.monotonic`


@step("split {job.cell}")
def split_cell(job: Job, size: int, workers: Workers) -> Split:
    """Reads the cell once, so that no clip's task has to."""
    began = time.monotonic()
    try:
        return Split(workers.run(jobs.split, job, size), began)
    except Exception:  # The cell's own task meets the same error, and reports it under the cell's name.
        return Split([], began)


@step("{batch.name}")
def score_clips(batch: ClipBatch, workers: Workers) -> ScoredClips:
    return workers.run(jobs.score_batch, batch)


@step("{job.cell}")
def score_cell(job: Job, clips: Sequence[ScoredClips | Exception], began: float | None, workers: Workers) -> ScoredCell:
    """Stages the cell's two files. `clips` and `began` come from its fan-out, if it had one."""
    began = began or time.monotonic()
    try:
        if job.error:
            raise InputError(job.error)
        if failure := next((batch for batch in clips if isinstance(batch, Exception)), None):
            raise failure
        scored = workers.run(jobs.write_cell, job, clips)
        if not (job.scored_file.is_file() and job.summary_file.is_file()):
            raise PhysgradeError("its worker wrote to another disk. Choose an --out that every worker shares.")
    finally:
        announce(Step())
    log(f"{job.cell}: scored {counted(job.n_clips, 'clip')} in {time.monotonic() - began:.2f} s ({job.reason}).")
    return scored
