"""Reading an encoder's first layers from its folder, through transformers."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pickle import UnpicklingError
from typing import Any

import torch
from torch import Tensor

from vtorch.encoder.fetching import encoder_error, fetched, read_config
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
    with quietly_reading(name):
        config = AutoConfig.from_pretrained(folder, **safely)
    require(
        depth <= config.num_hidden_layers,
        f"encoder.layers={list(settings.layers)}: {name} has layers 0 to "
        f"{config.num_hidden_layers}.",
    )
    config.num_hidden_layers = depth
    if whisper:  # in transformers 5.0, its depth is a setting of its own
        config.update({"encoder_layers": depth, "decoder_layers": 0})
    elif config.inputs_to_logits_ratio != _HOP:
        raise encoder_error(name, "its frames are not 20 ms apart. Choose another.")
    else:
        config.update({"mask_time_prob": 0.0, "mask_feature_prob": 0.0, "add_adapter": False})
    # Pickles give up their tensors alone, and the config can't name an attention kernel to fetch.
    safely |= {"weights_only": True, "attn_implementation": "eager", "output_loading_info": True}
    with quietly_reading(name):
        model, report = AutoModel.from_pretrained(folder, config=config, **safely)
    if lacking := [key for key in report["missing_keys"] if not key.startswith("decoder.")]:
        raise encoder_error(name, f"its weights lack {min(lacking)}. Fetch them again.")
    state = (model.encoder if whisper else model).half().state_dict()  # integers stay as they are
    weights = {key: each for key, each in state.items() if not _UNUSED.match(key)}
    if not all(each.isfinite().all() for each in weights.values()):
        raise encoder_error(name, "its weights don't fit half precision, or hold NaN.")
    return config.to_dict() | {"_name_or_path": ""}, weights


@contextmanager
def quietly_reading(name: str) -> Iterator[None]:
    """Quietly, since transformers would list all the layers that are left out."""
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with torch.random.fork_rng([]):
            yield
    except UnpicklingError as error:
        problem = "its weights are damaged, or hold more than tensors and so could run code"
        raise encoder_error(name, f"{problem}. Give a copy saved as safetensors.") from error
    except Exception as error:  # each kind of damage fails in its own way
        problem = f"can't be read ({' '.join(str(error).split())[:200]})"
        raise encoder_error(name, f"{problem}. Delete its files, and get them again.") from error
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
