"""One cell's rows of clips.parquet or real_clips.parquet, on their way from a worker to the catalog.

As Python lists, the rows of 300,000 clips would take a gigabyte, and converting them would hold up the end of a run.
"""

from collections.abc import Iterable

import pyarrow as pa

from physgrade.scoring.names import parts_of
from physgrade.store.columns import Columns


def pack(cell: str, clips: Columns, schema: pa.Schema) -> bytes:
    shared = {"cell": cell, **parts_of(cell), "state": None}
    columns = {name: [value] * len(clips["video"]) for name, value in shared.items()} | clips
    return bytes(pa.RecordBatch.from_pydict(columns, schema).serialize())


def unpack(batches: Iterable[bytes], schema: pa.Schema) -> pa.Table:
    return pa.Table.from_batches([pa.ipc.read_record_batch(pa.py_buffer(batch), schema) for batch in batches], schema)
