"""An output folder whose run records are lost still has its tables, and they say which cells it holds."""

from datetime import UTC, datetime

import pyarrow as pa

from physgrade.store.catalog import Catalog
from physgrade.store.files import file_hash, sha256
from physgrade.store.output import CATALOG_FOLDER, CELLS, CLIPS, REAL_CLIPS, OutputFolder, summary_path
from physgrade.store.records import CellRecord, RunRecord, StoredScores


def record_from_tables(out: OutputFolder) -> RunRecord | None:
    """What their inputs were is not known, so every cell is stale. None if the tables are lost too."""
    folder = out.root / CATALOG_FOLDER
    try:
        tables = {name: (folder / name).read_bytes() for name in (CELLS, CLIPS)}
        if (folder / REAL_CLIPS).exists():  # format 1 has none
            tables[REAL_CLIPS] = (folder / REAL_CLIPS).read_bytes()
        catalog = Catalog.from_bytes(*tables.values())
    except (OSError, KeyError, pa.ArrowException):
        return None
    written = datetime.fromtimestamp((folder / CELLS).stat().st_mtime, UTC)
    record = RunRecord(id=0, trigger="recovered", started=written)
    record.catalog = {name: sha256(content) for name, content in tables.items()}
    for cell, row in catalog.cells.items():
        scores = row["signature"] and StoredScores(
            signature=row["signature"],
            summary_hash=file_hash(out.root / summary_path(cell)) or "",
            table="",
            gt_table=None,
            scored_at=written,
            source_commit=None,
        )
        state = "missing" if row["state"] == "missing" else "failed" if row["error"] else "reused"
        fields = {"cell": cell, "state": state, "error": row["error"], "stale": bool(scores), "scores": scores}
        record.cells.append(CellRecord.model_validate(fields | {"since": written}))
    return record
