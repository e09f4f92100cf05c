"""The output's timeline. Its stream `source_frame` (N,) says where in the input each frame is from.

That counts from the start of the frame's own recording, never falls, and may be fractional.
"""

import torch
from torch import Tensor

from vtorch.analysis.streams import Streams
from vtorch.batch import Batch


def timeline(lengths: tuple[int, ...], speed: float, device: torch.device) -> Batch:
    """(N,) `source_frame`, at a constant speed."""
    frames = Batch.counting([max(1, round(length / speed)) for length in lengths], device)
    return frames.like(frames.values * float(speed))


def retimed(frames: Streams, source_frame: Batch) -> Streams:
    """All the streams on that timeline, by linear interpolation. Voicing and flags don't blend."""
    if source_frame.lengths == frames.lengths and not source_frame.values.frac().any():
        return frames.adding(source_frame=source_frame.values)
    given, owner = frames.batch(next(iter(frames))), source_frame.owner
    first = source_frame.values.long().minimum(given.sizes[owner] - 1)
    before, after = given.neighbours([0, 1], given.starts[owner] + first).unbind(1)
    share = source_frame.values.frac()
    nearest = before.where(share < 0.5, after)

    def between(name: str, values: Tensor) -> Tensor:
        if values.dtype != share.dtype:
            return values[nearest]
        blended = values[before].lerp(values[after], share.view(-1, *[1] * (values.dim() - 1)))
        voiced = (values[before] > 0) & (values[after] > 0) if name == "f0" else None
        return blended if voiced is None else blended.where(voiced, values[nearest])

    streams = {name: between(name, values) for name, values in frames.items()}
    return Streams(streams | {"source_frame": source_frame.values}, source_frame.lengths)
