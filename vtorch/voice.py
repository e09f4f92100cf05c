"""What training learns, and how it maps the source's frames to the target's."""

from dataclasses import dataclass

import torch

from vtorch.analysis.acoustics import Utterance
from vtorch.batch import Batch
from vtorch.features.speaker import SpeakerModel
from vtorch.generate.trajectory import generate
from vtorch.generate.variance import GlobalVariance
from vtorch.model.mappers import Mapper
from vtorch.settings import Generation, Settings


@dataclass(frozen=True)
class Voice:
    """Everything that a model file holds."""

    settings: Settings
    source: SpeakerModel
    target: SpeakerModel
    mapper: Mapper
    global_variance: GlobalVariance  # of the target's mel-cepstra
    synthetic: bool  # trained on synthetic speech
    trained_on: tuple[str, ...]  # names of sentences
    left_out: dict[str, str]  # names of others, and why

    def predict(self, utterances: list[Utterance], generation: Generation | None = None) -> Batch:
        """(N, D) the target's statics. The utterances all have EMA, or all lack it."""
        generation = generation or self.settings.generation
        vectors, known = self.source.statics(utterances).with_deltas(), None
        if self.source.ema and utterances[0].ema is None:
            columns = torch.arange(len(self.source.columns), device=vectors.values.device)
            known = (columns < self.source.acoustic_width).repeat(2)
        prediction = self.mapper.predict(vectors, known)
        variance = self.global_variance if generation == "mlpg_gv" else None
        return generate(prediction.means, prediction.variances, generation != "means", variance)
