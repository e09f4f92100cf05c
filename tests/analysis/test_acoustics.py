import numpy as np
import pytest
from numpy.testing import assert_allclose

from vtorch.analysis.acoustics import Analyser, speech_power
from vtorch.analysis.grid import Grid
from vtorch.files.audio import Audio

BASELINE = Analyser(Grid("baseline", 16000), "rapt", (60.0, 400.0))
WORLD = Analyser(Grid("world", 16000), "rapt", (60.0, 400.0))
both_analyses = pytest.mark.parametrize("analyser", [BASELINE, WORLD], ids=["baseline", "world"])


def test_power_and_the_speech_threshold_match_numpy(tensor, speech, numpy_highpass, numpy_frames):
    power = (numpy_frames(numpy_highpass(speech)) ** 2).sum(1)
    is_speech = 10 * np.log10(power / power.mean()) >= -20
    (found,) = BASELINE([tensor(speech)])
    assert_allclose(found.power.cpu(), power, rtol=1e-3)
    assert found.speech().tolist() == is_speech.tolist()
    assert 0 < is_speech.mean() < 1


@pytest.mark.parametrize(("pause", "noise"), [(0, 0), (100, 1e-3), (10_000, 1e-3), (500, 6e-3)])
def test_the_speech_level_ignores_pauses(tensor, pause, noise):
    power = np.r_[np.linspace(1, 3, 100), np.full(pause, noise)]
    assert speech_power(tensor(power)).item() == pytest.approx(2)


def test_a_loud_knock_is_not_taken_for_all_the_speech(tensor):
    power = np.r_[np.linspace(1, 3, 500), np.full(5, 2000)]
    assert speech_power(tensor(power)).item() == pytest.approx(power.mean())


def test_active_frames_do_not_depend_on_the_length_of_a_pause(tensor, vowel):
    wave = np.r_[vowel(120, 0.1), 0.05 * vowel(120, 0.1), np.zeros(800)]
    short, long = BASELINE([tensor(wave), tensor(np.pad(wave, (0, 16000)))])
    assert long.active()[: len(short)].tolist() == short.active().tolist()
    assert long.speech().sum() > long.active().sum() > 0


@both_analyses
@pytest.mark.parametrize("gain", [1e-3, 20])
def test_gain_changes_only_c0_and_power(tensor, vowel, analyser, gain):
    plain, scaled = analyser([tensor(vowel(140, 0.2)), tensor(gain * vowel(140, 0.2))])
    assert_allclose(scaled.mcep[:, 0].cpu(), plain.mcep[:, 0].cpu().numpy() + np.log(gain), 0, 0.01)
    assert_allclose(scaled.mcep[:, 1:].cpu(), plain.mcep[:, 1:].cpu(), atol=0.01)
    assert_allclose(scaled.power.cpu() / gain**2, plain.power.cpu(), rtol=1e-3)
    assert_allclose(scaled.f0.cpu(), plain.f0.cpu(), atol=0.1)
    assert_allclose(scaled.periodicity.cpu(), plain.periodicity.cpu(), atol=1e-3)


@both_analyses
def test_a_batch_equals_its_recordings_analysed_singly(tensor, vowel, rng, analyser):
    waves = [tensor(vowel(100, 0.2)), tensor(rng.normal(0, 1e-3, 801)), tensor(vowel(250, 0.13))]
    for wave, together in zip(waves, analyser(waves), strict=True):
        (alone,) = analyser([wave])
        assert together.mcep.shape == (round(len(wave) / 80), analyser.grid.order + 1)
        for name in ("mcep", "power", "f0", "periodicity", "level"):
            assert_allclose(getattr(together, name).cpu(), getattr(alone, name).cpu(), 0, 1e-3)


def test_digital_silence_is_flat_unvoiced_and_inaudible(tensor, vowel):
    silent, gap = BASELINE([tensor(np.zeros(800)), tensor(np.pad(vowel(120, 0.2), (0, 4800)))])
    for utterance in (silent, gap.part(slice(-30, None))):
        assert utterance.mcep.isfinite().all()
        assert utterance.mcep[:, 1:].abs().max() < 0.05
        assert not utterance.f0.any()
    assert gap.audible()[:40].all()
    assert not gap.audible()[-30:].any()


AWKWARD = {
    "silence": np.zeros(1600),
    "constant": np.full(1600, 0.5),
    "click": np.eye(1, 1600, 800)[0],
    "tone": np.sin(2 * np.pi * 1000 * np.arange(1600) / 16000),
    "nyquist": np.tile([1.0, -1.0], 800),
    "square": np.tile(np.repeat([1.0, -1.0], 40), 20),
    "one frame": np.linspace(-1, 1, 80),
}


@both_analyses
@pytest.mark.parametrize("name", AWKWARD)
def test_signals_unlike_speech_give_finite_frames(tensor, analyser, name):
    (found,) = analyser([tensor(AWKWARD[name])])
    for track in (found.mcep, found.power, found.f0, found.periodicity, found.level):
        assert track.isfinite().all()


def test_a_recording_loses_its_offset_and_takes_the_grids_rate(device):
    samples = 0.2 + 0.5 * np.sin(2 * np.pi * 500 * np.arange(9600) / 48000)
    wave = BASELINE.wave(Audio(samples.astype(np.float32), 48000), device)
    expected = 0.5 * np.sin(2 * np.pi * 500 * np.arange(3200) / 16000)
    assert wave.device.type == device.type
    assert_allclose(wave.cpu()[300:-300], expected[300:-300], atol=1e-3)


@pytest.mark.parametrize(("ema_frames", "kept"), [(15, 15), (25, 20)])
def test_audio_and_ema_are_cut_to_the_shorter(tensor, vowel, ema_frames, kept):
    (utterance,) = BASELINE([tensor(vowel(120, 0.1))])
    joined = utterance.with_ema(tensor(np.zeros((ema_frames, 3, 2))))
    assert len(joined) == len(joined.ema) == len(joined.f0) == len(joined.power) == kept
    assert joined.mcep.equal(utterance.mcep[:kept])
