import numpy as np
import pytest
from numpy.testing import assert_allclose

from vtorch.analysis import level
from vtorch.analysis.grid import Grid
from vtorch.analysis.waveform import on_tape
from vtorch.batch import Batch
from vtorch.files.audio import Audio

both_analyses = pytest.mark.parametrize("analysis", ["baseline", "world"])


def test_power_and_the_speech_threshold_match_numpy(analyse, speech, numpy_highpass, numpy_frames):
    power = (numpy_frames(numpy_highpass(speech)) ** 2).sum(1)
    is_speech = 10 * np.log10(power / power.mean()) >= -20
    (found,) = analyse(speech)
    assert_allclose(found["power"].cpu(), power, rtol=1e-3)
    assert level.speech(found).tolist() == is_speech.tolist()
    assert 0 < is_speech.mean() < 1


def test_the_speech_level_ignores_pauses(tensor):
    pauses = [(0, 0), (100, 1e-3), (10_000, 1e-3), (500, 6e-3)]
    powers = [tensor(np.r_[np.linspace(1, 3, 100), np.full(*pause)]) for pause in pauses]
    assert_allclose(level.speech_power(Batch.of(powers)).cpu(), 2, rtol=1e-4)


def test_a_loud_knock_is_not_taken_for_all_the_speech(tensor):
    power = np.r_[np.linspace(1, 3, 500), np.full(5, 2000)]
    assert level.speech_power(Batch.of([tensor(power)])).item() == pytest.approx(power.mean(), 1e-4)


@pytest.mark.parametrize(("decibels", "own"), [(-30, True), (-15, True), (-3, False)])
def test_only_a_phrase_far_from_the_others_has_a_level_of_its_own(analyse, vowel, decibels, own):
    phrase = np.pad(vowel(120, 1), 400)
    (found,) = analyse(np.r_[phrase, phrase * 10 ** (decibels / 20), phrase])
    level, power = found["level"].cpu().numpy(), found["power"].cpu().numpy()
    assert level[315] == pytest.approx(power[300:330].mean() if own else level[105], rel=0.05)


def test_active_frames_do_not_depend_on_the_length_of_a_pause(analyse, vowel):
    wave = np.r_[vowel(120, 0.1), 0.05 * vowel(120, 0.1), np.zeros(800)]
    short, long = map(level.active, analyse(wave, np.pad(wave, (0, 16000))))
    assert long[: len(short)].tolist() == short.tolist()
    assert 0 < long.sum() < 30


@both_analyses
@pytest.mark.parametrize("gain", [1e-3, 20])
def test_gain_changes_only_c0_and_power(analyse, vowel, analysis, gain):
    [plain], [scaled] = (analyse(g * vowel(140, 0.2), analysis=analysis) for g in (1, gain))
    plain, scaled = plain.to("cpu"), scaled.to("cpu")
    assert_allclose(scaled["mcep"][:, 0] - np.log(gain), plain["mcep"][:, 0], atol=0.01)
    assert_allclose(scaled["mcep"][:, 1:], plain["mcep"][:, 1:], atol=0.01)
    assert_allclose(scaled["power"] / gain**2, plain["power"], rtol=1e-3)
    assert_allclose(scaled["f0"], plain["f0"], atol=0.1)
    assert_allclose(scaled["periodicity"], plain["periodicity"], atol=1e-3)


@both_analyses
def test_a_batch_equals_its_recordings_analysed_singly(analyse, vowel, rng, analysis):
    waves = [vowel(100, 0.2), rng.normal(0, 1e-3, 801), vowel(250, 0.13)]
    for wave, together in zip(waves, analyse(*waves, analysis=analysis), strict=True):
        (alone,) = analyse(wave, analysis=analysis)
        assert together["mcep"].shape == (round(len(wave) / 80), Grid(analysis, 16000).order + 1)
        for name in alone:
            assert_allclose(together[name].cpu(), alone[name].cpu(), 1e-4, 1e-3)


def test_digital_silence_is_flat_unvoiced_and_inaudible(analyse, vowel):
    [silent], [gap] = analyse(np.zeros(800)), analyse(np.pad(vowel(120, 0.2), (0, 4800)))
    for streams in silent, gap:
        assert streams["mcep"][-30:, 1:].abs().max() < 0.05
        assert not streams["f0"][-30:].any()
    assert level.audible(gap)[:40].all()
    assert not level.audible(gap)[-30:].any()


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
def test_signals_unlike_speech_give_finite_frames(analyse, analysis, name):
    (found,) = analyse(AWKWARD[name], analysis=analysis)
    assert all(stream.isfinite().all() for stream in found.values())


def test_recordings_lose_their_offsets_and_take_the_grids_rate(device):
    def tone(rate):
        return 0.5 * np.sin(2 * np.pi * 500 * np.arange(rate // 5) / rate)

    rates = 48000, 44100, 16000, 44100, 8000
    recordings = [Audio((0.2 + tone(rate)).astype(np.float32), rate) for rate in rates]
    waves = on_tape(recordings, Grid("baseline", 16000), device)
    assert waves.tape.device.type == device.type
    for wave in waves.split():
        assert_allclose(wave.cpu()[300:-300], tone(16000)[300:-300], atol=1e-3)
