"""All cells at once: the manifest, cells.parquet and clips.parquet."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from physgrade.errors import SetupError, require_known_format
from physgrade.scoring.names import parts_of
from physgrade.store import schemas
from physgrade.store.columns import Columns
from physgrade.store.output import CELLS, CLIPS, MANIFEST, OutputFolder
from physgrade.store.records import CellRecord, RunRecord
from physgrade.versions import FORMAT_VERSION

Row = dict[str, Any]


@dataclass(frozen=True)
class Catalog:
    """A cell's row has a `signature` exactly if the cell has scores. Rows and clips are in the order of `cell`."""

    cells: dict[str, Row] = field(default_factory=dict)
    clips: pa.Table = field(default_factory=lambda: pa.Table.from_batches([], schemas.CLIPS))

    @classmethod
    def from_bytes(cls, cells: bytes, clips: bytes) -> Self:
        return cls(_rows(cells), _read(clips, CLIPS, schemas.CLIPS))

    def with_scores(self, rows: Mapping[str, Row], clips: pa.Table) -> "Catalog":
        """Replaces those cells' scores."""
        if not rows:
            return self
        others = self.clips.filter(pc.invert(_is_of(self.clips, list(rows))))
        cells = self.cells | {cell: _declared(cell, row) for cell, row in rows.items()}
        return Catalog(dict(sorted(cells.items())), _by_cell(pa.concat_tables([others, clips])))

    def with_scores_from(self, other: "Catalog", cells: list[str]) -> "Catalog":
        return self.with_scores(
            {cell: other.cells[cell] for cell in cells}, other.clips.filter(_is_of(other.clips, cells))
        )

    def without(self, cells: list[str]) -> "Catalog":
        kept = {cell: row for cell, row in self.cells.items() if cell not in cells}
        return Catalog(kept, self.clips.filter(pc.invert(_is_of(self.clips, cells))))

    def with_states(self, records: list[CellRecord]) -> "Catalog":
        cells = dict(self.cells)
        for record in records:
            row = cells.get(record.cell) or _declared(record.cell, {})
            cells[record.cell] = row | {"state": _state(record, bool(row["signature"])), "error": record.error}
        names, states = (
            pa.array(list(cells), pa.string()),
            pa.array([row["state"] for row in cells.values()], pa.string()),
        )
        column = states.take(pc.index_in(self.clips["cell"], names))
        clips = self.clips.set_column(schemas.CLIPS.get_field_index("state"), "state", column)
        return Catalog(dict(sorted(cells.items())), clips)

    def manifest(self) -> bytes:
        """No time and no source commit, so that a quiet night changes no byte."""
        cells = {cell: {key: row[key] for key in ("state", "error", "signature")} for cell, row in self.cells.items()}
        options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
        return orjson.dumps({"format_version": FORMAT_VERSION, "cells": cells}, option=options)

    def files(self) -> dict[str, bytes]:
        cells = pa.Table.from_pylist(list(self.cells.values()), schemas.CELLS)
        return {MANIFEST: self.manifest(), CELLS: _write(cells), CLIPS: _write(self.clips)}


def clips_table(by_cell: Mapping[str, Columns]) -> pa.Table:
    columns: Columns = {name: [] for name in schemas.CLIPS.names}
    for cell, clips in by_cell.items():
        for name, value in {"cell": cell, **parts_of(cell), "state": None}.items():
            columns[name] += [value] * len(clips["video"])
        for name, values in clips.items():
            columns[name] += values
    return pa.Table.from_pydict(columns, schemas.CLIPS)


def require_not_newer(path: Path) -> None:
    with suppress(OSError, pa.ArrowException):  # damage is repaired by writing over it
        _check_version(pq.read_schema(path), str(path))


def catalog_of(out: OutputFolder, record: RunRecord) -> Catalog:
    """The tables as they stood after that run."""
    if not record.catalog:
        return Catalog()
    return Catalog.from_bytes(_required(out, record, CELLS), _required(out, record, CLIPS)).with_states(record.cells)


def _required(out: OutputFolder, record: RunRecord, name: str) -> bytes:
    if (content := out.catalog_file(record, name)) is None:
        raise SetupError(f"{name} of run {record.id} in {out.root} is gone or damaged. Run `physgrade score` again.")
    return content


def _state(record: CellRecord, has_scores: bool) -> str:
    if record.state == "missing":
        return "missing"
    if not has_scores:
        return "failed"
    return "stale" if record.stale or record.state == "failed" else "current"


def _declared(cell: str, row: Row) -> Row:
    return {name: row.get(name) for name in schemas.CELLS.names} | {"cell": cell} | parts_of(cell)


def _is_of(clips: pa.Table, cells: list[str]) -> pa.ChunkedArray:
    return pc.is_in(clips["cell"], pa.array(cells, pa.string()))


def _by_cell(clips: pa.Table) -> pa.Table:
    return clips.take(pc.sort_indices(clips["cell"]))  # stable, so each cell's clips stay in the order of `video`


def _rows(content: bytes) -> dict[str, Row]:
    return {row["cell"]: row for row in _read(content, CELLS, schemas.CELLS).to_pylist()}


def _read(content: bytes, name: str, schema: pa.Schema) -> pa.Table:
    file = pq.ParquetFile(pa.BufferReader(content))
    _check_version(file.schema_arrow, name)
    table = file.read(use_threads=False)
    columns = [
        table[column.name] if column.name in table.column_names else pa.nulls(len(table), column.type)
        for column in schema
    ]
    return pa.Table.from_arrays(columns, schema=schema)


def _check_version(schema: pa.Schema, name: str) -> None:
    require_known_format(int((schema.metadata or {}).get(b"format_version", 0)), name)


def _write(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    # One chunk, since page boundaries follow chunks and the bytes must not depend on how the table was put together.
    pq.write_table(table.combine_chunks(), sink, compression="zstd")
    return bytes(sink.getvalue())
