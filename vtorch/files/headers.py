"""The length that a WAV, AIFF, CAF or Wave64 header states, checked against the file's size.

A recorder that crashes or writes to a pipe leaves it too small, and decoders stop there.
"""

import io
import re
import struct
from pathlib import Path
from typing import NamedTuple


class _Chunks(NamedTuple):
    start: int  # of the first chunk
    header: str  # a chunk's name and size, for `struct`
    audio: bytes  # the name of the chunk with the samples
    alignment: int
    counted: int = 0  # bytes of its own header that a chunk's size includes


_CONTAINERS = {
    b"RIFF": _Chunks(12, "<4sI", b"data", 2),
    b"FORM": _Chunks(12, ">4sI", b"SSND", 2),
    b"caff": _Chunks(8, ">4sQ", b"data", 1),
    b"riff": _Chunks(40, "<4s12xQ", b"data", 8, 24),
}
_MAX_CHUNKS = 100
_LONGEST_OGG_PAGE = 65_307


class RepairedFile(io.FileIO):
    """Reads as if its header were right. `cut_off` says whether the file ends too early."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.name = "audio" + ascii(path.suffix)[1:-1]  # FFmpeg gets a hint, and no path
        self.cut_off = False
        self._patches: dict[int, bytes] = {}  # by offset
        self.size = self.seek(0, io.SEEK_END)
        magic = self.read_at(0, 4)
        if magic in _CONTAINERS:
            self._check_chunks(_CONTAINERS[magic])
        elif magic == b"OggS":  # states no length, but flags its last page
            tail = self.read_at(max(0, self.size - _LONGEST_OGG_PAGE), _LONGEST_OGG_PAGE)
            self.cut_off = not re.search(rb"OggS\x00[\x04-\x07]", tail)
        self.seek(0)

    def read(self, size: int | None = -1) -> bytes:
        start, data = self.tell(), super().read(size)
        for offset, patch in self._patches.items():
            if -len(patch) < (at := offset - start) < len(data):
                patched = data[: max(at, 0)] + patch[max(-at, 0) :] + data[at + len(patch) :]
                data = patched[: len(data)]
        return data

    def read_at(self, offset: int, size: int) -> bytes:
        self.seek(offset)
        return self.read(size)

    def _check_chunks(self, chunks: _Chunks) -> None:
        header, at = struct.Struct(chunks.header), chunks.start
        for _ in range(_MAX_CHUNKS):
            body = at + header.size
            if body > self.size:
                return
            name, stated = header.unpack(self.read_at(at, header.size))
            end = body + max(0, stated - chunks.counted)
            following = end + -end % chunks.alignment
            if name == chunks.audio:
                break
            at = following
        else:
            return
        if end > self.size:
            # Writers that can't know the length put about 2 GB, or the largest number there is.
            self.cut_off = end > self.size + chunks.alignment and stated < 0x7F000000
        elif not any(self._ends_audio(offset, header) for offset in {end, following}):
            size = struct.Struct(chunks.header[0] + chunks.header[-1])
            largest = 256**size.size - 1
            self._patches[body - size.size] = size.pack(
                min(self.size - body + chunks.counted, largest)
            )
            if size.size == 4:  # WAV and AIFF also state the whole file's size
                self._patches[4] = size.pack(min(self.size - 8, largest))

    def _ends_audio(self, offset: int, header: struct.Struct) -> bool:
        """Whether the file's end, a tag or another chunk is at `offset`."""
        data = self.read_at(offset, header.size)
        if len(data) < header.size or data.startswith((b"ID3", b"TAG", b"APETAGEX")):
            return True
        name, stated = header.unpack(data)
        return bool(re.fullmatch(rb"[ -~]{4}", name)) and offset + stated <= self.size
