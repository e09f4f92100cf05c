"""MATLAB files of versions 5 to 7.3, and the MVIEW recordings in them."""

import struct
import zlib
from typing import Any

import numpy as np

from vtorch.files.matlab import version5
from vtorch.files.reading import Unreadable

_DAMAGE = (
    *(ValueError, LookupError, StopIteration, RuntimeError, struct.error, zlib.error),
    *(OSError, TypeError, AttributeError, OverflowError),  # from h5py
)


def is_matlab(data: bytes) -> bool:
    return data.startswith(b"MATLAB") and data[126:128] in (b"IM", b"MI")


def read_variables(data: bytes) -> dict[str, Any]:
    """Each variable as an array, a string, a list of dicts (a struct array) or None (others)."""
    try:
        if data[124:128] in (b"\0\2IM", b"\2\0MI"):
            from vtorch.files.matlab import hdf5

            return hdf5.read_variables(data)
        return version5.read_variables(data)
    except _DAMAGE as error:
        raise Unreadable("is a damaged or cut-off MATLAB file. Copy or save it again.") from error


def mview_signals(variables: dict[str, Any]) -> dict[str, tuple[float, np.ndarray]]:
    """An MVIEW recording's signals, name to (rate in Hz, frames x columns); empty if it isn't one.

    Files get renamed, so the variable is found by its fields.
    """
    signals = {}
    for value in variables.values():
        for record in value if isinstance(value, list) else ():
            match record:
                case {"NAME": str(name), "SRATE": np.ndarray(size=1) as rate, "SIGNAL": signal}:
                    if name.strip() in signals:
                        raise Unreadable(f"holds {name} twice. Save one recording to a file.")
                    if isinstance(signal, np.ndarray) and signal.ndim == 2:
                        signals[name.strip()] = float(rate.item()), signal
    return signals


def mview_times(variables: dict[str, Any]) -> np.ndarray | None:
    """(T,) the field TIMES, which vtorch adds to the MVIEW files that it writes."""
    for value in variables.values():
        for record in value if isinstance(value, list) else ():
            if isinstance(times := record.get("TIMES"), np.ndarray) and times.size:
                return times.astype(float).ravel()
    return None
