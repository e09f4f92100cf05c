"""The model file: safetensors, with the voice's settings and record as JSON in its metadata."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from vtorch.errors import DataError, SettingsError
from vtorch.files.atomic import write_atomically
from vtorch.runtime import seeded
from vtorch.settings import Settings, parts
from vtorch.settings.config import build
from vtorch.voice.migration import from_format_1
from vtorch.voice.voice import Record, Voice

FORMAT_VERSION = 2


def save_voice(voice: Voice, path: Path) -> None:
    state = voice.state_dict().items()
    tensors = {
        name: each.cpu().clone(memory_format=torch.contiguous_format) for name, each in state
    }
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise DataError(f"{path}: not written, because the model holds NaN or infinity.")
    values = {
        "settings": voice.settings.values(),
        "record": asdict(voice.record),
        "columns": [voice.source.columns.names, voice.target.columns.names],
    }
    _require_whole(voice, path)
    # One key, since several are written in a random order and equal models should be equal files.
    header = {"version": FORMAT_VERSION, "checksum": _checksum(values, tensors), "voice": values}
    write_atomically(path, safetensors.torch.save(tensors, {"vtorch": json.dumps(header)}))


def load_voice(path: Path, device: torch.device) -> Voice:
    values, tensors = _read(path)
    for kind in parts.BUILT_IN:
        if (name := values["settings"][kind]) not in parts.names(kind):
            raise DataError(
                f"{path}: uses {kind}={name}, which is not registered. Import the module that "
                "defines it first; in a command, add plugins=FILE.py."
            )
    try:
        voice = _untrained(
            Settings.from_values(values["settings"]), build(Record, values["record"])
        )
        columns = [voice.source.columns.names, voice.target.columns.names]
        if values.get("columns", columns) != columns:
            raise SettingsError("Its feature now has other columns.")
        known = voice.state_dict()
        for name, tensor in tensors.items():
            owner, _, attribute = name.rpartition(".")
            if name not in known:  # learned in `fit`
                voice.get_submodule(owner).register_buffer(attribute, tensor)
        voice.load_state_dict(tensors, assign=True)
    except (SettingsError, RuntimeError, AttributeError) as error:
        raise DataError(
            f"{path}: doesn't fit the code of its parts. {' '.join(str(error).split())[:300]} "
            "Use the code that trained it, or train it again."
        ) from error
    return voice.to(device).eval()


def _read(path: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """In the current format."""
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
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        if header["checksum"] != _checksum(header["voice"], tensors):
            raise DataError(damaged)
        if header["version"] == 1:
            return from_format_1(header["voice"], tensors)
        return header["voice"], tensors
    except (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise DataError(damaged) from error


def _untrained(settings: Settings, record: Record) -> Voice:
    with seeded(settings.seed, torch.device("cpu")):
        return Voice(settings, record)


def _require_whole(voice: Voice, path: Path) -> None:
    """A user's part may have learned something that the file would lose."""
    own = parts.registered_among(voice.settings.parts.values())
    fresh = dict(_untrained(voice.settings, voice.record).named_modules()) if own else {}
    for name, part in voice.named_modules():
        if type(part) in own:
            now, at_first = _attributes(part), _attributes(fresh[name])
            if lost := [key for key in now if now[key] != at_first.get(key)]:
                raise DataError(
                    f"{path}: not written, because {type(part).__name__}.{lost[0]} would be lost. "
                    "Keep what `fit` learns in tensors, and make layers in `__init__`."
                )


def _attributes(part: nn.Module) -> dict[str, str]:
    """What it holds apart from tensors."""
    usual = {*vars(nn.Module()), "settings", "inputs", "outputs"}
    plain = {key: value for key, value in vars(part).items() if key not in usual}
    described = {k: "" if callable(v) else repr(v).partition(" at 0x")[0] for k, v in plain.items()}
    return described | dict.fromkeys([*part._modules, *part._parameters], "")


def _checksum(values: dict[str, Any], tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(values).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()
