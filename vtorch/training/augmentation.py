"""Self-paired frames: the target's recordings and their augmented copies, each against itself.

A model that reads an encoder learns from these, and so needs no second speaker.
"""

import logging
from dataclasses import dataclass, replace

import torch

from vtorch.analysis.cache import key_for
from vtorch.analysis.streams import Streams
from vtorch.analysis.workspace import Workspace
from vtorch.augmentation.copies import augmented_waves
from vtorch.augmentation.speakers import perturbed_streams
from vtorch.batch import Batch, spans
from vtorch.model.frames import AlignedFrames
from vtorch.prepare.screening import AnalysedSpeaker
from vtorch.runtime import generator
from vtorch.settings import Settings
from vtorch.settings.code import code_digest
from vtorch.training.matching import Vectors, simultaneous
from vtorch.training.training_set import Selection

logger = logging.getLogger(__name__)

_COPY_FRAMES = 36_000  # 3 minutes: of a larger corpus, each copy takes another share
_FRAMES_AT_ONCE = 16_000
_MCEP_COPIES = 3


@dataclass(frozen=True)
class Augmented:
    streams: Streams  # of the recordings, and then of their copies
    originals: list[int]  # for each of those, which of the recordings it is

    @classmethod
    def of(cls, chosen: Selection, settings: Settings, workspace: Workspace) -> "Augmented":
        speaker, lengths, count = chosen.speaker, chosen.streams.lengths, len(chosen.indices)
        parts, originals = [chosen.streams], list(range(count))
        every = -(-sum(lengths) // _COPY_FRAMES)
        for number in range(settings.encoder.copies):
            logger.info("Augmenting, copy %d of %d", number + 1, settings.encoder.copies)
            places = range(number % min(every, count), count, every)
            indices = [chosen.indices[at] for at in places]
            copy = _copy(speaker, indices, number, settings.seed, workspace)
            parts.append(copy.chosen(range(len(places)), [lengths[at] for at in places]))
            originals += places
        names = [name for name in parts[-1] if name in speaker.streams]  # a copy has no EMA
        acoustic = [Streams({name: each[name] for name in names}, each.lengths) for each in parts]
        return cls(Streams.joined(acoustic), originals)

    @classmethod
    def without_resynthesis(cls, chosen: Selection, seed: int) -> "Augmented":
        """Speaker perturbation of the mel-cepstra themselves, for a mapper that reads no more."""
        streams, pitch = chosen.streams, chosen.profile.pitch.mean
        draws = [generator(seed, f"perturbed {number}") for number in range(_MCEP_COPIES)]
        parts = [streams, *(streams.adding(**perturbed_streams(streams, pitch, d)) for d in draws)]
        return cls(Streams.joined(parts), list(range(len(streams.lengths))) * len(parts))

    def self_paired(self, inputs: Vectors, target: Vectors, settings: Settings) -> AlignedFrames:
        """`inputs` are the vectors of `streams`, and `target` those of the recordings."""
        frames, device = simultaneous(inputs, target, settings), self.streams.device
        rows = Batch.counting(self.streams.lengths, device)
        starts = target.vectors.starts[torch.tensor(self.originals, device=device)]
        partners = starts[rows.owner] + rows.values
        [kept] = torch.isin(partners, frames.target_rows).nonzero().T
        weight = frames.weight.new_ones(len(kept))
        return replace(frames, source_rows=kept, target_rows=partners[kept], weight=weight)


def _copy(
    speaker: AnalysedSpeaker, indices: list[int], number: int, seed: int, workspace: Workspace
) -> Streams:
    """The first has other rooms, and the rest other speakers too. Runs share them."""

    def make() -> Streams:
        parts = []
        for span in spans([speaker.streams.lengths[index] for index in indices], _FRAMES_AT_ONCE):
            some, purpose = indices[span], f"copy {number} {span.start}"
            waves = workspace.waves([speaker.recordings[i] for i in some], speaker.analyser.grid)
            waves = augmented_waves(waves, speaker.streams.chosen(some), seed, purpose, number > 0)
            parts.append(speaker.analyser.analyse(waves))
        return Streams.joined(parts)

    key = key_for("copy", speaker.key, indices, number, seed, code_digest(_copy))
    return workspace.cache.fetch(key, make).to(workspace.device)
