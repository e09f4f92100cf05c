"""A NumPy matrix, frames x columns, or frames x sensors x axes. Nothing is unpickled."""

import io
import math
import warnings

import numpy as np
from numpy.lib import format as npy

from vtorch.files.ema.raw import RawEma
from vtorch.files.reading import Unreadable, check_shape


def matches(data: bytes) -> bool:
    return data.startswith(b"\x93NUMPY")


def parse(data: bytes) -> RawEma:
    file = io.BytesIO(data)
    try:
        first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        with warnings.catch_warnings(action="ignore"):
            shape, by_column, dtype = read_header(file)
    except Exception as error:  # the header is Python source, and fails in as many ways
        raise Unreadable("has a damaged .npy header. Save it again.") from error
    if dtype.kind not in "fiu" or len(shape) not in (2, 3) or min(shape) < 1:
        raise Unreadable(
            f"holds {dtype.name} values of shape {shape}. Save numbers, with a row for each frame."
        )
    check_shape(shape[0], math.prod(shape[1:]))
    if file.tell() + math.prod(shape) * dtype.itemsize > len(data):
        raise Unreadable(f"is too short for the shape in its header, {shape}. Copy it again.")
    values = np.frombuffer(data, dtype, math.prod(shape), file.tell())
    values = values.reshape([int(size) for size in shape], order="F" if by_column else "C")
    return RawEma("NumPy matrix", (), values.reshape(len(values), -1))
