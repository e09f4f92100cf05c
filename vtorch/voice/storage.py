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
from vtorch.runtime import CPU, full_precision, seeded
from vtorch.settings import Settings, parts
from vtorch.settings.config import build
from vtorch.voice.header import DAMAGE, FORMAT_VERSION, damaged, read_header, unfitting
from vtorch.voice.migration import migrated
from vtorch.voice.record import Record
from vtorch.voice.voice import Voice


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
    header, settings = read_header(path)
    try:
        tensors = {name: each.clone() for name, each in safetensors.torch.load_file(path).items()}
        if header["checksum"] != _checksum(header["voice"], tensors):
            raise damaged(path)
        values, tensors = migrated(header["version"], (header["voice"], tensors))
    except DAMAGE as error:
        raise damaged(path) from error
    try:
        voice = _restored(settings, build(Record, values["record"]), tensors)
        columns = [voice.source.columns.names, voice.target.columns.names]
        if values.get("columns", columns) != columns:
            raise SettingsError("Its feature now has other columns.")
    except (SettingsError, RuntimeError, AttributeError) as error:
        raise unfitting(path, error) from error
    return voice.to(device)


def _restored(settings: Settings, record: Record, tensors: dict[str, Tensor]) -> Voice:
    with seeded(settings.seed, CPU):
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
    if statistics := voice.source.profile.ema_statistics:
        mean = torch.tensor(statistics.mean, device=device).view(-1, 2)
        ema = mean + measured["mcep"][:, 1:2, None]
        measured = measured.adding(ema=ema, ema_trusted=measured["f0"] >= 0)

    def outputs(each: Voice) -> Tensor:
        with seeded(0, device):
            means = each.predict(measured).means.values.flatten()
            return torch.cat([means, each.vocoder(measured, measured, waves)])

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
