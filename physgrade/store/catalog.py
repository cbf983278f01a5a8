"""All cells at once: the manifest and the Parquet tables."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from physgrade.errors import SetupError, require_known_format
from physgrade.public_text import public_reason
from physgrade.scoring.names import parts_of
from physgrade.store import schemas
from physgrade.store.output import CELLS, CLIPS, MANIFEST, REAL_CLIPS, OutputFolder
from physgrade.store.records import CellRecord, RunRecord
from physgrade.versions import FORMAT_VERSION

Row = dict[str, Any]


@dataclass(frozen=True)
class Catalog:
    """A cell's row has a `signature` exactly if the cell has scores. Rows and clips are in the order of `cell`."""

    cells: dict[str, Row] = field(default_factory=dict)
    clips: pa.Table = field(default_factory=lambda: _empty(schemas.CLIPS))
    real_clips: pa.Table = field(default_factory=lambda: _empty(schemas.REAL_CLIPS))

    @classmethod
    def from_bytes(
        cls, cells: bytes, clips: bytes, real_clips: bytes | None = None, schema: pa.Schema = schemas.CLIPS
    ) -> Self:
        """Format 1 has no table of real clips. `schema` has the columns of `clips` to read."""
        real = _read(real_clips, REAL_CLIPS, schemas.REAL_CLIPS) if real_clips else _empty(schemas.REAL_CLIPS)
        return cls(_rows(cells), _read(clips, CLIPS, schema), real)

    def with_scores(self, rows: Mapping[str, Row], clips: pa.Table, real_clips: pa.Table) -> "Catalog":
        """Replaces those cells' scores."""
        if not rows:
            return self
        cells = self.cells | {cell: _declared(cell, row) for cell, row in rows.items()}
        other_clips = _chosen(self.clips, "cell", rows, keep=False)
        other_real_clips = _chosen(self.real_clips, "gt_id", real_clips["gt_id"].unique().to_pylist(), keep=False)
        return Catalog(
            dict(sorted(cells.items())),
            _sorted(pa.concat_tables([other_clips, clips]), "cell"),
            _in_use(pa.concat_tables([other_real_clips, real_clips]), cells),
        )

    def with_scores_from(self, other: "Catalog", cells: list[str]) -> "Catalog":
        rows = {cell: other.cells[cell] for cell in cells}
        return self.with_scores(rows, _chosen(other.clips, "cell", cells), _in_use(other.real_clips, rows))

    def without(self, cells: list[str]) -> "Catalog":
        kept = {cell: row for cell, row in self.cells.items() if cell not in cells}
        return Catalog(kept, _chosen(self.clips, "cell", cells, keep=False), _in_use(self.real_clips, kept))

    def with_states(self, records: list[CellRecord]) -> "Catalog":
        cells = dict(self.cells)
        for record in records:
            row = cells.get(record.cell) or _declared(record.cell, {})
            error = record.error and public_reason(record.error)  # the run's record keeps the whole text
            cells[record.cell] = row | {"state": _state(record, bool(row["signature"])), "error": error}
        clips = _with_states(self.clips, "cell", {cell: row["state"] for cell, row in cells.items()})
        return Catalog(dict(sorted(cells.items())), clips, _in_use(self.real_clips, cells))

    def manifest(self) -> bytes:
        """No time and no source commit, so that a quiet night changes no byte."""
        cells = {cell: {key: row[key] for key in ("state", "error", "signature")} for cell, row in self.cells.items()}
        options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
        return orjson.dumps({"format_version": FORMAT_VERSION, "cells": cells}, option=options)

    def cells_table(self) -> pa.Table:
        return pa.Table.from_pylist(list(self.cells.values()), schemas.CELLS)

    def files(self) -> dict[str, bytes]:
        return {
            MANIFEST: self.manifest(),
            CELLS: _write(self.cells_table()),
            CLIPS: _write(self.clips),
            REAL_CLIPS: _write(self.real_clips),
        }


