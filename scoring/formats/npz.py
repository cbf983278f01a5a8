"""1-D arrays from an .npz archive, with the checks of `np.load` at a tenth of its cost for each member."""

import io
import struct
import warnings
from functools import lru_cache
from typing import Any

import numpy as np
from isal import isal_zlib
from numpy.lib import format as npy
from numpy.typing import NDArray

from physgrade.errors import InputError
from physgrade.limits import MAX_CELL_FRAMES, MAX_FRAMES
from physgrade.scoring.formats.jsonl import IS_LFS_POINTER, LFS_POINTER

# The layouts are those of PKWARE's APPNOTE, section 4.3.
_END = struct.Struct("<4s8xII2x")  # signature, directory size, directory offset
_END_64 = struct.Struct("<4s36xQQ")
_END_64_BYTES = 76  # with its locator
_ENTRY_SIZES = struct.Struct("<I2xB21xHHH")  # signature; version needed; lengths of the name, extra field and comment
_ENTRY = struct.Struct("<8xHH4xIIIHH10xI")  # flags, method, CRC, packed, size, name and extra lengths, offset
_LOCAL = struct.Struct("<I22xHH")  # signature; lengths of the name and extra field
_ENTRY_SIGNATURE, _LOCAL_SIGNATURE = 0x02014B50, 0x04034B50
_ENTRY_BYTES, _LOCAL_BYTES = 46, 30
_STORED, _DEFLATED = 0, 8
_NEWEST_VERSION = 63
_ENCRYPTED_OR_PATCHED = 0x61
_IN_ZIP64_FIELD = 0xFFFFFFFF
_MAX_MEMBER_BYTES = 8 * MAX_FRAMES + 4096
# Version 3.0 differs from 2.0 only in allowing UTF-8 in the names of fields, which an array of numbers does not have.
_HEADER_READERS = {
    (1, 0): npy.read_array_header_1_0,
    (2, 0): npy.read_array_header_2_0,
    (3, 0): npy.read_array_header_2_0,
}


class Archive:
    def __init__(self, data: bytes, name: str) -> None:
        self._data, self.name = data, name
        self._frames_left = MAX_CELL_FRAMES
        if data.startswith(LFS_POINTER):
            raise InputError(f"{name} {IS_LFS_POINTER}")
        try:
            self._entries = _read_directory(data)
        except (ValueError, struct.error):
            raise InputError(f"{name} is not a whole zip archive. Write or upload it again.") from None

    def has_members(self, prefix: str) -> bool:
        return any(member.startswith(prefix.encode()) for member in self._entries)

    def folders(self) -> set[str]:
        return {member.rpartition(b"/")[0].decode(errors="replace") for member in self._entries}

    def get(self, key: str) -> NDArray[Any] | None:
        member = f"{key}.npy".encode()
        if (entry := self._entries.get(member)) is None:
            return None
        try:
            array = _as_array(self._inflate(member, entry))
        except (ValueError, OverflowError, struct.error, isal_zlib.error) as error:  # type: ignore[misc]
            problem = error if type(error) is ValueError else "is damaged"
            raise InputError(f"{self.name}, member {key}.npy, {problem}. Write or upload the file again.") from None
        self._frames_left -= len(array)
        if self._frames_left < 0:
            raise InputError(f"{self.name} is over the limit of {MAX_CELL_FRAMES:,} trace values. Split the cell.")
        return array

    def _inflate(self, member: bytes, entry: int) -> bytes:
        data = self._data
        flags, method, crc, packed, size, name_length, extra_length, offset = _ENTRY.unpack_from(data, entry)
        if _IN_ZIP64_FIELD in (size, packed, offset):
            extra = entry + _ENTRY_BYTES + name_length
            size, packed, offset = _widened(data[extra : extra + extra_length], size, packed, offset)
        if size > _MAX_MEMBER_BYTES:
            raise ValueError(f"inflates past the limit of {MAX_FRAMES:,} frames")
        if flags & _ENCRYPTED_OR_PATCHED or method not in (_STORED, _DEFLATED):
            raise ValueError("is encrypted, or packed in a way that np.savez_compressed does not use")
        signature, name_length, extra_length = _LOCAL.unpack_from(data, offset)
        name_end = offset + _LOCAL_BYTES + name_length
        if signature != _LOCAL_SIGNATURE or data[offset + _LOCAL_BYTES : name_end] != member:
            raise ValueError("is not where the archive's directory says")
        content = data[name_end + extra_length : name_end + extra_length + packed]
        if method == _DEFLATED:
            content = isal_zlib.decompressobj(-15).decompress(content, size + 1)
        if len(content) != size or isal_zlib.crc32(content) != crc:
            raise ValueError("fails its CRC check")
        return content


def _read_directory(data: bytes) -> dict[bytes, int]:
    """Where each member's directory entry begins. Of repeated members the last counts."""
    end = data.rindex(b"PK\5\6", max(len(data) - 2**16 - 22, 0))
    _, size, position = _END.unpack_from(data, end)
    if end >= _END_64_BYTES and data.startswith(b"PK\6\6", end - _END_64_BYTES):
        end -= _END_64_BYTES
        _, size, position = _END_64.unpack_from(data, end)
    if position + size != end or not data.startswith((b"PK\3\4", b"PK\5\6")):
        raise ValueError
    entries = {}
    sizes_at = _ENTRY_SIZES.unpack_from
    while position < end:
        signature, version, name_length, extra_length, comment_length = sizes_at(data, position)
        if signature != _ENTRY_SIGNATURE or version > _NEWEST_VERSION:
            raise ValueError
        name_end = position + _ENTRY_BYTES + name_length
        entries[data[position + _ENTRY_BYTES : name_end]] = position
        position = name_end + extra_length + comment_length
    if position != end or b"\0" in b"".join(entries):
        raise ValueError
    return entries


def _widened(extra: bytes, *fields: int) -> list[int]:
    """Replaces the fields that overflowed with their values in the ZIP64 extra field."""
    while (header := struct.unpack_from("<HH", extra))[0] != 1:
        extra = extra[4 + header[1] :]
    wide = list(struct.unpack_from(f"<{fields.count(_IN_ZIP64_FIELD)}Q", extra, 4))
    return [wide.pop(0) if field == _IN_ZIP64_FIELD else field for field in fields]


def _as_array(content: bytes) -> NDArray[Any]:
    length_end = 10 if content[6:7] == b"\1" else 12
    start = length_end + int.from_bytes(content[8:length_end], "little")
    dtype, length = _parse_header(content[: min(start, 4096)])
    if start + length * dtype.itemsize != len(content):
        raise ValueError("is not as long as its header says")
    return np.frombuffer(content, dtype, length, start)


@lru_cache(maxsize=8192)  # Traces of one length share a header, and parsing it is most of np.load's cost.
def _parse_header(header: bytes) -> tuple[np.dtype[Any], int]:
    file = io.BytesIO(header)
    try:
        with warnings.catch_warnings(action="ignore"):
            shape, _, dtype = _HEADER_READERS[npy.read_magic(file)](file)
    except Exception:  # numpy lets the errors of Python's own parser through
        raise ValueError("is not a NumPy array") from None
    if dtype.kind not in "fiub" or dtype.itemsize > 8 or len(shape) != 1:
        raise ValueError(f"must be a 1-D array of numbers, but is {dtype} of shape {shape}")
    if shape[0] > MAX_FRAMES:
        raise ValueError(f"is over the limit of {MAX_FRAMES:,} frames")
    return dtype, shape[0]
