"""A model's rendering of held-out sentences, compared with the target's recordings of them."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from vtorch.analysis.grid import FRAME_SECONDS
from vtorch.analysis.level import audible, speech
from vtorch.analysis.streams import Streams
from vtorch.batch import Batch
from vtorch.evaluate.distortion import compared, distortion, summaries
from vtorch.evaluate.ema_score import EmaScore, SentenceErrors
from vtorch.evaluate.labelled import PhoneSpan, numbered, phone_scores
from vtorch.evaluate.score import Score, SentenceScore
from vtorch.features.speaker import SpeakerModel


@dataclass(frozen=True)
class HeldOut:
    """One speaker's sentences. `source` and `rendered` have the same frames."""

    speaker: str
    names: list[str]
    groups: list[str]
    source: Streams
    rendered: Streams
    target: Streams
    labels: Callable[[], tuple[list[list[PhoneSpan]], list[str]]]  # the target's phones, and notes
    analysis: str  # for the recipe, as is the next
    conditions: str

    def distortion(self, of_mean: bool = False) -> Score:
        """The MCD (paper, section 3.3). Its baseline is the source, or else that one's mean."""
        sounding, target = audible(self.source), numbered(self.target).where(audible(self.target))
        steps, paths = distortion(compared(self.rendered.where(sounding)), compared(target))
        start = compared(self.source.where(sounding))
        if of_mean:
            start = start.like(start.mean()[start.owner])
        before = summaries(distortion(start, compared(target))[0])
        labels, notes = self.labels()
        phones = phone_scores(steps, target["row"][paths.target], self.target.lengths, labels)
        scores = (
            SentenceScore(name, group, *after, mcd, std, count, phones=own)
            for name, group, after, (count, mcd, std), own in zip(
                self.names, self.groups, summaries(steps), before, phones, strict=True
            )
        )
        covered = " that the EMA covers" if "ema" in {*self.source, *self.target} else ""
        recipe = (
            f"{self.analysis}; converted c1 to c{start.values.shape[1]}, without c0; "
            f"{self.conditions}; all frames{covered}, pauses too, but no digital silence; "
            "DTW on those coefficients; mean over all steps, each counted once"
        )
        return Score(tuple(scores), recipe, notes=tuple(notes))

    def duration_error(self, durations: Tensor) -> float:
        """The mean in s, from first to last speech, given the source's `durations` (N,)."""

        def spoken(streams: Streams, lasting: Tensor) -> Tensor:
            frames = Batch(speech(streams), streams.lengths)
            (before, after), row = (
                frames.true_on_either_side(),
                torch.arange(len(lasting), device=lasting.device),
            )
            return frames.like(lasting * ((before <= row) & (after >= row))).mean() * frames.sizes

        wanted = spoken(self.target, torch.ones_like(self.target["f0"]))
        return FRAME_SECONDS * float((spoken(self.source, durations) - wanted).abs().mean())

    def errors(self, truth: Tensor, mean: Tensor, target: SpeakerModel, unit: str) -> EmaScore:
        """Of the rendered tracks from `truth` (N, K). The baseline always predicts `mean` (K,)."""
        frames, scored = self.rendered.adding(truth=truth).to("cpu"), []
        for index, sentence in enumerate(zip(self.names, self.groups, strict=True)):
            own = {key: each.numpy() for key, each in frames.part(slice(index, index + 1)).items()}
            tracks = own["tracks"], own["truth"], mean.cpu().numpy()
            scored.append(SentenceErrors.of(*sentence, *tracks, own.get("tracks_sd"), self.speaker))
        recipe = (
            f"{self.conditions}; unfiltered tracks every 5 ms; all of a speaker's frames pooled, "
            "pauses too; the mean is that of the training sentences"
        )
        sensors, columns = target.feature.sensors, tuple(target.track_names)
        return EmaScore(tuple(scored), sensors, recipe, columns=columns, unit=unit)
