"""Parsed tables under the hash of their raw files, so that new thresholds need no parsing."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from isal import isal_zlib

from physgrade.errors import InputError
from physgrade.scoring.formats import read_table
from physgrade.scoring.table import ClipTable, Traces
from physgrade.sources.inputs import UNREAD, RawFolder
from physgrade.store.files import hash_of, sha256, write_atomically

_CRC_BYTES = 4


class TableCache:
    """A file is a CRC, a line of JSON, and then the bytes of the arrays that the line lists."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, raw: RawFolder, called: str) -> ClipTable:
        """`called` is the folder's name in messages."""
        if (table := self.load(raw.key)) is None:
            table = _parse(raw, called)
            self._save(raw.key, table)
        return table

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

    def _save(self, key: str, table: ClipTable) -> None:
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


def _parse(raw: RawFolder, called: str) -> ClipTable:
    raw.require_within_limits(called)
    contents, hashes = {}, {}
    for name, file in raw.files.items():
        try:
            if not file.path.is_file():
                raise InputError(f"{called}/{name} is not a file, or is a broken link. Restore it.")
            contents[name] = file.path.read_bytes()
        except OSError as error:
            raise InputError(f"{called}/{name} cannot be read: {error.strerror}.") from None
        # The CRC shows that this is still the content that was hashed, at a tenth of the cost of hashing it again.
        if file.key == UNREAD or file.crc not in (None, isal_zlib.crc32(contents[name])):
            raise InputError(f"{called}/{name} changed during the run. Run again once it is written.")
        hashes[name] = sha256(contents[name]) if file.crc is None else file.key
    return read_table(contents, raw.cell, called, hash_of(hashes))
