"""Out-of-domain detection: telling when an input is unlike a model's training data, and why."""

import torch
from torch import Tensor

from vtorch.analysis.level import SILENT, active
from vtorch.analysis.streams import Streams
from vtorch.analysis.waves import Waves
from vtorch.batch import Batch
from vtorch.features.speaker import SpeakerModel
from vtorch.part import Part
from vtorch.runtime import chunks

_ENCODER = "a voice trained with method=encoder takes any speaker, and worse rooms"
_MUSIC = f"hardly sounds like speech: it may be music, or lost in noise or echo; {_ENCODER}"
_ROOM = f"has so much noise or echo that words will be lost; {_ENCODER}"
GARBLED = _MUSIC, _ROOM  # these are refused, and the next is only warned of
_STRANGER = (
    "doesn't sound like {}: it may be song, for which pitch=melody keeps the tune, or another "
    f"speaker, room or microphone, and then {_ENCODER}"
)

# Tuned on ARCTIC's and VCC 2016's training sentences.
_LOUD = 0.1  # of the speech level; quieter frames tell of the room
_EXEMPLARS = 1024
_SENTENCES, _LEAST_SENTENCES = 100, 6
_PITCH_WEIGHT = 0.12  # of a deviation, beside mel-cepstra
_SPREADS, _LEAST_EXCESS = 4.5, 0.1  # past the usual distance
_LEAST_FRAMES = 30
_FALL_FRAMES, _LEAST_FALL_DB = 16, 3.0
_NEARBY_FRAMES, _NOVEL = 100, (1.2, 1.7)  # times the usual distance; tuned on STEM-E2VA
# Tuned on the training sentences of three STEM-E2VA speakers, in seven emotions.
_BLOCK_FRAMES = 500  # of speech, about a sentence's
_FEW_BLOCKS, _MOST_BLOCKS = 6, 512
_NEW_SPEAKER = 1.6, 2.0  # times the usual distance from a block's mean to the nearest other
_HELD_VOWEL = 0.9  # periodicity, which noise and echo would lower


