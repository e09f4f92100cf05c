"""Augmented copies of recordings."""

from vtorch.analysis.streams import Streams
from vtorch.analysis.waves import Waves
from vtorch.augmentation.rooms import in_rooms
from vtorch.augmentation.speakers import perturb_speaker
from vtorch.runtime import generator


def augmented_waves(
    waves: Waves, measured: Streams, seed: int, purpose: str, other_speakers: bool
) -> Waves:
    """Each recording in a random room and, with `other_speakers`, in a random voice too.

    `measured` is the analysis of `waves`. The `seed` and the `purpose` decide the draws.
    """
    if other_speakers:
        pitch = float(measured["f0"][measured["f0"] > 0].log().mean())
        waves = perturb_speaker(waves, measured, pitch, generator(seed, purpose))
    return in_rooms(waves, [generator(seed, f"{purpose} {n}") for n in range(len(waves.lengths))])
