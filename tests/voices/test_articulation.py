"""Speech to EMA, and EMA to speech, on the synthetic demo corpus."""

import logging
import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import soundfile
from scipy import signal

from vtorch import Converter, Workspace, open_corpus, train
from vtorch.conversion import pieces
from vtorch.errors import DataError, SettingsError
from vtorch.files.ema import EmaLayout, read_ema, write_ema_csv
from vtorch.settings import parts

QUICK = {"conv": {"units": 24, "steps": 120, "members": 1}, "synthesis": "mixed"}
QUICK |= {"gmm.iterations": 3, "neighbours": {"units": 16, "steps": 60}}


@pytest.fixture(scope="session")
def speaker(demo):
    """The training set and the test set."""
    return open_corpus(target=demo / "synthetic_high", test=3).split()


@pytest.fixture(scope="session")
def task_file(speaker, small, cache_folder):
    @cache
    def trained(device, task, **changes):
        path = cache_folder / f"task{trained.cache_info().misses}.safetensors"
        workspace = Workspace(device, cache_folder / device.type)
        train(speaker[0], small(task=task, **QUICK | changes), workspace).save(path)
        return path

    return trained


@pytest.fixture
def model(task_file, device):
    return lambda task, **changes: Converter.load(task_file(device, task, **changes), device)


@pytest.fixture
def recording(speaker):
    return speaker[1].pairs[0].target


@pytest.fixture
def movement(recording):
    return read_ema(recording.ema, EmaLayout())


@pytest.fixture
def edited(movement, tmp_path):
    """Writes the movement as CSV, with no audio beside it, after `edit` has changed it."""

    def write(edit=lambda positions: positions):
        path = tmp_path / "edited.ema.csv"
        write_ema_csv(path, replace(movement, positions=edit(movement.positions.copy())))
        return path

    return write


@pytest.mark.parametrize("mapper", parts.BUILT_IN["mapper"])
def test_every_mapper_predicts_ema_and_knows_its_errors(model, speaker, workspace, mapper):
    score = model("speech_to_ema", mapper=mapper).score(speaker[1], workspace)
    assert score.r > 0.5
    assert score.rmse < 0.85 * score.rmse_of_mean
    assert 0.8 < score.coverage < 0.97


@pytest.mark.parametrize("mapper", parts.BUILT_IN["mapper"])
def test_every_mapper_predicts_speech(model, speaker, workspace, mapper):
    score = model("ema_to_speech", mapper=mapper).score(speaker[1], workspace, "mlpg")
    assert score.mcd < 0.85 * score.mcd_unconverted


def test_an_encoder_hears_beside_the_spectrum(small, speaker, tiny_encoder, workspace):
    settings = small("encoder", task="speech_to_ema", **QUICK, encoder={"name": tiny_encoder()})
    converter = train(speaker[0], settings, workspace)
    assert list(converter.voice.source.columns.streams) == ["mcep", "prosody", "encoder"]
    assert converter.score(speaker[1], workspace).r > 0.5


@pytest.mark.parametrize("changes", [{}, {"feature": "ema_projection"}])
def test_the_score_is_that_of_the_written_file(
    model, speaker, recording, movement, workspace, tmp_path, changes
):
    converter = model("speech_to_ema", **changes)
    conversion = converter.convert(recording.audio)
    conversion.save_ema(path := tmp_path / "a.ema.csv", sd=True)
    table = np.genfromtxt(path, delimiter=",", names=True)
    times = table["time"][table["time"] <= movement.times[-1]]
    measured = np.interp(
        times, movement.times, movement.positions[:, movement.sensors.index("tt"), 1]
    )
    error = np.abs(table["tt_y"][: len(times)] - measured)
    one = speaker[1].with_pairs(speaker[1].pairs[:1])
    scored = converter.score(one, workspace).coordinates["tt_y"]
    assert scored["rmse"] == pytest.approx(np.sqrt(np.mean(error**2)), rel=0.02)
    covered = np.mean(error <= 1.645 * table["tt_y_sd"][: len(times)])
    assert scored["coverage"] == pytest.approx(covered, abs=0.02)

    again = read_ema(path, EmaLayout())
    assert again.sensors == conversion.ema.sensors
    np.testing.assert_allclose(again.positions, conversion.ema.positions, atol=1e-5)
    with pytest.raises(SettingsError, match="only EMA"):
        conversion.save(tmp_path / "a.wav")


def test_one_sentence_trains_but_gives_no_deviations(
    small, speaker, recording, workspace, tmp_path
):
    one = speaker[0].with_pairs(speaker[0].pairs[:1])
    conversion = train(one, small(task="speech_to_ema", **QUICK), workspace).convert(
        recording.audio
    )
    with pytest.raises(SettingsError, match="two different sentences"):
        conversion.save_ema(tmp_path / "a.ema.csv", sd=True)


