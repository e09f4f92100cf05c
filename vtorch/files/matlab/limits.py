"""How much one MATLAB file may unpack to."""

from vtorch.files.reading import MAX_BYTES, Unreadable

MAX_ARRAYS = 200_000


class Allowance:
    def __init__(self) -> None:
        self.bytes_left, self.arrays_left = MAX_BYTES, MAX_ARRAYS

    def take_bytes(self, size: int) -> None:
        self.bytes_left -= size
        if self.bytes_left < 0:
            raise Unreadable(f"unpacks to over {MAX_BYTES / 1e6:.0f} MB, the limit. Split it.")

    def take_array(self) -> None:
        self.arrays_left -= 1
        if self.arrays_left < 0:
            raise Unreadable(f"holds over {MAX_ARRAYS:,} arrays. Save one recording to a file.")
