"""Users' own parts: from Python, from the command line, and in model files."""

import csv
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch

import vtorch
from vtorch import Converter, Settings, train
from vtorch.analysis.extractor import Extractor
from vtorch.errors import DataError, SettingsError
from vtorch.features import Feature
from vtorch.model.frames import Prediction
from vtorch.model.learning import optimise
from vtorch.model.mappers import Mapper
from vtorch.synthesize.mlsa import MLSA

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def python(tmp_path, cache_folder):
    def run(*words):
        env = os.environ | {"VTORCH_CACHE": str(cache_folder)}
        command = [sys.executable, *map(str, words)]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


def test_the_tour_runs(python, tmp_path):
    done = python(EXAMPLES / "tour.py")
    assert done.returncode == 0, done.stderr
    assert "MCD on synthetic speech" in done.stdout
    assert all(
        (tmp_path / name).stat().st_size > 5000 for name in ("alignment.png", "whispered.wav")
    )


def test_parts_work_in_a_sweep_and_an_edit_is_never_shown_old_figures(
    python, demo, sentence, tmp_path
):
    def sweep():
        done = python(
            *(EXAMPLES.parent / "train.py", "-m", "plugins=my_parts.py", "method=paper", "gmm.M=2"),
            *("mapper=ridge", "ridge.penalty=1,100000", "feature=crossings", "synthesis=whisper"),
            *(f"corpus.source={demo}/synthetic_low", f"corpus.target={demo}/synthetic_high"),
            *("corpus=folders", "align.realignments=0", "launcher=local", "out=sweep"),
        )
        assert done.returncode == 0, done.stderr
        rows = csv.DictReader((tmp_path / "sweep/results.csv").read_text().splitlines())
        return [float(row["mcd_mean"]) for row in rows]

    plugin = Path(shutil.copy(EXAMPLES / "my_parts.py", tmp_path))
    slight, strong = sweep()
    assert slight < strong - 1
    plugin.write_text(plugin.read_text().replace("self.settings.penalty *", "1e5 *"))
    assert sweep() == [strong, strong]

    model = next(tmp_path.glob("sweep/*/model.safetensors"))
    words = EXAMPLES.parent / "convert.py", f"model={model}", f"input={sentence}"
    assert "uses feature=crossings, which is not registered" in python(*words).stderr
    assert python(*words, "plugins=my_parts.py").returncode == 0


class Layer(Mapper):
    @dataclass(frozen=True)
    class Settings:
        steps: int = 30

    def __init__(self, *given):
        super().__init__(*given)
        self.layer = torch.nn.Linear(len(self.inputs), len(self.outputs))

    def fit(self, frames):
        x, y = frames.pairs()
        optimise(self, lambda _: (self.layer(x) - y).square().mean(), self.settings.steps, 0.03)

    def forward(self, source):
        means = self.layer(source.values)
        return Prediction(source.like(means), source.like(torch.ones_like(means)))


@pytest.fixture
def trained(demo, opened, small, workspace):
    return lambda **changes: train(
        opened(demo, train=4).split()[0], small("paper", **changes), workspace
    )


def test_a_learned_mapper_is_seeded_saved_and_loaded(trained, sentence, tmp_path):
    vtorch.register("layer")(Layer)
    first, again = (trained(mapper="layer", layer={"steps": 20}) for _ in range(2))
    first.save(path := tmp_path / "model.safetensors")
    loaded = Converter.load(path, first.device)
    assert loaded.settings.values()["layer"] == {"steps": 20}
    for other in again, loaded:
        assert np.allclose(other.convert(sentence).mcep, first.convert(sentence).mcep, atol=1e-5)

    @vtorch.register("layer")
    class Deeper(Layer):
        def __init__(self, *given):
            super().__init__(*given)
            self.second = torch.nn.Linear(2, 2)

    with pytest.raises(DataError, match="doesn't fit the code of its parts"):
        Converter.load(path)


@pytest.mark.parametrize("place", ["a number", "a layer's own tensor", "a tensor that grows"])
def test_what_a_file_would_lose_is_refused(trained, tmp_path, sentence, place):
    @vtorch.register("shifted")
    class Shifted(Layer):
        def __init__(self, *given):
            super().__init__(*given)
            self.number, self.layer.shift, self.rows = 0, 0, torch.empty(0)

        def fit(self, frames):
            assert self.training and torch.is_grad_enabled()
            row = frames.pairs()[1][0]
            if place == "a number":
                self.number = row[0].item()
            elif place == "a tensor that grows":
                self.rows = row / 100
            else:
                self.layer.shift = row

        def forward(self, source):
            means = self.layer(source.values) + self.number + self.layer.shift + self.rows.sum()
            return Prediction(means, torch.ones_like(means))

    converter = trained(mapper="shifted")
    if place != "a tensor that grows":
        with pytest.raises(DataError, match="what Shifted learned would be lost"):
            converter.save(tmp_path / "model.safetensors")
        return
    converter.save(tmp_path / "model.safetensors")
    assert np.allclose(
        Converter.load(tmp_path).convert(sentence).mcep, converter.convert(sentence).mcep
    )


def test_an_extractor_that_is_defined_again_is_run_again(trained):
    @vtorch.register("steady")
    class Steady(Feature):
        @classmethod
        def extractor(cls, settings):
            return notebook["Measure"]()

        def columns(self):
            return ["value"]

        def forward(self, streams):
            return streams["value"][:, None]

    cell = (
        "class Measure(Extractor):\n __call__ = lambda _, w: {'value': 0.0 * w.frames.values + %d}"
    )
    for value in 1, 2:
        exec(cell % value, notebook := {"Extractor": Extractor, "__name__": "notebook"})
        assert trained(feature="steady").voice.source.mean.item() == value


def test_a_mapper_that_cannot_do_without_ema_says_so(trained, sentence):
    vtorch.register("layer")(Layer)
    with pytest.raises(SettingsError, match="can't do without EMA"):
        trained(mapper="layer", feature="emamcep").convert(sentence, without_ema=True)


def test_a_vocoder_that_learns_belongs_to_its_model(trained, voice, sentence, tmp_path):
    @vtorch.register("levelled")
    class Levelled(MLSA):
        def fit(self, streams, waves):
            assert streams.lengths == waves.frames.lengths
            self.size = waves.tape.std()

        def forward(self, *given):
            tape = super().forward(*given)
            return tape * self.size / tape.std() / 10

    trained(synthesis="levelled").save(tmp_path / "model.safetensors")
    usual, made = voice("paper").convert(sentence), Converter.load(tmp_path).convert(sentence)
    assert made.audio.samples.std() < usual.audio.samples.std() / 4
    with pytest.raises(SettingsError, match="Train again with synthesis=levelled"):
        voice("paper").convert(sentence, synthesis="levelled")


def test_a_part_that_gives_nan_or_a_wrong_shape_is_named(trained):
    @vtorch.register("log_f0")
    class LogF0(Feature):
        def columns(self):
            return ["log_f0"]

        def forward(self, streams):
            return streams["f0"].log()[:, None]

    with pytest.raises(SettingsError, match=r"LogF0\.forward must give finite values"):
        trained(feature="log_f0")


def test_names_and_settings_are_checked():
    vtorch.register("layer")(Layer)
    with pytest.raises(SettingsError, match=r"layer\.step is not a setting"):
        Settings.create(mapper="layer", layer={"step": 3})
    with pytest.raises(SettingsError, match="uses the name gmm itself"):
        vtorch.register("gmm")
    with pytest.raises(SettingsError, match="must be a subclass"):
        vtorch.register("plain")(dict)
