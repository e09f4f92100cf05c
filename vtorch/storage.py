"""The model file: safetensors, with the voice's plain values as JSON in its metadata.

A voice is a tree of dataclasses. Each becomes a JSON object of its fields, and each tensor a
reference by name, so renaming a field changes the format and needs a migration here.
"""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from vtorch.errors import DataError, SettingsError
from vtorch.features.sets import FeatureSet
from vtorch.files.atomic import write_atomically
from vtorch.model.mappers import Mapper
from vtorch.settings.config import build
from vtorch.voice import Voice

FORMAT_VERSION = 1
_REFERENCE = "$tensor"


def save_voice(voice: Voice, path: Path) -> None:
    tensors: dict[str, Tensor] = {}

    def plain(value: Any, name: str) -> Any:
        if isinstance(value, Tensor):
            tensors[name] = value.cpu().clone(memory_format=torch.contiguous_format)
            return {_REFERENCE: name}
        if dataclasses.is_dataclass(value):
            value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if isinstance(value, dict):
            return {key: plain(item, f"{name}.{key}") for key, item in value.items()}
        if isinstance(value, tuple):
            return [plain(item, f"{name}.{index}") for index, item in enumerate(value)]
        return value

    values = plain(voice, "voice")
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise DataError(f"{path}: not written, because the model holds NaN or infinity.")
    # One key, since several are written in a random order and equal models should be equal files.
    header = {"version": FORMAT_VERSION, "checksum": _checksum(values, tensors), "voice": values}
    write_atomically(path, safetensors.torch.save(tensors, {"vtorch": json.dumps(header)}))


def load_voice(path: Path, device: torch.device) -> Voice:
    damaged = f"{path}: is cut short, damaged or not a vtorch model. Copy or train it again."
    if not path.is_file():
        raise DataError(f"{path}: there is no such model. Give a run's folder or its model file.")
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["vtorch"])
            if header["version"] > FORMAT_VERSION:
                raise DataError(
                    f"{path}: has model format {header['version']}, and this vtorch reads formats "
                    f"up to {FORMAT_VERSION}. Upgrade vtorch."
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header["checksum"] != _checksum(header["voice"], tensors):
            raise DataError(damaged)
    except (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise DataError(damaged) from error

    def resolve(item: dict[str, Any]) -> Any:
        return tensors[item[_REFERENCE]].to(device, copy=True) if _REFERENCE in item else item

    try:
        return _build_voice(json.loads(json.dumps(header["voice"]), object_hook=resolve))
    except (SettingsError, ModuleNotFoundError) as error:
        raise DataError(f"{path}: uses something that this vtorch lacks. {error}") from error


def _build_voice(values: dict[str, Any]) -> Voice:
    """The settings name the classes of the mapper and the feature set."""
    settings = values["settings"]
    values["mapper"] = build(Mapper.named(settings["mapper"]), values["mapper"])
    for ema in filter(None, (values["source"]["ema"], values["target"]["ema"])):
        ema["derived"] = build(FeatureSet.named(settings["feature"]), ema["derived"])
    return build(Voice, values)


def _checksum(values: dict[str, Any], tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(values).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].numpy().tobytes())
    return digest.hexdigest()
