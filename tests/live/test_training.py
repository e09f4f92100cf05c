import re
import shutil

import pytest
import torch

from vtorch import Converter, Settings, VtorchError, Workspace, open_corpus, train
from vtorch.cli import run

TINY = {"live": True, "stream.units": 8, "stream.steps": 2}


def test_init_adds_the_live_part_and_keeps_the_voice(teacher, model):
    before, after = (Converter.load(each, "cpu") for each in (teacher, model()))
    kept = {k: v for k, v in after.voice.state_dict().items() if not k.startswith("live.")}
    torch.testing.assert_close(kept, dict(before.voice.state_dict()), rtol=0, atol=0)
    assert after.trained_on == before.trained_on


def test_the_held_out_figure_beats_its_baseline(model, ema_model):
    for each in model(), ema_model[0]:
        note = Converter.load(each, "cpu").notes[-1]
        error, baseline = map(float, re.findall(r"\d+\.\d\d", note))
        assert 0 < error < 0.8 * baseline


def test_a_live_part_that_learned_nothing_says_so(teacher, split, home, device):
    earlier = Converter.load(teacher, device)
    settings = earlier.settings.changed(TINY | {"stream.steps": 1})
    voice = train(split[0], settings, Workspace(device, home / "cache"), earlier)
    assert "Raise stream.steps" in voice.notes[-1]
    assert earlier.voice.live is None


def test_a_new_live_part_replaces_the_old_and_its_figure(model, split, home):
    earlier = Converter.load(model(), "cpu")
    settings = earlier.settings.changed(TINY | {"stream.delay_ms": 50})
    voice = train(split[0], settings, Workspace("cpu", home / "cache"), earlier)
    assert voice.stream(16000).delay == 800 and len(voice.notes) == len(earlier.notes)


def test_training_on_leaves_out_the_live_part(model, split, home, caplog):
    voice = train(split[0], workspace=Workspace("cpu", home / "cache"), init=model())
    assert voice.voice.live is None and "has no live part" in caplog.text


def test_what_cannot_be_live_is_refused(teacher, split, home):
    changed = Converter.load(teacher, "cpu").settings.changed(TINY | {"gv": "speech"})
    with pytest.raises(VtorchError, match="gv=speech would change the voice"):
        train(split[0], changed, init=teacher)
    with pytest.raises(VtorchError, match="needs synthesis=learned"):
        train(split[0], Settings.create("paper", live=True))
    alone = open_corpus(target=home / "synthetic_low")
    with pytest.raises(VtorchError, match="needs EMA"):
        train(alone, Settings.create(task="ema_to_speech", live=True))
    with pytest.raises(VtorchError, match=r"as corpus\.source"):
        train(alone, Settings.create("encoder", live=True))


def test_an_encoders_speaker_need_not_say_the_targets_sentences(home, tiny_encoder, tmp_path):
    (own := tmp_path / "ann").mkdir()
    for name, file in zip(("rain", "wind", "snow"), home.glob("*_low/*.wav"), strict=False):
        shutil.copy(file, own / f"{name}.wav")
    words = f"""train method=encoder encoder.name={tiny_encoder()} encoder.copies=0 corpus=folders
        corpus.source={own} corpus.target={home / "synthetic_high"} corpus.test=0 device=cpu
        neighbours.units=8 neighbours.steps=2 learned.units=8 learned.steps=1
        live=true stream.units=8 stream.steps=2 out={tmp_path / "run"}"""
    assert run(words.split()) == 0
    assert "of ann's" in Converter.load(tmp_path / "run", "cpu").notes[-1]
    corpus = open_corpus(source=own, target=home / "synthetic_high", pairs="optional")
    assert len(corpus.split(2)[0].non_parallel) == 3  # as the library and sweeps have it
