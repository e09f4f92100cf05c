"""Reading an encoder's first layers from its folder, through transformers."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from vtorch.encoder.fetching import fetched, read_config
from vtorch.errors import DataError
from vtorch.settings import EncoderSettings
from vtorch.settings.config import require

# What comes after the layers, or serves only the encoder's own training.
_UNUSED = re.compile(r"layer_norm\.|masked_spec_embed|adapter\.")
_HOP = 320  # samples at 16 kHz


def read_pretrained(settings: EncoderSettings) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Its config and its weights in half precision, up to the last of `settings.layers`."""
    name, depth = str(settings.name), max(1, *settings.layers)
    folder = fetched(name)
    whisper = read_config(folder, name)["model_type"] == "whisper"
    from transformers import AutoConfig, AutoModel

    safely: Any = {"local_files_only": True, "trust_remote_code": False}
    with _reading(name):
        config = AutoConfig.from_pretrained(folder, **safely)
    require(
        depth <= config.num_hidden_layers,
        f"encoder.layers={list(settings.layers)}: {name} has layers 0 to "
        f"{config.num_hidden_layers}.",
    )
    config.num_hidden_layers = depth
    if whisper:
        config.decoder_layers = 0
    elif config.inputs_to_logits_ratio != _HOP:
        raise DataError(f"encoder.name={name}: its frames are not 20 ms apart. Choose another.")
    else:
        config.update({"mask_time_prob": 0.0, "mask_feature_prob": 0.0, "add_adapter": False})
    with _reading(name):
        model, report = AutoModel.from_pretrained(
            folder, config=config, use_safetensors=True, output_loading_info=True, **safely
        )
    if lacking := [key for key in report["missing_keys"] if not key.startswith("decoder.")]:
        raise DataError(f"encoder.name={name}: its weights lack {min(lacking)}. Fetch them again.")
    state = (model.encoder if whisper else model).state_dict()
    weights = {key: each.half() for key, each in state.items() if not _UNUSED.match(key)}
    if not all(each.isfinite().all() for each in weights.values()):
        raise DataError(f"encoder.name={name}: its weights don't fit half precision, or hold NaN.")
    return config.to_dict() | {"_name_or_path": ""}, weights


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """Quietly, since transformers would list all the layers that are left out."""
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with torch.random.fork_rng([]):
            yield
    except Exception as error:  # each kind of damage fails in its own way
        raise DataError(
            f"encoder.name={name}: can't be read ({' '.join(str(error).split())[:200]}). "
            "Delete its files, and fetch or copy them again."
        ) from error
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
