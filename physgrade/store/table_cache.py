"""Parsed tables under the hash of their raw files, so that new thresholds need no parsing."""

import os
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from isal import isal_zlib

from physgrade.scoring.table import ClipTable, Traces
from physgrade.store.files import write_atomically

_CRC_BYTES = 4


class TableCache:
    """A file is a CRC, a line of JSON, and then the bytes of the arrays that the line lists."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def untouched_since(self, time_ns: int) -> set[str]:
        """The keys of the tables that are there, and were last written before that."""
        files = os.scandir(self._folder) if self._folder.is_dir() else ()
        return {file.name.removesuffix(".table") for file in files if file.stat().st_mtime_ns < time_ns}

    def discard(self, key: str) -> None:
        (self._folder / f"{key}.table").unlink(missing_ok=True)

    def load(self, key: str) -> ClipTable | None:
        """None if it is absent or damaged."""
        try:
            data = (self._folder / f"{key}.table").read_bytes()
        except OSError:
            return None
        if data[:_CRC_BYTES] != _crc(key.encode(), memoryview(data)[_CRC_BYTES:]):
            return None
        position = data.index(b"\n", _CRC_BYTES) + 1
        plain, layout = orjson.loads(data[_CRC_BYTES:position])
        arrays: dict[str, Any] = {}
        for name, (dtype, shape, size) in layout.items():
            arrays[name] = np.frombuffer(data, dtype, size, position).reshape(shape).copy()  # a copy is aligned
            position += arrays[name].nbytes
        traces = tuple(
            Traces(*(arrays.pop(f"{row}.{part.name}") for part in fields(Traces)))
            for row in range(len(arrays["values"]))
        )
        return ClipTable(**plain, **arrays, traces=traces)

    def save(self, key: str, table: ClipTable) -> None:
        parts: dict[str, Any] = vars(table).copy()
        for row, traces in enumerate(parts.pop("traces")):
            parts |= {f"{row}.{name}": array for name, array in vars(traces).items()}
        arrays = {name: parts.pop(name) for name in list(parts) if isinstance(parts[name], np.ndarray)}
        layout = {name: (array.dtype.str, array.shape, array.size) for name, array in arrays.items()}
        header = orjson.dumps([parts, layout], option=orjson.OPT_APPEND_NEWLINE)
        chunks = [header, *(array.ravel().data for array in arrays.values())]
        write_atomically(self._folder / f"{key}.table", _crc(key.encode(), *chunks), *chunks)


def _crc(*chunks: bytes | memoryview) -> bytes:
    crc = 0
    for chunk in chunks:
        crc = isal_zlib.crc32(chunk, crc)
    return crc.to_bytes(_CRC_BYTES)
