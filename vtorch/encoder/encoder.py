"""The encoder that a voice holds, and the stream that it measures.

It gives a wide vector for every fourth frame. So that this is a stream like any other, and small,
each vector is folded into the rows of its own frame and the next three, in half precision.
"""

import hashlib
import json
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from vtorch.analysis.waveform import resample
from vtorch.analysis.waves import Waves
from vtorch.batch import Batch, in_batches
from vtorch.encoder.pretrained import read_pretrained
from vtorch.encoder.wav2vec import Wav2Vec
from vtorch.encoder.whisper import Whisper
from vtorch.part import Part
from vtorch.runtime import batch_seconds
from vtorch.settings import EncoderSettings

STEP = 4  # frames from one vector to the next
_RATE, _HOP = 16_000, 320
# In vectors. A window is about as long as the sentences that a voice learns from.
_WINDOW, _OVERLAP = 350, 50
_LOUDNESS = 0.06  # the RMS that speech is brought to
_LARGEST = 6e4  # that half precision holds


class Encoder(Part):
    """It is empty until it is given a pretrained one's tensors by `restore`."""

    settings: EncoderSettings
    description: Tensor  # JSON: transformers' config, and a digest of the weights

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__(settings)
        self._networks: dict[torch.device, Whisper | Wav2Vec] = {}  # in single precision

    @classmethod
    def pretrained(cls, settings: EncoderSettings) -> "Encoder":
        config, weights = read_pretrained(settings)
        encoder, digest = cls(settings), hashlib.sha256()
        for name, tensor in weights.items():
            encoder.register_buffer(name.replace(".", "/"), tensor)
            digest.update(tensor.numpy().tobytes())
        text = json.dumps({"config": config, "digest": digest.hexdigest()}, sort_keys=True)
        encoder.description = torch.tensor(list(text.encode()), dtype=torch.uint8, device="cpu")
        return encoder

    @property
    def facts(self) -> dict[str, Any]:
        return json.loads(bytes(self.description.tolist()))

    def extra_repr(self) -> str:
        """What its stream depends on, for the keys of the cache."""
        own = self.settings.layers, self.settings.shortest_ms
        return f"{own}, {self.facts}" if self._buffers else ""

    def forward(self, waves: Waves, level: Tensor) -> Tensor:
        """(N, width / 4) folded vectors. `level` (N,) is the power of the speech."""
        device, frames = waves.tape.device, waves.frames
        if device not in self._networks:
            self._networks[device] = self._network(device)
        network = self._networks[device]
        gains = _LOUDNESS * frames.like(level).mean().rsqrt()
        counts = [-(-length // STEP) for length in frames.lengths]
        # An encoder mistakes a word that fills its whole input, so a short one is set in silence.
        shortest = self.settings.shortest_ms * _RATE // (1000 * _HOP)
        margins = [max(0, shortest - count) // 2 for count in counts]
        counts = [count + 2 * margin for count, margin in zip(counts, margins, strict=True)]
        windows, first = [], 0
        for wave, gain, count, margin in zip(waves.split(), gains, counts, margins, strict=True):
            # A hop counts as exactly 5 ms, so that the vectors keep in step with the frames.
            wave = resample(wave * gain, 200 * waves.grid.hop, _RATE, width=16)
            wave = pad(wave, (network.first_centre + margin * _HOP, (3 + margin) * _HOP))
            for start, stop in _windows(count):
                windows.append(
                    (first + start, stop - start, wave[start * _HOP : (stop + 1) * _HOP])
                )
            first += count

        vectors, shares = None, level.new_zeros(first, 1)
        windows.sort(key=lambda window: window[1])  # so that little is padded
        for batch in in_batches(windows, lambda window: window[1], 10 * batch_seconds(device)):
            states = network([wave for _, _, wave in batch], self.settings.layers)
            vectors = states.new_zeros(first, states.shape[2]) if vectors is None else vectors
            for (start, count, _), each in zip(batch, states, strict=True):
                ramp = torch.arange(1, count + 1, device=device)[:, None]
                fade = ramp.minimum(ramp.flip(0)).clamp_max(_OVERLAP)
                vectors[start : start + count] += fade * each[:count]
                shares[start : start + count] += fade
        assert vectors is not None
        vectors = pad(
            vectors.div_(shares).clamp_(-_LARGEST, _LARGEST), (0, -states.shape[2] % STEP)
        )
        folded = vectors.half().view(STEP * first, -1).split([STEP * count for count in counts])
        places = zip(folded, margins, frames.lengths, strict=True)
        return torch.cat([each[STEP * margin :][:length] for each, margin, length in places])

    def _network(self, device: torch.device) -> Whisper | Wav2Vec:
        config = self.facts["config"]
        weights = {
            name.replace("/", "."): each.to(
                device, torch.float32 if each.is_floating_point() else None
            )
            for name, each in self.named_buffers()
            if name != "description"
        }
        return (Whisper if config["model_type"] == "whisper" else Wav2Vec)(config, weights)


def unfolded(stream: Batch) -> Batch:
    """(about N / 4, width) the vectors that the stream holds whole; at least one a recording."""
    counts = Batch.counting([max(1, n // STEP) for n in stream.lengths], stream.values.device)
    rows = stream.neighbours(range(STEP), stream.starts[counts.owner] + STEP * counts.values)
    return counts.like(stream.values[rows].flatten(1).float())


def _windows(count: int) -> list[tuple[int, int]]:
    """The fewest equal, overlapping ones that cover `count` vectors."""
    number = max(1, -(-(count - _OVERLAP) // (_WINDOW - _OVERLAP)))
    starts = [(count - _OVERLAP) * index // number for index in range(number + 1)]
    return [(start, following + _OVERLAP) for start, following in pairwise(starts)]
