import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from vtorch.corpus import Recording
from vtorch.errors import VtorchError
from vtorch.files.audio import Audio, read_audio, write_audio
from vtorch.judges import models, settings
from vtorch.judges.judging import judge
from vtorch.judges.settings import JudgeSettings

CPU = torch.device("cpu")


@pytest.fixture
def wave(speakers):
    return models.read_wave(Recording("", speakers / "ann/ann_1.wav"), CPU)


def test_level_and_sample_rate_count_for_nothing(speakers, wave, tmp_path):
    from scipy.signal import resample_poly

    samples = resample_poly(read_audio(speakers / "ann/ann_1.wav").samples, 3, 1)
    write_audio(file := tmp_path / "soft.wav", Audio(samples / 10, 48000), 24)
    assert (models.read_wave(Recording("", file), CPU) - wave).std() < 0.02 * wave.std()


def test_real_architectures_judge_folders(speakers, tiny_models):
    options = {"recogniser": tiny_models["ctc"], "speaker_model": tiny_models["xvector"]}
    ann, bob = speakers / "ann", speakers / "bob"
    found = judge({"ann": ann, "bob": bob}, bob, ann, judges=["words", "similarity"], **options)
    means = {(each.system, each.figure): each.value for each in found.means if not each.baseline}
    assert means["ann", "words"] == 0 < means["bob", "words"]
    assert means["ann", "similarity"] < means["bob", "similarity"] < 1


@torch.no_grad()
def test_whisper_takes_a_language_that_it_knows(tiny_models, wave):
    def transcript(language):
        chosen = JudgeSettings(recogniser=tiny_models["whisper"], language=language)
        return bytes(models.recogniser(chosen, CPU)(wave))

    assert transcript("de").isalpha() and transcript(None) in (transcript("de"), transcript("en"))
    with pytest.raises(VtorchError, match="takes de, en"):
        transcript("fr")


def test_a_model_for_another_job_is_refused(tiny_models):
    with pytest.raises(VtorchError, match=r"speaker_model=.*isn't trained to judge similarity"):
        models.speaker_encoder(JudgeSettings(speaker_model=tiny_models["ctc"]), CPU)
    with pytest.raises(VtorchError, match=r"recogniser=\./none: there is no such folder"):
        JudgeSettings(recogniser="./none").model_digest("words")


@torch.no_grad()
def test_a_models_own_code_is_not_run_and_its_files_are_in_the_key(tiny_models, tmp_path, wave):
    folder = Path(shutil.copytree(tiny_models["ctc"], tmp_path / "model"))
    before = (chosen := JudgeSettings(recogniser=str(folder))).model_digest("words")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoModelForCTC": "own.M", "AutoFeatureExtractor": "own.F"}
    for file in folder.glob("*config.json"):
        own = {"auto_map": classes | {"AutoTokenizer": ["own.T", None]}}
        file.write_text(json.dumps(json.loads(file.read_text()) | own))
    assert len(models.recogniser(chosen, CPU)(wave)) and not (tmp_path / "ran").exists()
    assert chosen.model_digest("words") != before


def test_without_the_extra_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(settings, "find_spec", lambda name: None)
    with pytest.raises(VtorchError, match=r"pip install '\.\[judges\]'"):
        JudgeSettings().model_digest("naturalness")


@torch.no_grad()
def test_the_packaged_models_tell_speakers_apart_and_noise_from_speech(real_data):
    pytest.importorskip("distillmos")
    files = [f"{speaker}/arctic_b000{n}.wav" for speaker in ("bdl", "slt") for n in (2, 3)]
    first, second, other, _ = (
        models.read_wave(Recording("", real_data / "data/arctic/test" / file), CPU)
        for file in files
    )
    embed, rate = (
        load(JudgeSettings(), CPU) for load in (models.speaker_encoder, models.mos_predictor)
    )
    assert embed(first) @ embed(second) > embed(first) @ embed(other) + 0.1
    noise = torch.from_numpy(np.random.default_rng(0).normal(0, 0.05, len(first))).float()
    assert rate(first) > rate(first + noise) + 1
