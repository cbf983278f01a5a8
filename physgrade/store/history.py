"""An output folder's run records: reading, writing and pruning them."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from physgrade.errors import SetupError
from physgrade.store.files import write_atomically
from physgrade.store.output import CELLS, CLIPS, MANIFEST, OutputFolder, read_model
from physgrade.store.records import CellRecord, RunRecord, now

KEPT_RUNS = 60
FORGETTING = "forget"  # the trigger of a record that `physgrade forget` left


def run_ids(out: OutputFolder) -> list[int]:
    """Newest first."""
    return sorted((int(path.stem) for path in out.runs.glob("*.json") if path.stem.isdecimal()), reverse=True)


def record_path(out: OutputFolder, run_id: int) -> Path:
    return out.runs / f"{run_id:06}.json"


def read_run(out: OutputFolder, run_id: int) -> RunRecord | None:
    """None if the record is absent or damaged."""
    path = record_path(out, run_id)
    if (record := read_model(RunRecord, path)) is None:
        return None
    if record.outcome == "running" and (run_id != run_ids(out)[0] or not out.is_busy()):
        record = read_model(RunRecord, path) or record  # it may have ended a moment ago
        if record.outcome == "running":
            record.outcome = "interrupted"
    return record


def runs(out: OutputFolder) -> Iterator[RunRecord]:
    """Newest first."""
    return filter(None, (read_run(out, run_id) for run_id in run_ids(out)))


def latest_run(out: OutputFolder) -> RunRecord:
    if (record := next(runs(out), None)) is None:
        raise SetupError(f"{out.root} has no run on record. Check --out, or run `physgrade score` first.")
    return record


def as_they_finish(out: OutputFolder) -> Callable[[], Iterator[RunRecord]]:
    """Each call of the result gives the runs that have ended since the call before, oldest first."""
    seen = max(run_ids(out), default=0)

    def finished() -> Iterator[RunRecord]:
        nonlocal seen
        for run_id in sorted(run_id for run_id in run_ids(out) if run_id > seen):
            if (record := read_run(out, run_id)) and record.outcome == "running":
                return
            seen = run_id
            if record:
                yield record

    return finished


def next_record(out: OutputFolder, previous: RunRecord | None, trigger: str, facts: dict[str, Any]) -> RunRecord:
    """Until a run has looked at its source, it can only pass on what the one before it knew."""
    record = RunRecord(id=max(run_ids(out), default=0) + 1, trigger=trigger, started=now(), **facts)
    if previous:
        record.source, record.gt, record.catalog = previous.source, previous.gt, previous.catalog
        record.thresholds_file, record.thresholds_hash = previous.thresholds_file, previous.thresholds_hash
        if not previous.push or previous.push_error:
            record.failed_push = previous.id if previous.push or previous.destination else previous.failed_push
        record.n_listed, record.regressions = previous.n_listed, previous.regressions
        record.cells = [cell.model_copy(update={"selected": False, "pending": False}) for cell in previous.cells]
    return record


def known_cells(out: OutputFolder, previous: RunRecord | None) -> dict[str, CellRecord]:
    """If the tables are lost, no cell counts as scored, so that the next run makes them again."""
    if previous is None:
        return {}
    has_tables = all(out.catalog_file(previous, name) for name in {CELLS, CLIPS, *previous.catalog} - {MANIFEST})
    return {cell.cell: cell if has_tables else cell.model_copy(update={"scores": None}) for cell in previous.cells}


def write_run(path: Path, record: RunRecord) -> None:
    write_atomically(path, record.model_dump_json().encode())


def prune(out: OutputFolder) -> None:
    """Drops old records, and whatever in the store neither a kept run nor the source's last reading refers to."""
    ids = run_ids(out)
    for run_id in ids[KEPT_RUNS:]:
        record_path(out, run_id).unlink()
    # Reading every record is the slow part, and one run in ten is often enough to bound the disk.
    if ids[0] % 10:
        return
    from physgrade.sources.ledger import Ledger  # It loads numpy, which `status` and `show` do without.

    wanted: set[str | None] = {*Ledger(out).table_keys}  # A cell that failed or was left out has tables too.
    for record in runs(out):
        wanted.update(record.catalog.values())
        wanted.update(key for cell in record.cells if cell.scores for key in (cell.scores.table, cell.scores.gt_table))
    for path in (*out.tables.glob("*"), *out.snapshots.glob("*"), *out.runs.glob("*.partial")):
        if path.stem not in wanted:
            path.unlink()
