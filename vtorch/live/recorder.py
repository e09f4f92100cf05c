"""`record=`: what went into a stream and what came out, written as it happens."""

import wave
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from vtorch.errors import DataError
from vtorch.files.atomic import writing
from vtorch.files.audio import MAX_WAV_BYTES
from vtorch.live.ports import csv_lines, encoded, pcm


def recorded_files(folder: Path, suffix: str) -> tuple[Path, Path]:
    """Refuses a folder that has them already, since a live recording can't be made again."""
    paths = folder / "input.wav", folder / f"output{suffix}"
    for path in filter(Path.exists, paths):
        raise DataError(f"{path}: already there. Choose another record=.")
    return paths


@contextmanager
def recorder(
    paths: tuple[Path, Path], rate: int, columns: list[str] | None
) -> Iterator[Callable[[np.ndarray, np.ndarray], None]]:
    """Yields a function that adds a block and its output: samples, or rows with `columns`.

    Another thread writes, so a slow disk drops no sound, and Ctrl-C can't part the two files.
    """
    with ExitStack() as stack:
        with writing(paths[0]):
            files = [stack.enter_context(path.open("xb")) for path in paths]
        sounds = [stack.enter_context(wave.open(f, "wb")) for f in files[: 1 if columns else 2]]
        for sound in sounds:
            sound.setparams((1, 2, rate, 0, "NONE", ""))
        if columns:
            files[1].write(csv_lines([columns]))
        write_output = files[1].write if columns else sounds[1].writeframes

        def write(block: np.ndarray, output: np.ndarray) -> None:
            if 2 * (sounds[0].tell() + len(block)) > MAX_WAV_BYTES:
                raise DataError(f"{paths[0]}: is full, at 4 GB. Start again with another record=.")
            with writing(paths[0]):
                sounds[0].writeframes(pcm(block))  # which also brings its header up to date
                write_output(encoded(output))

        pending: list[Future] = []

        def add(block: np.ndarray, output: np.ndarray) -> None:
            pending.append(pool.submit(write, block, output))
            while pending and pending[0].done():
                pending.pop(0).result()

        with ThreadPoolExecutor(1) as pool:
            yield add
        for each in pending:
            each.result()