class DomainCheck(Part):
    """By the distance from an input's frames to their nearest neighbours in the training data."""

    exemplars: Tensor  # (K, order + 1)
    usual: Tensor  # (3,) over sentences: the median distance, its spread, and the loud frames
    voices: Tensor  # (K, order) mean mel-cepstra of blocks of the training speech
    voice_axes: Tensor  # (order, order) on which they are usually 1 from the nearest other

    def fit(self, speaker: SpeakerModel, measured: Streams) -> None:
        if len(measured.lengths) < _LEAST_SENTENCES or "mcep" not in speaker.columns.streams:
            return
        measured = measured.chosen(
            range(0, len(measured.lengths), len(measured.lengths) // _SENTENCES + 1)
        )
        frames, loud = _frames(speaker, measured), _loud(measured)
        rows = loud.nonzero()[:, 0]
        rows = rows[:: -(-len(rows) // _EXEMPLARS)]
        self.exemplars = frames.values[rows]
        # Each sentence is measured against the others, as a new one would be.
        distances = frames.like(self._distances(frames, frames.owner[rows])).mean(loud)
        middle = distances.median()
        counts = frames.like(loud.float()).mean() * frames.sizes
        spread = (distances - middle).square().mean().sqrt()
        self.usual = torch.stack([middle, spread, counts.median()])

    def forward(
        self, speaker: SpeakerModel, measured: Streams, recorded: Waves
    ) -> list[str | None]:
        """What is wrong with each recording, if anything. `recorded` is before any enhancement."""
        if not hasattr(self, "usual"):
            return [None] * len(measured.lengths)
        frames, loud = _frames(speaker, measured), _loud(measured)
        middle, spread, usual_count = self.usual
        counts = frames.like(loud.float()).mean() * frames.sizes
        allowed = (_SPREADS * spread).maximum(_LEAST_EXCESS * middle)
        allowed = allowed * (usual_count / counts).clamp_min(1).sqrt()  # a word tells less
        distant = frames.like(self._distances(frames)).mean(loud) > middle + allowed
        held = measured.batch("periodicity").mean(loud) > _HELD_VOWEL
        dull = (_fall(recorded, loud) < _LEAST_FALL_DB) & ~held
        found = torch.stack([dull & distant, dull, distant], 1) & (counts > _LEAST_FRAMES)[:, None]
        causes = _MUSIC, _ROOM, _STRANGER.format(speaker.profile.name)
        return [causes[each.index(True)] if any(each) else None for each in found.tolist()]

    def novelty(self, speaker: SpeakerModel, measured: Streams) -> Tensor:
        """(N,) from 0 where the second around a frame is like the training data, to 1."""
        if not hasattr(self, "usual"):
            return torch.zeros_like(measured["power"])
        frames, (low, high) = _frames(speaker, measured), _NOVEL
        nearby = frames.like(self._distances(frames)).mean_within(_NEARBY_FRAMES, _loud(measured))
        return ((nearby / self.usual[0] - low) / (high - low)).clamp(0, 1)

    def fit_speakers(self, speaker: SpeakerModel, measured: Streams) -> None:
        speech = _frames(speaker, measured).values[active(measured), :-1]
        count = max(2, len(speech) // _BLOCK_FRAMES)
        blocks = speech.tensor_split(count)[:: -(-count // _MOST_BLOCKS)]
        # Whitened within blocks, so that what tells the training speakers apart is not scaled down.
        within = torch.cat([each - each.mean(0) for each in blocks]).T.cov()
        variances, axes = torch.linalg.eigh(within)
        axes = axes * variances.clamp_min(1e-6).rsqrt() @ axes.T
        means = torch.stack([each.mean(0) for each in blocks]) @ axes
        apart = torch.cdist(means, means).fill_diagonal_(torch.inf).amin(1).median().clamp_min(0.1)
        apart *= 1 + (_FEW_BLOCKS / count) ** 2  # a few sentences show few of a speaker's styles
        self.voices, self.voice_axes = means / apart, axes / apart

    def new_speaker(self, speaker: SpeakerModel, measured: Streams) -> Tensor:
        """(N,) from 0 in a recording whose mean spectrum is like a training speaker's, to 1."""
        frames, (low, high) = _frames(speaker, measured), _NEW_SPEAKER
        speech = active(measured).float() * (1 - measured.get("non_speech", 0))
        means = frames.mean(speech[:, None])[:, :-1]
        distances = torch.cdist(means @ self.voice_axes, self.voices).amin(1)
        counts = frames.like(speech).mean() * frames.sizes
        distances = distances * (counts / _BLOCK_FRAMES).clamp_max(1).sqrt()  # a word tells less
        return ((distances - low) / (high - low)).clamp(0, 1)[frames.owner]

    def _distances(self, frames: Batch, sentences: Tensor | None = None) -> Tensor:
        """(N,) to the nearest exemplar, leaving out those whose `sentences` (K,) are the same."""
        parts, lengths = [], self.exemplars.square().sum(1)
        for rows in chunks(len(frames.values), len(lengths), lengths.device):
            squares = lengths.addmm(frames.values[rows], self.exemplars.T, alpha=-2)
            if sentences is not None:
                squares.masked_fill_(frames.owner[rows, None] == sentences, torch.inf)
            parts.append(squares.amin(1))
        return (torch.cat(parts) + frames.values.square().sum(1)).clamp(0, 1e4).sqrt()


def _frames(speaker: SpeakerModel, measured: Streams) -> Batch:
    spectrum, contour = speaker.spectrum(measured), speaker.pitch.contour(measured.batch("f0"))
    assert spectrum
    return Batch(
        torch.cat([spectrum["mcep"], _PITCH_WEIGHT * contour[:, None]], 1), measured.lengths
    )


def _loud(measured: Streams) -> Tensor:
    return measured["power"] > (_LOUD * measured["level"]).clamp_min(2 * SILENT)


def _fall(waves: Waves, loud: Tensor) -> Tensor:
    """(B,) dB by which the sound falls soon after its `loud` frames. Noise and echo fill it in."""
    emphasised = waves.tape - 0.9 * waves.tape.roll(1)
    power = waves.frames.like(emphasised.view(-1, waves.grid.hop).norm(dim=1)[waves.frames.values])
    decibels = 10 * power.like(power.values.square()).sum_within(2).clamp_min(1e-20).log10().float()
    later = decibels[power.neighbours([_FALL_FRAMES])[:, 0]]
    return power.like((decibels - later).clamp(0, 30).square()).mean(loud).sqrt()