def test_a_long_recording_has_no_seams(model, recording, wav, monkeypatch):
    converter = model("speech_to_ema", prosody="source")  # F0 depends a little on where it starts
    path = wav(np.tile(soundfile.read(recording.audio)[0], 5))
    whole = converter.convert(path).ema.positions
    monkeypatch.setattr(pieces, "LONGEST_FRAMES", 1000)
    assert np.abs(converter.convert(path).ema.positions - whole).max() < 0.1


def test_ema_alone_gives_pitch_voicing_and_loudness(model, recording, movement, edited):
    converter = model("ema_to_speech")
    heard = model("speech_to_ema").convert(recording.audio)  # with the recording's own analysis
    made = converter.convert(edited())
    assert made.audio.seconds == pytest.approx(movement.times[-1], abs=0.01)
    frames = len(made.f0)
    assert np.mean((made.f0 > 0) == (heard.f0[:frames] > 0)) > 0.75
    assert np.median(made.f0[made.f0 > 0]) == pytest.approx(np.median(heard.f0[heard.f0 > 0]), 0.15)
    assert np.corrcoef(made.mcep[:, 0], heard.mcep[:frames, 0])[0, 1] > 0.7
    assert 0.02 < made.audio.samples.std() < 0.1

    # Audio beside the EMA changes nothing, and nor does giving the EMA as an array.
    np.testing.assert_allclose(converter.convert(recording.audio).mcep, made.mcep, atol=1e-3)
    rate = 1 / np.diff(movement.times).mean()
    array = converter.convert(ema=movement.positions, ema_rate=rate, pitch_shift=12)
    assert np.median(array.f0[array.f0 > 0]) == pytest.approx(
        2 * np.median(made.f0[made.f0 > 0]), 0.02
    )


def test_prosody_can_come_from_the_audio(model, recording, edited):
    converter = model("ema_to_speech", prosody="source")
    own = model("speech_to_ema").convert(recording.audio).f0
    np.testing.assert_allclose(converter.convert(recording.ema).f0, own, rtol=1e-3)
    with pytest.raises(DataError, match="has no audio"):
        converter.convert(edited())


