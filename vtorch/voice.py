"""What training learns, and how it maps the source's frames to the target's."""

from dataclasses import dataclass

import torch

from vtorch.analysis.acoustics import Utterance
from vtorch.batch import Batch
from vtorch.features.speaker import SpeakerModel
from vtorch.generate.mlpg import mlpg, smooth
from vtorch.generate.variance import SentenceVariance, SpeechVariance
from vtorch.model.mappers import Mapper
from vtorch.settings import Generation, Settings


@dataclass(frozen=True)
class Voice:
    """Everything that a model file holds."""

    settings: Settings
    source: SpeakerModel
    target: SpeakerModel
    mapper: Mapper
    global_variance: SentenceVariance | SpeechVariance  # of the target's mel-cepstra
    bandwidth: float  # Hz, of the source's recordings
    synthetic: bool  # trained on synthetic speech
    trained_on: tuple[str, ...]  # names of sentences
    left_out: dict[str, str]  # names of others, and why

    def predict(self, utterances: list[Utterance], generation: Generation | None = None) -> Batch:
        """(N, D) the target's statics. The utterances all have EMA, or all lack it."""
        generation = generation or self.settings.generation
        vectors = self.source.statics(utterances).with_deltas()
        lacking = self.source.ema and utterances[0].ema is None
        known = ~self.source.ema_columns(vectors.values.device) if lacking else None
        prediction = self.mapper.predict(vectors, known)
        if generation == "means":
            return vectors.like(prediction.means.values.chunk(2, 1)[0])
        trajectory = mlpg(prediction.means, prediction.variances)
        if generation == "mlpg":
            return smooth(trajectory)
        order = self.target.analyser.grid.order
        mcep, others = map(vectors.like, trajectory.values.tensor_split([order], 1))
        restored = self.global_variance.restore(mcep)
        return vectors.like(torch.cat([restored.values, smooth(others).values], 1))
