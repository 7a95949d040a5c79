"""Reads the tensors of a TensorFlow checkpoint, without importing TensorFlow.

The index is a LevelDB table, never compressed, whose values are `BundleEntryProto` messages.
"""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tf2migrate.verification.recording import Array

_FOOTER_SIZE = 48
_FLOAT_TYPES = {1: "<f4", 2: "<f8", 19: "<f2"}
_TYPE, _SHARD, _OFFSET, _SIZE = 1, 3, 4, 5  # Fields of an entry.
_VARINT, _BYTES = 0, 2  # Protobuf's wire types. An entry's only other one has four bytes.


def float_tensors(index: Path, shards: Sequence[Path]) -> Iterator[tuple[str, Array]]:
    """Each tensor's name and flat values. Other files raise ValueError or IndexError."""
    table = index.read_bytes()
    footer = io.BytesIO(table[-_FOOTER_SIZE:])
    _varint(footer), _varint(footer)  # Where the unused block of metadata is.
    for _, handle in _block(table, footer):
        for name, message in _block(table, io.BytesIO(handle)):
            entry = _numeric_fields(message)
            if name and entry.get(_TYPE) in _FLOAT_TYPES and entry.get(_SIZE):
                dtype = np.dtype(_FLOAT_TYPES[entry[_TYPE]])
                count = entry[_SIZE] // dtype.itemsize
                shard, offset = shards[entry.get(_SHARD, 0)], entry.get(_OFFSET, 0)
                yield name.decode(errors="replace"), np.memmap(shard, dtype, "r", offset, count)


def _block(table: bytes, handle: io.BytesIO) -> Iterator[tuple[bytes, bytes]]:
    start = _varint(handle)
    data = table[start : start + _varint(handle)]
    end = len(data) - 4 * (int.from_bytes(data[-4:], "little") + 1)
    stream, key = io.BytesIO(data), b""
    while stream.tell() < end:
        shared, own, size = _varint(stream), _varint(stream), _varint(stream)
        key = key[:shared] + stream.read(own)
        yield key, stream.read(size)


def _numeric_fields(message: bytes) -> dict[int, int]:
    stream, fields = io.BytesIO(message), {}
    while stream.tell() < len(message):
        number, kind = divmod(_varint(stream), 8)
        if kind == _VARINT:
            fields[number] = _varint(stream)
        else:
            stream.read(_varint(stream) if kind == _BYTES else 4)
    return fields


def _varint(stream: io.BytesIO) -> int:
    value = shift = 0
    while (byte := stream.read(1)[0]) & 0x80:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
    return value | byte << shift
