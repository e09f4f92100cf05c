"""The model file: safetensors, with the voice's settings and record as JSON in its metadata."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from vtorch.analysis.waves import Waves
from vtorch.errors import DataError, SettingsError
from vtorch.files.atomic import write_atomically
from vtorch.runtime import full_precision, seeded
from vtorch.settings import Settings, parts
from vtorch.settings.config import build
from vtorch.voice.migration import from_format_1, from_format_2, from_format_3
from vtorch.voice.voice import Record, Voice

FORMAT_VERSION = 4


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
    own = parts.registered_among(voice.settings.parts.values())
    if own and not _survives(voice, tensors):
        raise DataError(
            f"{path}: not written, because some of what {' or '.join(p.__name__ for p in own)} "
            "learned would be lost. Keep it in tensors of the part itself, and make layers in "
            "`__init__`."
        )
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
        settings, record = Settings.from_values(values["settings"]), build(Record, values["record"])
        voice = _restored(settings, record, tensors)
        columns = [voice.source.columns.names, voice.target.columns.names]
        if values.get("columns", columns) != columns:
            raise SettingsError("Its feature now has other columns.")
    except (SettingsError, RuntimeError, AttributeError) as error:
        raise DataError(
            f"{path}: doesn't fit the code of its parts. {' '.join(str(error).split())[:300]} "
            "Use the code that trained it, or train it again."
        ) from error
    return voice.to(device)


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
        stored = header["voice"], tensors
        for migrate in (from_format_1, from_format_2, from_format_3)[header["version"] - 1 :]:
            stored = migrate(*stored)
        return stored
    except (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise DataError(damaged) from error


def _restored(settings: Settings, record: Record, tensors: dict[str, Tensor]) -> Voice:
    with seeded(settings.seed, torch.device("cpu")):
        voice = Voice(settings, record)
    voice.restore(tensors)
    return voice.eval()


@full_precision()
def _survives(voice: Voice, tensors: dict[str, Tensor]) -> bool:
    """Whether the voice made again from `tensors` does the same to a made-up recording."""
    device, noise = next(voice.buffers()).device, torch.Generator("cpu").manual_seed(0)
    times = torch.arange(voice.grid.rate // 2, device="cpu") / voice.grid.rate
    wave = (150 * times).frac() * times + 0.02 * torch.randn(
        len(times), generator=noise, device="cpu"
    )
    waves = Waves.of([wave.to(device)], voice.grid)
    measured = voice.source.analyser.analyse(waves)
    if reach := voice.source.profile.ema_statistics:
        ema = torch.tensor(reach.mean, device=device).view(-1, 2) + measured["mcep"][:, 1:2, None]
        measured = measured.adding(ema=ema, ema_trusted=measured["f0"] >= 0)

    def outputs(each: Voice) -> Tensor:
        with seeded(0, device):
            return torch.cat(
                [
                    each.predict(measured).means.values.flatten(),
                    each.vocoder(measured, measured, waves),
                ]
            )

    expected = outputs(voice)
    try:
        found = outputs(_restored(voice.settings, voice.record, tensors).to(device))
    except Exception:  # whatever a part lacks, it fails in its own way
        return False
    return torch.allclose(found, expected, atol=1e-3 * expected.std().item())


def _checksum(values: dict[str, Any], tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(values).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()
