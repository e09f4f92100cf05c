"""From `encoder.name=` to a folder on this machine. Only a config and weights are downloaded."""

import hashlib
import json
import logging
import os
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from vtorch.errors import DataError, SettingsError
from vtorch.files.reading import file_digest

logger = logging.getLogger(__name__)

# Some mirrors advise a timeout of decades. The hub's client reads it on import, and overflows.
if len(os.environ.get("HF_HUB_ETAG_TIMEOUT", "")) > 6:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "999999"

FAMILIES = ("whisper", "wav2vec2", "hubert", "wavlm")
_CONFIG, _WEIGHTS = "config.json", ("model.safetensors", "pytorch_model.bin")
# In transformers' order of preference. An index lists the shards of a large model.
_CHECKPOINTS = [file for weights in _WEIGHTS for file in (weights, f"{weights}.index.json")]
_GIVE_FOLDER = f"a folder that holds the model's {_CONFIG} and {' or '.join(_WEIGHTS)}"


def require_extra(needed_by: str) -> None:
    if find_spec("transformers") is None:
        raise SettingsError(
            f"{needed_by} needs transformers. In vtorch's folder, run: pip install '.[encoder]'"
        )


def encoder_error(name: str, problem: str) -> DataError:
    return DataError(f"encoder.name={name}: {problem}")


def fetched(name: str) -> Path:
    """The folder of that name, or else the hub's model, which is downloaded the first time."""
    require_extra("method=encoder")
    folder = Path(name).expanduser()
    if not folder.is_dir():
        if folder.is_absolute() or folder.exists() or name.startswith(".") or name.count("/") > 1:
            raise encoder_error(name, f"there is no such folder. Give {_GIVE_FOLDER}.")
        folder = _from_hub(name)
    read_config(folder, name)
    if lacking := _lacking(folder):
        raise encoder_error(name, f"has no {lacking[0]}. Give {_GIVE_FOLDER}.")
    return folder


def weights_digest(name: str) -> str:
    """Changes with the model's config or weights. A process reads unchanged files only once."""
    folder = fetched(name)
    files = [folder / file for file in (_CONFIG, *_weight_files(folder))]
    digests = (_digest(file.resolve(), file.stat().st_ctime_ns) for file in files)
    return hashlib.sha256("".join(digests).encode()).hexdigest()


@cache
def _digest(file: Path, changed_ns: int) -> str:
    # The hub's cache names each file by its hash.
    return file.name if file.parent.name == "blobs" else file_digest(file)


def read_config(folder: Path, name: str) -> dict[str, Any]:
    """Of a family that vtorch can run."""
    try:
        config = json.loads((folder / _CONFIG).read_bytes())
        family = config["model_type"]
    except FileNotFoundError as error:
        raise encoder_error(name, f"has no {_CONFIG}. Give {_GIVE_FOLDER}.") from error
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise encoder_error(name, f"its {_CONFIG} is damaged. Copy it again.") from error
    if family not in FAMILIES:
        raise encoder_error(name, f"is of type {family}. Give one of: {', '.join(FAMILIES)}.")
    return config


def _weight_files(folder: Path) -> list[str]:
    checkpoint = next((file for file in _CHECKPOINTS if (folder / file).is_file()), _WEIGHTS[0])
    if checkpoint.endswith(".json"):
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            shards = json.loads((folder / checkpoint).read_bytes())["weight_map"]
            return sorted(set(map(str, shards.values())))
    return [checkpoint]


def _lacking(folder: Path) -> list[str]:
    return [file for file in _weight_files(folder) if not (folder / file).is_file()]


def _from_hub(name: str) -> Path:
    import huggingface_hub as hub

    try:
        # Asking the hub again would be slow offline, and could change the encoder within a sweep.
        config = hub.try_to_load_from_cache(name, _CONFIG)
        if isinstance(config, str) and not _lacking(Path(config).parent):
            return Path(config).parent
        folder = Path(hub.hf_hub_download(name, _CONFIG)).parent
        read_config(folder, name)  # before the large files
        checkpoint = next((file for file in _CHECKPOINTS if hub.file_exists(name, file)), "")
        if checkpoint.endswith(".json"):
            hub.hf_hub_download(name, checkpoint)
        files = _lacking(folder) if checkpoint not in _WEIGHTS else [checkpoint]
        size = sum(hub.get_hf_file_metadata(hub.hf_hub_url(name, f)).size or 0 for f in files)
        logger.warning("Downloading %s (%.0f MB), once, to %s", name, size / 1e6, folder.parents[1])
        for file in files:
            hub.hf_hub_download(name, file)
        return folder
    except DataError:
        raise
    except Exception as error:  # the hub's client raises those of several libraries
        raise encoder_error(name, _download_problem(error)) from error


def _download_problem(error: BaseException) -> str:
    from huggingface_hub import errors

    # The client reports most failures as a file that isn't cached, with the real one as its cause.
    cause = error.__cause__ or error if isinstance(error, errors.LocalEntryNotFoundError) else error
    response: Any = getattr(cause, "response", None)
    if isinstance(cause, errors.RemoteEntryNotFoundError):
        return f"has no {Path(response.url.path).name}. Give {_GIVE_FOLDER}."
    refused = response is not None and response.status_code in (401, 403, 404)
    if refused or isinstance(cause, errors.HFValidationError):
        return (
            "is neither a folder nor a model that Hugging Face lets you have. "
            "Check the name; for a private or gated model, run `hf auth login` first."
        )
    detail = " ".join(f"{type(cause).__name__}: {cause}".split())
    return f"can't be downloaded from Hugging Face ({detail}). Mend that, or give {_GIVE_FOLDER}."
