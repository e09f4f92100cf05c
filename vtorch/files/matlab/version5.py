"""The numbers, text and structs of a MATLAB 5 to 7 file.

SciPy's reader allocates whatever a file declares, and one wrong type code crashes the process.
This one checks each size against the bytes that are there.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from vtorch.files.reading import MAX_ARRAYS, Quota

_MATRIX, _COMPRESSED = 14, 15  # element types
_STRUCT, _CHAR, _NUMERIC = 2, 4, range(6, 16)  # array classes
_COMPLEX = 0x800
_DTYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8"}
_DTYPES |= {12: "i8", 13: "u8", 16: "u1", 17: "u2", 18: "u4"}

Elements = Iterator[tuple[int, memoryview]]


def read_variables(data: bytes) -> dict[str, Any]:
    parser = _Parser("<" if data[126:128] == b"IM" else ">")
    return dict(parser.variables(memoryview(data)[128:]))


class _Parser:
    def __init__(self, byte_order: str) -> None:
        self.byte_order = byte_order
        self.quota = Quota()

    def variables(self, data: memoryview) -> Iterator[tuple[str, Any]]:
        for kind, body in self.elements(data):
            if kind == _COMPRESSED:
                kind, body = next(self.elements(self.inflate(body)))
            if kind != _MATRIX:
                raise ValueError("not a variable")
            name, value = self.array(body)
            if name:  # MATLAB keeps its own bookkeeping in a nameless variable
                yield name, value

    def inflate(self, packed: memoryview) -> memoryview:
        tag = zlib.decompressobj().decompress(packed, 8)
        size = 8 + struct.unpack(self.byte_order + "II", tag)[1]
        self.quota.take_bytes(size)
        # Asking for a little more than there is makes zlib verify its checksum.
        return memoryview(zlib.decompressobj().decompress(packed, size + 8))

    def elements(self, data: memoryview) -> Elements:
        at = 0
        while at < len(data):
            kind, size = struct.unpack_from(self.byte_order + "II", data, at)
            if kind >> 16:  # up to four bytes share the tag's eight
                kind, size, start, at = kind & 0xFFFF, kind >> 16, at + 4, at + 8
            else:
                start = at + 8
                at = start + size + (0 if kind == _COMPRESSED else -size % 8)
            if start + size > len(data):
                raise ValueError("cut off")
            yield kind, data[start : start + size]

    def numbers(self, parts: Elements) -> np.ndarray:
        kind, body = next(parts)
        return np.frombuffer(body, self.byte_order + _DTYPES[kind])

    def array(self, body: memoryview) -> tuple[str, Any]:
        self.quota.take_array()
        if not body:
            return "", None
        parts = self.elements(body)
        flags = self.integers(parts)[0]
        kind = flags & 0xFF
        if kind not in (_STRUCT, _CHAR, *_NUMERIC) or flags & _COMPLEX:
            return "", None
        shape = self.integers(parts)
        name = bytes(next(parts)[1]).decode("latin-1")
        if kind == _STRUCT:
            return name, self.records(parts, math.prod(shape))
        values = self.numbers(parts)
        if kind == _CHAR and values.itemsize == 1:
            return name, values.tobytes().decode("utf-8", "replace")
        if kind == _CHAR:
            return name, values.astype("<u2").tobytes().decode("utf-16-le", "replace")
        return name, values.reshape(shape, order="F")

    def integers(self, parts: Elements) -> list[int]:
        values = self.numbers(parts)
        if values.dtype.kind == "f" or len(values) > 32:
            raise ValueError("not a header field")
        return list(values.tolist())

    def records(self, parts: Elements, count: int) -> list[dict[str, Any]]:
        width = self.integers(parts)[0]
        names = bytes(next(parts)[1]).decode("latin-1")
        if len(names) > width * MAX_ARRAYS:
            raise ValueError("too many fields")
        fields = [names[at : at + width].split("\0")[0] for at in range(0, len(names), width)]
        return [
            {field: self.array(next(parts)[1])[1] for field in fields}
            for _ in range(count if fields else 0)
        ]