def test_long_ema_is_sounded_in_pieces(model, movement):
    rate = round(1 / np.diff(movement.times).mean())
    positions = np.tile(movement.positions, (35 * rate // len(movement.times) + 1, 1, 1))
    made = model("ema_to_speech").convert(ema=positions, ema_rate=rate)
    assert made.audio.seconds == pytest.approx(len(positions) / rate, abs=0.01)
    first, last = np.array_split(made.audio.samples, 2)
    assert first.std() == pytest.approx(last.std(), rel=0.15)


def lowered(millimetres, sensor):
    def edit(positions):
        positions[:, sensor, 1] -= millimetres
        return positions

    return edit


def test_edits_are_synthesised_as_given(model, movement, edited, caplog):
    converter, tip = model("ema_to_speech"), movement.sensors.index("tt")
    plain = converter.convert(edited()).mcep
    assert not caplog.records
    changes = [
        np.abs(converter.convert(edited(lowered(mm, tip))).mcep - plain).mean() for mm in (1, 3, 12)
    ]
    assert 0.001 < changes[0] < changes[1] < changes[2]
    assert caplog.record_tuples[-1][1] == logging.WARNING
    assert "as given" in caplog.text

    def held(positions):
        positions[100 : len(positions) // 2, tip] = positions[100, tip]
        return positions

    assert np.abs(converter.convert(edited(held)).mcep - plain).mean() > 0.001


def pitch_and_energy(conversion):
    return conversion.f0, 10 * np.log10(
        np.mean(signal.spectrogram(conversion.audio.samples, nperseg=800)[2], 0)
    )


@pytest.mark.parametrize(
    ("prosody", "reference"),
    [("full", "ema"), ("full", "audio"), ("source", "audio"), ("source", "ema")],
)
def test_an_edit_keeps_the_prosody_of_its_original(
    model, recording, movement, edited, prosody, reference
):
    converter = model("ema_to_speech", **{"prosody": prosody} if prosody == "source" else {})
    held = {"prosody_from": getattr(recording, reference)}
    plain = converter.convert(edited(), **held)
    changed = converter.convert(path := edited(lowered(4, movement.sensors.index("ll"))), **held)
    (f0, energy), (new_f0, new_energy) = map(pitch_and_energy, (plain, changed))
    np.testing.assert_array_equal(new_f0, f0)
    assert np.median(abs(new_energy - energy)) < 0.5
    assert np.abs(changed.mcep - plain.mcep)[:, 1:].mean() > 0.001
    if (prosody, reference) == ("full", "ema"):
        np.testing.assert_allclose(f0, converter.convert(recording.ema).f0, rtol=1e-3)
        assert not np.allclose(converter.convert(path).f0, f0, rtol=1e-3)
    else:
        np.testing.assert_allclose(
            f0, model("speech_to_ema").convert(recording.audio).f0, rtol=1e-3
        )


def test_a_shift_is_an_edit_with_the_unedited_prosody(model, movement, edited, tmp_path):
    converter, original = model("ema_to_speech"), edited().rename(tmp_path / "original.ema.csv")
    shifted = converter.convert(original, shift={"tt_y": -3})
    by_hand = converter.convert(
        edited(lowered(3, movement.sensors.index("tt"))), prosody_from=original
    )
    np.testing.assert_allclose(shifted.mcep, by_hand.mcep, atol=1e-3)
    np.testing.assert_array_equal(shifted.f0, converter.convert(original).f0)


def test_a_folder_of_originals_is_matched_by_name(model, recording, edited, tmp_path):
    converter, folder = model("ema_to_speech"), recording.audio.parent
    with pytest.raises(DataError, match=r"edited\.ema\.csv: has no namesake"):
        converter.convert(edited(), prosody_from=folder)
    path = edited().rename(tmp_path / f"{recording.name}_lowered.ema.csv")
    by_name, named = (converter.convert(path, prosody_from=p) for p in (folder, recording.audio))
    np.testing.assert_array_equal(by_name.mcep, named.mcep)

    for number in 1, 2, 3:  # numbered copies are of one original, and not of three
        shutil.copy(path, tmp_path / f"{recording.name}_down{number}.ema.csv")
    for _, made in converter.convert_all(tmp_path, prosody_from=folder):
        np.testing.assert_allclose(made.f0, named.f0, rtol=1e-3)


def test_audio_of_another_length_is_no_original(model, recording, edited, wav):
    longer = wav(np.pad(soundfile.read(recording.audio)[0], (0, 4000)))
    with pytest.raises(DataError, match=r"is not as long as .*made\.wav"):
        model("ema_to_speech").convert(edited(), prosody_from=longer)


def dead(positions):
    positions[:, 3] = positions[0, 3]
    return positions


def lost(positions):
    positions[200:400, 3] = np.nan
    return positions


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda positions: positions / 10, "0.1 times"),
        (lambda positions: positions * [-1, 1], "forwards axis is flipped"),
        (lambda positions: positions[..., ::-1], "axes are swapped"),
        (lambda positions: positions[:, [3, 1, 2, 0, *range(4, positions.shape[1])]], "swapped"),
        (lowered(90, 3), "tt lies .* from where it was"),
        (dead, "no movement"),
        (lost, "is missing for"),
    ],
)
def test_gross_faults_are_refused(model, edited, edit, cause):
    with pytest.raises(DataError, match=f"edited.ema.csv: .*{cause}"):
        model("ema_to_speech").convert(edited(edit))


def test_ema_that_lasts_for_days_is_refused_at_once(model, movement, tmp_path):
    times = movement.times.copy()
    times[-1] = 1e6
    write_ema_csv(path := tmp_path / "a.ema.csv", replace(movement, times=times))
    with pytest.raises(DataError, match="3 hours"):
        model("ema_to_speech").convert(path)


@pytest.mark.parametrize(
    ("task", "option"),
    [
        ("speech_to_ema", {"pitch_shift": 2}),
        ("ema_to_speech", {"strength": 0.5}),
        ("ema_to_speech", {"synthesis": "differential"}),
        ("ema_to_speech", {"without_ema": True}),
    ],
)
def test_options_that_cannot_work_are_refused(model, recording, task, option):
    with pytest.raises(SettingsError, match=r"this model|This model"):
        model(task).convert(recording.audio, **option)


@pytest.mark.parametrize(
    ("task", "feature"), [("speech_to_ema", "lip_distance"), ("ema_to_speech", "emamcep")]
)
def test_a_feature_that_cannot_serve_is_refused(small, speaker, task, feature):
    with pytest.raises(SettingsError, match="can't be done with"):
        train(speaker[0], small(task=task, feature=feature))


def test_a_voice_whose_target_alone_has_ema_predicts_its_movements(copy, opened, small, workspace):
    source_ema = {path.stem: read_ema(path, EmaLayout()) for path in copy.glob("*low/*.ema")}
    for path in copy.glob("*low/*.ema"):
        path.unlink()
    training, test = opened(copy).split()
    converter = train(training, small(feature="emamcep", synthesis="mixed"), workspace)
    assert (score := converter.score(test, workspace)).mcd < score.mcd_unconverted
    audio = test.pairs[0].source.audio
    predicted, own = converter.convert(audio).ema, source_ema[audio.stem]
    tip = own.sensors.index("tt")
    ours = np.interp(own.times, predicted.times, predicted.positions[:, tip, 1])
    assert np.corrcoef(ours, own.positions[:, tip, 1])[0, 1] > 0.5  # both make the same gestures
