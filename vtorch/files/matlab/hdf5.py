"""The numbers, text and structs of a MATLAB 7.3 file, which is HDF5."""

import io
import math
from typing import Any

import h5py
import numpy as np

from vtorch.files.reading import Quota


def read_variables(data: bytes) -> dict[str, Any]:
    quota = Quota()
    with h5py.File(io.BytesIO(data), "r") as file:
        return {
            name: _value(item, quota)
            for name, item in _members(file).items()
            if not name.startswith("#")  # MATLAB's own bookkeeping
        }


def _members(group: h5py.Group) -> dict[str, Any]:
    """Without links, which may lead to other files."""
    return {n: group[n] for n in group if isinstance(group.get(n, getlink=True), h5py.HardLink)}


def _value(item: Any, quota: Quota) -> Any:
    quota.take_array()
    kind = item.attrs.get("MATLAB_class")
    if isinstance(item, h5py.Group):
        return _records(item, quota) if kind in (b"struct", "struct") else None
    if item.dtype.kind not in "fiu" or "MATLAB_empty" in item.attrs:
        return None
    values = _array(item, quota).T  # MATLAB stores by column
    if kind in (b"char", "char"):
        return values.astype("<u2").tobytes().decode("utf-16-le", "replace")
    return values


def _records(struct: h5py.Group, quota: Quota) -> list[dict[str, Any]]:
    """A single struct holds its values. In a struct array, each field lists references to them."""
    fields = {}
    for name, field in _members(struct).items():
        listed = isinstance(field, h5py.Dataset) and "MATLAB_class" not in field.attrs
        if listed and h5py.check_ref_dtype(field.dtype):
            fields[name] = [_value(struct[at], quota) for at in _array(field, quota).flat]
        else:
            fields[name] = [_value(field, quota)]
    return [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]


def _array(dataset: h5py.Dataset, quota: Quota) -> np.ndarray:
    if dataset.external or dataset.is_virtual:
        raise ValueError("stored in another file")
    quota.take_bytes(max(dataset.size, math.prod(dataset.chunks or ())) * dataset.dtype.itemsize)
    return np.asarray(dataset[()])
