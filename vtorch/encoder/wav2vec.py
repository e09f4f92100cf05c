"""The first layers of wav2vec 2.0, HuBERT or WavLM, run by transformers."""

import warnings
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import layer_norm
from torch.nn.utils.rnn import pad_sequence

from vtorch.encoder.fetching import require_extra
from vtorch.errors import DataError


class Wav2Vec:
    first_centre = 200  # the sample at the middle of its first frame; the rest follow every 20 ms

    def __init__(self, config: dict[str, Any], weights: dict[str, Tensor]) -> None:
        require_extra(f"This model's encoder ({config['model_type']})")
        from transformers import AutoConfig, AutoModel

        with torch.device("meta"):
            self.model = AutoModel.from_config(
                AutoConfig.for_model(**config), trust_remote_code=False
            ).eval()
        if self.model.load_state_dict(weights, strict=False, assign=True).missing_keys:
            raise DataError(
                "The model's encoder doesn't fit this version of transformers. Install version "
                f"{config.get('transformers_version')}, or train the model again."
            )

    def __call__(self, waves: Sequence[Tensor], layers: Sequence[int]) -> Tensor:
        """(B, T, layers * width) from B waves at 16 kHz. Shorter ones end in frames of no use."""
        # Its convolutions normalise over time, so padding would change what they give.
        each = [self.model.feature_extractor(layer_norm(w, w.shape)[None])[0].T for w in waves]
        hidden = _first(self.model.feature_projection(pad_sequence(each, batch_first=True)))
        sizes = torch.tensor([len(frames) for frames in each], device=hidden.device)
        real = torch.arange(hidden.shape[1], device=hidden.device) < sizes[:, None]
        states: list[Tensor] = []
        blocks = self.model.encoder.layers
        hooks = [blocks[0].register_forward_pre_hook(lambda _, given: states.append(given[0]))]
        for block in blocks:
            hooks.append(block.register_forward_hook(lambda *call: states.append(_first(call[2]))))
        try:
            with warnings.catch_warnings():  # WavLM's own masks are of two types
                warnings.filterwarnings("ignore", "Support for mismatched key_padding_mask")
                self.model.encoder(hidden, attention_mask=real)
        finally:
            for hook in hooks:
                hook.remove()
        return torch.cat([states[layer] for layer in layers], 2)


def _first(result: Tensor | tuple[Tensor, ...]) -> Tensor:
    return result if isinstance(result, Tensor) else result[0]
