"""Where and how tensors are computed: device, precision, chunk sizes and random numbers."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from vtorch.errors import SettingsError

_CPU_CHUNK_BYTES = 2**22  # stays in the processor's cache
_GPU_CHUNK_BYTES = 2**30


def resolve_device(name: str | torch.device) -> torch.device:
    """`auto` is the GPU if there is one. Asking for a GPU that is not there is an error."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = str(name).partition(":")
    if kind not in ("cpu", "cuda") or not (index or "0").isdecimal():
        raise SettingsError(f"device={name} is not known. Choose one of: auto, cpu, cuda.")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise SettingsError(f"device={name}, but torch finds no such GPU. Use device=cpu.")
    return torch.device(name)


def chunk_bytes(device: torch.device) -> int:
    """The size that one temporary array should keep to."""
    if device.type != "cuda":
        return _CPU_CHUNK_BYTES
    free, _ = torch.cuda.mem_get_info(device)
    # A power of two, so that small changes in free memory don't change the order of sums.
    return min(_GPU_CHUNK_BYTES, 1 << (free // 128).bit_length())


def chunks(rows: int, width: int, device: torch.device) -> list[slice]:
    """Slices that cover `rows` rows of `width` float32 values, a chunk at a time."""
    size = max(1, chunk_bytes(device) // (4 * width))
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def large_empty(shape: tuple[int, ...], like: Tensor) -> Tensor:
    """`like.new_empty(shape)`. NumPy asks for huge pages, which are far quicker to touch."""
    if like.device.type != "cpu":
        return like.new_empty(shape)
    return torch.from_numpy(np.empty(shape, like.detach().numpy().dtype))


@contextmanager
def full_precision() -> Iterator[None]:
    """Turn TF32, autocast and gradients off, and restore the caller's choices afterwards."""
    backends = torch.backends.cuda.matmul, torch.backends.cudnn.conv  # type: ignore[attr-defined]
    before = [backend.fp32_precision for backend in backends]
    try:
        for backend in backends:
            backend.fp32_precision = "ieee"
        with (
            torch.inference_mode(False),  # the network trains, and caches outlive this call
            torch.no_grad(),
            torch.autocast("cpu", enabled=False),
            torch.autocast("cuda", enabled=False),
        ):
            yield
    finally:
        for backend, precision in zip(backends, before, strict=True):
            backend.fp32_precision = precision


def generator(seed: int, purpose: str) -> torch.Generator:
    """A CPU generator of its own for each purpose, so that all devices draw the same numbers."""
    return torch.Generator("cpu").manual_seed(zlib.crc32(f"{seed} {purpose}".encode()))
