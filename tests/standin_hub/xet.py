"""Xet's content store, as much of it as the real `hf_xet` needs. A xorb is a run of chunks; a shard lists files."""

import hashlib
import struct
import tempfile
from collections.abc import Iterator

import hf_xet
import pyarrow as pa

from tests.standin_hub.web import Json

_CHUNK_BYTES = 128 * 1024
_SHARD_ENTRY_BYTES = 48
_HAS_VERIFICATION, _HAS_SHA256 = 1 << 31, 1 << 30


def xet_hash(data: bytes) -> str:
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        return str(hf_xet.hash_files([file.name])[0].hash)


class XetStore:
    def __init__(self) -> None:
        self.contents: dict[str, bytes] = {}  # by Xet hash, and also by SHA-256
        self._xorbs: dict[str, list[bytes]] = {}

    def add(self, file_hash: str, data: bytes) -> None:
        self.contents[file_hash] = self.contents[hashlib.sha256(data).hexdigest()] = data

    def add_xorb(self, xorb_hash: str, body: bytes) -> None:
        self._xorbs[xorb_hash] = list(_chunks_in(body))

    def add_shard(self, body: bytes) -> None:
        """Puts its files together from the xorbs that came before it."""
        size = _SHARD_ENTRY_BYTES
        entries = (body[start : start + size] for start in range(size, len(body), size))
        while (header := next(entries))[:32] != b"\xff" * 32:
            flags, n_terms = struct.unpack_from("<II", header, 32)
            chunks: list[bytes] = []
            for term in [next(entries) for _ in range(n_terms)]:
                start, end = struct.unpack_from("<II", term, 40)
                chunks += self._xorbs[_hash_in(term)][start:end]
            for _ in range(n_terms * bool(flags & _HAS_VERIFICATION) + bool(flags & _HAS_SHA256)):
                next(entries)
            self.add(_hash_in(header), b"".join(chunks))

    def reconstruction(self, file_hash: str, url: str) -> Json:
        """Each file is served as one xorb, at `url`."""
        size = len(self.contents[file_hash])
        chunks = {"start": 0, "end": -(-size // _CHUNK_BYTES)}
        span = {"chunks": chunks, "bytes": {"start": 0, "end": size + 8 * chunks["end"] - 1}}
        return {
            "offset_into_first_range": 0,
            "terms": [{"hash": file_hash, "unpacked_length": size, "range": chunks}],
            "xorbs": {file_hash: [{"url": url, "ranges": [span]}]},
        }


def as_xorb(data: bytes) -> bytes:
    chunks = (data[start : start + _CHUNK_BYTES] for start in range(0, len(data), _CHUNK_BYTES))
    return b"".join(2 * (b"\0" + len(chunk).to_bytes(3, "little")) + chunk for chunk in chunks)


def _hash_in(entry: bytes) -> str:
    return "".join(f"{word:016x}" for word in struct.unpack_from("<4Q", entry))


def _chunks_in(xorb: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(xorb) and xorb[at] == 0:  # a footer may follow the chunks
        packed_size, size = (int.from_bytes(xorb[at + offset : at + offset + 3], "little") for offset in (1, 5))
        scheme, chunk = xorb[at + 4], xorb[at + 8 : at + 8 + packed_size]
        if scheme:
            chunk = pa.decompress(chunk, size, codec="lz4", asbytes=True)
        yield _ungrouped(chunk) if scheme == 2 else chunk
        at += 8 + packed_size


def _ungrouped(grouped: bytes) -> bytes:
    """Before compressing floats, the client gathers every fourth byte."""
    data, at = bytearray(len(grouped)), 0
    for offset in range(4):
        length = len(range(offset, len(data), 4))
        data[offset::4] = grouped[at : at + length]
        at += length
    return bytes(data)
