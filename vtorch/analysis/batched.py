"""Analysing recordings in batches. Cached streams are keyed by all the code that this imports."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import torch

from vtorch.analysis.analyser import Analyser
from vtorch.analysis.waveform import on_tape
from vtorch.batch import in_batches
from vtorch.files.audio import Audio
from vtorch.runtime import batch_seconds, read_ahead


def analyse_each(
    sounds: Iterable[Audio], analyser: Analyser, device: torch.device
) -> Iterator[dict[str, np.ndarray]]:
    """Each recording's streams, with "cut_off": whether its file ended early."""
    for batch in read_ahead(in_batches(sounds, lambda audio: audio.seconds, batch_seconds(device))):
        waves = on_tape(batch, analyser.grid, device)
        streams = {name: each.cpu().numpy() for name, each in analyser(waves).items()}
        edges = pairwise(np.cumsum([0, *waves.frames.lengths]))
        for audio, (start, stop) in zip(batch, edges, strict=True):
            own = {name: each[start:stop] for name, each in streams.items()}
            yield own | {"cut_off": np.full(stop - start, audio.cut_off)}
