"""Arrays in, pictures and sound out, and a look at what was learned."""

import base64
import io
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from scipy import special, stats

from vtorch import Converter, train
from vtorch.batch import Batch
from vtorch.errors import DataError, SettingsError
from vtorch.files.ema import EmaLayout, read_ema


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x,
        lambda x: torch.tensor(x, dtype=torch.float32)[None].requires_grad_(),
        lambda x: np.rint(32768 * x).astype(np.int16),
        lambda x: np.c_[x, x],
    ],
)
def test_arrays_convert_as_their_files_do(voice, held_out, form):
    recording, converter = held_out.pairs[0].source, voice(feature="emamcep")
    samples, ema = (
        soundfile.read(recording.audio)[0],
        read_ema(recording.ema, EmaLayout.named("mocha")),
    )
    made = converter.convert(given := form(samples), rate=16000, ema=ema.positions, ema_rate=500)
    assert np.allclose(made.mcep, converter.convert(recording.audio).mcep, atol=2e-3)
    assert (given == form(soundfile.read(recording.audio)[0])).all()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "rate=16000"),
        ({"rate": 16000}, "without_ema=true"),
        ({"rate": 16000, "ema": np.zeros((200, 7, 2))}, "ema_rate="),
        ({"rate": 16000, "ema": np.zeros((200, 3)), "ema_rate": 200}, r"\(frames, 7, 2\).*li, ul"),
        ({"rate": 16000, "ema": np.ones((200, 14)), "ema_rate": 500}, "lasts 0.40 s"),
    ],
)
def test_what_an_array_lacks_is_named(voice, rng, given, message):
    with pytest.raises((SettingsError, DataError), match=message):
        voice(feature="emamcep").convert(rng.normal(0, 0.1, 16000), **given)


def test_a_conversion_plays_and_plots(voice, sentence):
    made = voice(feature="emamcep").convert(sentence)
    sound = base64.b64decode(re.search('base64,([^"]*)', made._repr_html_())[1])
    assert np.allclose(soundfile.read(io.BytesIO(sound))[0], made.audio.samples, atol=1e-4)
    assert "synthetic" in made._repr_html_()
    figure = made.plot()
    assert np.array_equal(np.nan_to_num(figure.axes[1].lines[0].get_ydata()), made.f0)
    assert len(figure.axes[3].lines) == 7
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_an_alignment_follows_a_planted_delay(copy, opened, small, workspace, tmp_path):
    for path in copy.glob("synthetic_low/*.wav"):
        twin = Path(str(path).replace("_low", "_high"))
        soundfile.write(twin, np.pad(soundfile.read(path)[0], (4000, 0)), 16000)
    train(opened(copy, ema="none"), small("paper"), workspace).save(tmp_path / "model.safetensors")
    converter = Converter.load(tmp_path, workspace.device)
    path = converter.alignment(converter.trained_on[3])
    assert np.median(path.target_times - path.source_times) == pytest.approx(0.25)
    assert np.array_equal(path.plot().axes[0].lines[0].get_xdata(), path.source_times)
    with pytest.raises(DataError, match="not trained on"):
        converter.alignment("other")


@pytest.mark.parametrize("covariance", ["diagonal", "full"])
def test_the_mixture_shown_is_the_one_that_converts(voice, tensor, rng, covariance):
    changes = {"gmm.covariance": covariance, "gmm.temperature": 1}
    converter = voice("paper", feature="lip_distance", **changes)
    shown = converter.mixture()
    x = np.char.startswith(shown.columns, "source.")
    assert shown.columns[24] == "source.ema.lip_distance"
    assert shown.columns[-2] == "target.delta.mcep.c24"
    frame = shown.means[0, x] + rng.normal(0, 0.02, x.sum())
    logs, means = [], []
    for weight, mean, spread in zip(shown.weights, shown.means, shown.covariances, strict=True):
        logs.append(
            np.log(weight) + stats.multivariate_normal(mean[x], spread[x][:, x]).logpdf(frame)
        )
        means.append(
            mean[~x] + spread[~x][:, x] @ np.linalg.solve(spread[x][:, x], frame - mean[x])
        )
    predicted = converter.voice.mapper(Batch.of([tensor([frame])])).means.values[0].cpu()
    assert np.allclose(predicted, special.softmax(logs) @ means, atol=1e-3)
    with pytest.raises(SettingsError, match="no mixture"):
        voice(mapper="tree", feature="emamcep").mixture()
