import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from scipy import signal

from vtorch import Converter, train
from vtorch.errors import DataError
from vtorch.settings.config import entries
from vtorch.voice.header import FORMAT_VERSION

# Small models of the synthetic speakers, saved by released versions. Never write them again.
RELEASED = Path(__file__).with_name("released")


@pytest.mark.parametrize("mapper", entries("mapper"))
def test_a_saved_voice_converts_as_before(
    demo, opened, small, workspace, sentence, tmp_path, mapper
):
    settings = small(mapper=mapper, feature="ema_projection", cleanup={"drift": True})
    converter = train(opened(demo, train=4).split()[0], settings, workspace)
    converter.save(tmp_path / "model.safetensors")
    loaded = Converter.load(tmp_path, workspace.device)
    assert (loaded.settings, loaded.trained_on) == (settings, converter.trained_on)
    assert np.allclose(loaded.convert(sentence).mcep, converter.convert(sentence).mcep, atol=1e-4)


@pytest.mark.parametrize("name", sorted(path.stem for path in RELEASED.glob("*.npy")))
def test_released_models_open_and_convert_as_they_did(name, device):
    converter = Converter.load(RELEASED / f"{name}.safetensors", device)
    made = converter.convert(RELEASED / "synthetic.flac", ema=RELEASED / "synthetic.ema")
    errors = np.abs(made.mcep - np.load(RELEASED / f"{name}.npy"))
    assert errors[:, 1:].mean() < 0.001
    assert errors[:, 0].mean() < 0.1  # loudness now follows the source's more closely


@pytest.mark.parametrize("name", sorted(path.stem for path in RELEASED.glob("*.npz")))
def test_released_models_of_every_method_and_task_give_what_they_gave(name, device):
    converter, ema = (
        Converter.load(RELEASED / f"{name}.safetensors", device),
        RELEASED / "synthetic.ema",
    )
    silent = converter.settings.task == "ema_to_speech"
    for prefix in ("", "live_")[: 1 + converter.settings.live]:
        made = converter.convert(ema if silent else ema.with_suffix(".flac"), live=bool(prefix))
        if made.tracks:
            found = {"ema": made.ema.positions} | ({} if prefix else {"ema_sd": made.ema_sd})
        else:
            spectrum = np.log(signal.welch(made.audio.samples, nperseg=32)[1])
            found = {"mcep": made.mcep, "spectrum": spectrum}
        with np.load(RELEASED / f"{name}.npz") as released:
            for key, values in found.items():
                error = np.abs(values - released[prefix + key]).mean()
                assert error < (0.05 if key == "spectrum" else 0.005)


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.safetensors")), ids=lambda path: path.stem)
def test_a_released_model_is_saved_again_whole(path, tmp_path):
    (old := Converter.load(path, "cpu")).save(tmp_path / "model.safetensors")
    new, stored = Converter.load(tmp_path, "cpu"), safetensors.torch.load_file(path)
    assert (new.settings, new.voice.record) == (old.settings, old.voice.record)
    kept = new.voice.state_dict().values()
    for name, tensor in stored.items():
        assert ".drift." in name or any(
            each.shape == tensor.shape and each.equal(tensor) for each in kept
        )


DAMAGES = {
    "empty": lambda content: b"",
    "cut short": lambda content: content[:-100],
    "a changed tensor": lambda content: content[:-1] + bytes([content[-1] ^ 1]),
    "a changed setting": lambda content: content.replace(b"16000", b"16001"),
    "foreign": lambda content: safetensors.torch.save({"weight": torch.zeros(3)}),
    "not a model": lambda content: b"RIFF" + bytes(1000),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_or_foreign_file_is_named(tmp_path, damage):
    path = tmp_path / "voice.safetensors"
    path.write_bytes(DAMAGES[damage]((RELEASED / "1-paper.safetensors").read_bytes()))
    with pytest.raises(
        DataError, match=r"voice\.safetensors: is cut short, damaged or not a vtorch"
    ):
        Converter.load(path)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    header = {"vtorch": json.dumps({"version": FORMAT_VERSION + 1})}
    safetensors.torch.save_file({"x": torch.zeros(1)}, tmp_path / "model.safetensors", header)
    with pytest.raises(DataError, match="Upgrade vtorch"):
        Converter.load(tmp_path)


def test_a_model_with_nan_is_not_saved(voice, tmp_path):
    converter = voice("paper")
    converter.voice.mapper.slopes[0, 0] = torch.nan
    with pytest.raises(DataError, match="NaN"):
        converter.save(tmp_path / "model.safetensors")
    assert not any(tmp_path.iterdir())