def require_not_newer(path: Path) -> None:
    with suppress(OSError, pa.ArrowException):  # damage is repaired by writing over it
        _check_version(pq.read_schema(path), str(path))


def catalog_of(out: OutputFolder, record: RunRecord, clip_columns: Iterable[str] = schemas.CLIPS.names) -> Catalog:
    """The tables as they stood after that run. Reading only some of the clips' columns is much faster."""
    if not record.catalog:
        return Catalog()
    cells, clips = _required(out, record, CELLS), _required(out, record, CLIPS)
    real_clips = _required(out, record, REAL_CLIPS) if REAL_CLIPS in record.catalog else None
    wanted = {"cell", "state", *clip_columns}
    schema = pa.schema([column for column in schemas.CLIPS if column.name in wanted], schemas.CLIPS.metadata)
    return Catalog.from_bytes(cells, clips, real_clips, schema).with_states(record.cells)


def cell_rows(out: OutputFolder, record: RunRecord) -> dict[str, Row]:
    """The rows of cells.parquet after that run. It spares reading the clips."""
    return _rows(_required(out, record, CELLS))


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


def _empty(schema: pa.Schema) -> pa.Table:
    return pa.Table.from_batches([], schema)


def _chosen(table: pa.Table, column: str, values: Iterable[str], keep: bool = True) -> pa.Table:
    """The rows that have one of these values in the column, or with `keep` false, all the others."""
    is_listed = pc.is_in(table[column], pa.array(list(values), pa.string()))
    is_kept = is_listed if keep else pc.invert(is_listed)
    return table if pc.all(is_kept).as_py() else table.filter(is_kept)  # A filter would copy it.


def _sorted(table: pa.Table, *columns: str) -> pa.Table:
    """The sort is stable, so each cell's clips stay in the order of `video`."""
    order = pc.sort_indices(table, [(column, "ascending") for column in columns]).to_numpy()
    return table if (order[:-1] < order[1:]).all() else table.take(order)  # Taking would copy it.


def _with_states(table: pa.Table, key: str, states: Mapping[str, str | None]) -> pa.Table:
    places = pc.index_in(table[key], pa.array(list(states), pa.string()))
    column = pa.array(list(states.values()), pa.string()).take(places)
    return table.set_column(table.schema.get_field_index("state"), "state", column)


def _in_use(real_clips: pa.Table, cells: Mapping[str, Row]) -> pa.Table:
    """The real clips that these cells were held against, each with the most up-to-date state among its cells."""
    users = sorted(cells.values(), key=lambda row: (row["state"] == "current", row["state"] == "stale"))
    states = {row["gt_id"]: row["state"] for row in users if row["gt_id"]}
    return _with_states(_sorted(_chosen(real_clips, "gt_id", states), "cell", "gt_id"), "gt_id", states)


def _rows(content: bytes) -> dict[str, Row]:
    return {row["cell"]: row for row in _read(content, CELLS, schemas.CELLS).to_pylist()}


def _read(content: bytes, name: str, schema: pa.Schema) -> pa.Table:
    """The columns that an older format lacks are null."""
    file = pq.ParquetFile(pa.BufferReader(content))
    _check_version(file.schema_arrow, name)
    table = file.read(schema.names, use_threads=False)
    lacking = schemas.ADDED_IN_FORMAT_2.difference(table.column_names)
    columns = [pa.nulls(len(table), column.type) if column.name in lacking else table[column.name] for column in schema]
    return pa.Table.from_arrays(columns, schema=schema)


def _check_version(schema: pa.Schema, name: str) -> None:
    require_known_format(int((schema.metadata or {}).get(b"format_version", 0)), name)


def _write(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    # One chunk, since page boundaries follow chunks and the bytes must not depend on how the table was put together.
    pq.write_table(table.combine_chunks(), sink, compression="zstd")
    return bytes(sink.getvalue())
