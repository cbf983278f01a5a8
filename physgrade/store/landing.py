"""Putting a run's results in place: its cells' files, the catalog and its record, all as one step."""

from collections.abc import Sequence
from pathlib import Path

from physgrade.jobs import ScoredCell
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.store import schemas
from physgrade.store.catalog import Catalog, require_not_newer
from physgrade.store.clip_batches import unpack
from physgrade.store.files import file_hash, sha256, write_atomically
from physgrade.store.hashes import Hashes
from physgrade.store.history import record_path, write_run
from physgrade.store.output import (
    CATALOG_FILES,
    CATALOG_FOLDER,
    CELLS,
    CLIPS,
    REAL_CLIPS,
    OutputFolder,
    cell_files,
    scored_path,
    summary_path,
    thresholds_path,
)
from physgrade.store.records import RunRecord


def put_results_in_place(
    out: OutputFolder, staged: Path, record: RunRecord, scored: dict[str, ScoredCell], thresholds: ThresholdsFile
) -> tuple[RunRecord, Catalog]:
    """`staged` mirrors the output folder and holds the workers' files. The record comes back with the new tables."""
    for cell in record.failures:  # it may have failed between its two files
        for path in (scored_path(cell.cell), summary_path(cell.cell)):
            (staged / path).unlink(missing_ok=True)

    for name in (CELLS, CLIPS, REAL_CLIPS):
        require_not_newer(out.root / CATALOG_FOLDER / name)
    stored = {name: out.catalog_file(record, name) for name in CATALOG_FILES}
    cells, clips = stored[CELLS], stored[CLIPS]
    catalog = Catalog.from_bytes(cells, clips, stored[REAL_CLIPS]) if cells and clips else Catalog()
    old_rows = catalog.cells
    # Several cells share one ground truth, and the table has it once.
    real_clips = {result.row["gt_id"]: result.real_clips for result in scored.values() if result.real_clips}
    catalog = catalog.with_scores(
        {cell: result.row for cell, result in scored.items()},
        unpack((scored[cell].clips for cell in sorted(scored)), schemas.CLIPS),
        unpack(real_clips.values(), schemas.REAL_CLIPS),
    ).with_states(record.cells)
    # A cell that failed without ever being scored leaves the record when it leaves the source.
    listed = {cell.cell for cell in record.cells}
    if gone := [cell for cell, row in catalog.cells.items() if cell not in listed and not row["signature"]]:
        catalog = catalog.without(gone)
    intact = {name: content for name, content in stored.items() if content}
    files = intact if len(intact) == len(stored) and not scored and catalog.cells == old_rows else catalog.files()

    in_use = (thresholds.for_cell(cell.cell) for cell in record.cells if cell.scores and not cell.stale)
    for values in {values.hash: values for values in in_use}.values():
        _stage(out, staged, out.root / thresholds_path(values.hash), values.to_toml().encode())
    record = put_catalog_in_place(out, staged, record, files)
    written = [cell_files(cell.cell, cell.scores) for cell in record.cells if cell.scores and cell.cell in scored]
    Hashes(out, "output").note_written({path: digest for files in written for path, digest in files.items()})
    return record, catalog


def put_catalog_in_place(
    out: OutputFolder, staged: Path, record: RunRecord, files: dict[str, bytes], remove: Sequence[str] = ()
) -> RunRecord:
    """Adds the catalog's files and the record to what is staged, and puts it all in place."""
    record = record.model_copy(update={"catalog": {name: sha256(content) for name, content in files.items()}})
    for name, content in files.items():
        _stage(out, staged, out.root / CATALOG_FOLDER / name, content)
        _stage(out, staged, out.snapshots / record.catalog[name], content)
    write_run(staged / record_path(out, record.id).relative_to(out.root), record)
    out.put_in_place(staged, remove)
    return record


def _stage(out: OutputFolder, staged: Path, path: Path, content: bytes) -> None:
    if file_hash(path) != sha256(content):
        write_atomically(staged / path.relative_to(out.root), content)
