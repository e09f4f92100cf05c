"""Where and how tensors are computed: device, precision, chunk sizes and random numbers."""

import logging
import warnings
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vtorch.errors import SettingsError, VtorchError
from vtorch.settings.config import require_device

logger = logging.getLogger(__name__)


CPU = torch.device("cpu")

_CPU_CHUNK_BYTES = 2**22  # stays in the processor's cache
_GPU_CHUNK_BYTES = 2**30


def resolve_device(name: str | torch.device) -> torch.device:
    """`auto` is the GPU if one works. Asking for a GPU that doesn't is an error."""
    require_device(name)
    kind, _, index = str(name).partition(":")
    if kind == "cpu":
        return CPU
    if problem := _gpu_problem(int(index or 0)):
        if kind == "cuda":
            raise SettingsError(f"device={name}, but {problem}. Use device=cpu.")
        logger.info("Using the CPU: %s.", problem)
        return CPU
    device = torch.device("cuda", int(index or torch.cuda.current_device()))
    logger.info("Using %s, %s.", device, torch.cuda.get_device_name(device))
    return device


def _gpu_problem(index: int) -> str | None:
    if torch.version.cuda is None and not torch.cuda.is_available():
        return "this build of torch has no CUDA"
    with warnings.catch_warnings(record=True) as warned:  # torch only warns of an old driver
        warnings.simplefilter("always")
        if not torch.cuda.is_available() or index >= torch.cuda.device_count():
            cause = f" ({str(warned[0].message).split('. ')[0].strip()})" if warned else ""
            return f"torch finds no such GPU{cause}" if index else f"torch finds no GPU{cause}"
        try:
            torch.ones(1, device=f"cuda:{index}").sum().item()
        except RuntimeError as error:
            return (
                f"torch {torch.__version__} can't use the GPU ({str(error).splitlines()[0]}); "
                "the README says which build to install"
            )
    return None


@cache
def chunk_bytes(device: torch.device) -> int:
    """The size that one temporary array should keep to."""
    if device.type != "cuda":
        return _CPU_CHUNK_BYTES
    # Rounding depends on the chunks, so free memory counts only once under a quarter is left.
    free, total = torch.cuda.mem_get_info(device)
    return min(_GPU_CHUNK_BYTES, 1 << (min(total, 4 * free) // 256).bit_length())


def batch_seconds(device: torch.device) -> float:
    """How much audio is worked on at once: 80 s on the CPU."""
    return chunk_bytes(device) / 50_000


def read_ahead[T](batches: Iterator[list[T]]) -> Iterator[list[T]]:
    """The same batches, each made in another thread while the one before is worked on."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, batches, None)
        while batch := coming.result():
            coming = pool.submit(next, batches, None)
            yield batch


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
    """Compute in true float32, with no gradients, and restore the caller's choices afterwards."""
    every: Any = torch.backends
    backends = [every.cuda.matmul, every.mkldnn.matmul]
    backends += [each for kind in (every.cudnn, every.mkldnn) for each in (kind.conv, kind.rnn)]
    before, dtype = [backend.fp32_precision for backend in backends], torch.get_default_dtype()
    try:
        torch.set_default_dtype(torch.float32)
        for backend in backends:
            backend.fp32_precision = "ieee"
        with (
            torch.inference_mode(False),  # the network trains, and caches outlive this call
            torch.no_grad(),
            torch.autocast("cpu", enabled=False),
            torch.autocast("cuda", enabled=False),
        ):
            yield
    except torch.OutOfMemoryError as error:
        raise VtorchError(
            "The GPU ran out of memory. Stop other work on it, choose another with "
            "device=cuda:N, or use device=cpu."
        ) from error
    finally:
        torch.set_default_dtype(dtype)
        for backend, precision in zip(backends, before, strict=True):
            backend.fp32_precision = precision


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's own random numbers, for parts that draw them, and restore the caller's."""
    gpus = torch.cuda.default_generators if device.type == "cuda" else ()
    sources = [torch.default_generator, *gpus]
    states = [source.get_state() for source in sources]
    try:
        for source in sources:
            source.manual_seed(seed)
        yield
    finally:
        for source, state in zip(sources, states, strict=True):
            source.set_state(state)


def generator(seed: int, purpose: str) -> torch.Generator:
    """A CPU generator of its own for each purpose, so that all devices draw the same numbers."""
    return torch.Generator("cpu").manual_seed(zlib.crc32(f"{seed} {purpose}".encode()))
