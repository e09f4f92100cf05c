"""The first layers of Whisper's encoder, on speech of any length up to 30 s.

transformers' own pads everything to 30 s, and takes as long to import as this takes to encode three
minutes. So it only reads the weights, and the tests compare the two.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import conv1d, gelu, layer_norm, linear, pad, scaled_dot_product_attention

_WINDOW, _HOP = 400, 160  # samples at 16 kHz
_DECADES = 8  # of power under the loudest that it keeps


class Whisper:
    """As `Wav2Vec`."""

    first_centre = 0

    def __init__(self, config: dict[str, Any], weights: dict[str, Tensor]) -> None:
        self.heads, self.weights = config["encoder_attention_heads"], weights
        self.filters = _mel_filters(config["num_mel_bins"], weights["conv1.weight"].device)

    def __call__(self, waves: Sequence[Tensor], layers: Sequence[int]) -> Tensor:
        longest = max(map(len, waves))
        samples = torch.stack([pad(wave, (0, longest - len(wave))) for wave in waves])
        window = torch.hann_window(_WINDOW, device=samples.device)
        spectra = torch.stft(
            samples, _WINDOW, _HOP, window=window, pad_mode="constant", return_complex=True
        )
        sizes = torch.tensor([len(wave) // _HOP for wave in waves], device=samples.device)
        real = (torch.arange(spectra.shape[2] - 1, device=sizes.device) < sizes[:, None])[:, None]
        power = self.filters @ (spectra.real.square() + spectra.imag.square())[..., :-1]
        mel = (power * real).clamp_min(1e-10).log10()
        mel = mel.maximum(mel.amax((1, 2), keepdim=True) - _DECADES) / 4 + 1

        hidden = gelu(conv1d(mel * real, *self._layer("conv1"), padding=1))
        hidden = gelu(conv1d(hidden * real, *self._layer("conv2"), stride=2, padding=1)).mT
        states = [hidden.contiguous() + self.weights["embed_positions.weight"][: hidden.shape[1]]]
        for layer in range(max(layers)):
            states.append(self._block(states[-1], f"layers.{layer}.", real[:, None, :, ::2]))
        return torch.cat([states[layer] for layer in layers], 2)

    def _block(self, hidden: Tensor, name: str, real: Tensor) -> Tensor:
        normal = layer_norm(hidden, hidden.shape[2:], *self._layer(f"{name}self_attn_layer_norm"))
        query, key, value = (
            linear(normal, *self._layer(f"{name}self_attn.{each}_proj"))
            .unflatten(2, (self.heads, -1))
            .transpose(1, 2)
            for each in "qkv"
        )
        attended = scaled_dot_product_attention(query, key, value, real).transpose(1, 2).flatten(2)
        hidden = hidden + linear(attended, *self._layer(f"{name}self_attn.out_proj"))
        normal = layer_norm(hidden, hidden.shape[2:], *self._layer(f"{name}final_layer_norm"))
        inner = gelu(linear(normal, *self._layer(f"{name}fc1")))
        return hidden + linear(inner, *self._layer(f"{name}fc2"))

    def _layer(self, name: str) -> tuple[Tensor, Tensor | None]:
        return self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")


def _mel_filters(count: int, device: torch.device) -> Tensor:
    """(count, bins) triangles of equal area on Slaney's scale, which is linear up to 1 kHz."""
    step = math.log(6.4) / 27
    mels = torch.linspace(0, 15 + math.log(8) / step, count + 2, device=device)[:, None]
    edges = torch.where(mels < 15, mels * 200 / 3, 1000 * ((mels - 15) * step).exp())
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = torch.linspace(0, 8000, _WINDOW // 2 + 1, device=device)
    slopes = torch.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre))
    return slopes.clamp_min(0) * 2 / (high - low)
