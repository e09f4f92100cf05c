"""From `encoder.name=` to a folder on this machine. Only JSON and safetensors are ever fetched."""

import json
import logging
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from vtorch.errors import DataError, SettingsError

logger = logging.getLogger(__name__)

FAMILIES = ("whisper", "wav2vec2", "hubert", "wavlm")
_CONFIG, _WEIGHTS, _SHARDS = "config.json", "model.safetensors", "model.safetensors.index.json"


def require_extra(needed_by: str) -> None:
    if find_spec("transformers") is None:
        raise SettingsError(
            f"{needed_by} needs transformers. In vtorch's folder, run: pip install '.[encoder]'"
        )


def fetched(name: str) -> Path:
    """The folder of that name, or else the hub's model, which is downloaded the first time."""
    require_extra("method=encoder")
    folder = Path(name).expanduser()
    if not folder.is_dir():
        if folder.is_absolute() or folder.exists() or name.startswith(".") or name.count("/") > 1:
            raise DataError(
                f"encoder.name={name}: there is no such folder. Give one that holds {_CONFIG} and "
                f"{_WEIGHTS}, or a Hugging Face name such as openai/whisper-base."
            )
        folder = _cached(name) or _downloaded(name)
    read_config(folder, name)
    if not _whole(folder):
        raise _no_weights(name)
    return folder


def read_config(folder: Path, name: str) -> dict[str, Any]:
    """Of a family that vtorch can run."""
    try:
        config = json.loads((folder / _CONFIG).read_bytes())
        family = config["model_type"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DataError(
            f"encoder.name={name}: its {_CONFIG} is missing or damaged. Give a model as "
            "transformers saves it."
        ) from error
    if family not in FAMILIES:
        raise DataError(
            f"encoder.name={name}: is a model of type {family}. Give one of the types "
            f"{', '.join(FAMILIES)}."
        )
    return config


def _weight_files(folder: Path) -> list[str]:
    try:
        return sorted(set(json.loads((folder / _SHARDS).read_bytes())["weight_map"].values()))
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return [_WEIGHTS]


def _whole(folder: Path) -> bool:
    files = _weight_files(folder)
    return all(str(file).endswith(".safetensors") and (folder / file).is_file() for file in files)


def _no_weights(name: str) -> DataError:
    return DataError(
        f"encoder.name={name}: has no {_WEIGHTS}, and vtorch loads no pickles (.bin, .pt), which "
        "can run code. If you trust the model, open it with transformers, write it to a folder "
        "with save_pretrained, and give that folder."
    )


def _cached(name: str) -> Path | None:
    """Asking the hub again would be slow offline, and could change the encoder within a sweep."""
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, _CONFIG)
    except ValueError as error:
        raise _unknown(name) from error
    folder = Path(config).parent if isinstance(config, str) else None
    return folder if folder and _whole(folder) else None


def _unknown(name: str) -> DataError:
    return DataError(
        f"encoder.name={name}: is neither a folder nor a model that Hugging Face lets you have. "
        "Check the name; for a private or gated model, run `hf auth login` first."
    )


def _downloaded(name: str) -> Path:
    import huggingface_hub as hub
    from huggingface_hub import errors

    try:
        folder = Path(hub.hf_hub_download(name, _CONFIG)).parent
        read_config(folder, name)  # before the large files
        if not hub.file_exists(name, _WEIGHTS):
            hub.hf_hub_download(name, _SHARDS)
        files = [file for file in _weight_files(folder) if file.endswith(".safetensors")]
        size = sum(hub.get_hf_file_metadata(hub.hf_hub_url(name, f)).size or 0 for f in files)
        logger.warning("Downloading %s (%.0f MB), once, to %s", name, size / 1e6, folder.parents[1])
        for file in files:
            hub.hf_hub_download(name, file)
    except DataError:
        raise
    except Exception as error:  # the hub's client raises those of several libraries
        refusal = error if isinstance(error, errors.HfHubHTTPError) else error.__cause__
        status = getattr(getattr(refusal, "response", None), "status_code", None)
        if isinstance(error, errors.EntryNotFoundError) and status == 404:
            raise _no_weights(name) from error
        if status in (401, 403, 404):
            raise _unknown(name) from error
        cause = getattr(error, "strerror", None) or "no connection to Hugging Face"
        raise DataError(
            f"encoder.name={name}: can't be downloaded ({cause}). Try again online, or copy its "
            f"{_CONFIG} and {_WEIGHTS} into a folder and set encoder.name=FOLDER."
        ) from error
    return folder
