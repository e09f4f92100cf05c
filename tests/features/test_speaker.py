import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import zscore

from vtorch import Settings
from vtorch.analysis.streams import Streams
from vtorch.features.pitch import Pitch
from vtorch.features.speaker import Profile, SpeakerModel
from vtorch.files.ema import EmaLayout
from vtorch.tasks import task_of

F0 = [100, 110, 0, 0, 140, 130]
PROFILE = Profile("anna", Pitch(4.8, 0.2), 8000, None, EmaLayout(sensors=("tt", "ll")))


def fit(streams, feature="emamcep", **changes):
    settings = Settings.create(analysis="baseline", feature=feature, **changes)
    (speaker := SpeakerModel(task_of(settings), "source", PROFILE)).fit(streams)
    return speaker


def modelled(speaker, streams):
    return speaker.columns.unpack(speaker(streams))


@pytest.fixture
def positions(rng):
    return rng.normal([[40, -10], [5, -25]], [[4, 2], [0.5, 3]], (len(F0), 2, 2))


@pytest.fixture
def said(utterance, positions):
    return utterance(F0, ema=positions)


def test_z_scores_pool_the_training_frames_and_can_be_undone(said, positions):
    speaker = fit(Streams(said.tensors, (2, 4)))
    found = modelled(speaker, said)
    assert_allclose(found["ema"].cpu(), zscore(positions.reshape(-1, 4)), atol=1e-5)
    assert_allclose(speaker.positions(found).cpu(), positions, atol=1e-4)


def test_new_frames_are_scored_by_the_training_statistics(utterance, said, positions):
    far = utterance([100], ema=[positions.mean(0) + 3 * positions.std(0)])
    assert_allclose(modelled(fit(said), far)["ema"].cpu(), 3, rtol=1e-4)


@pytest.mark.parametrize("name", ["emamcep", "ema_projection", "ema_distance"])
def test_sensors_that_never_move_score_zero(utterance, name):
    still = utterance([100] * 1000, ema=np.full((1000, 2, 2), 41.3))
    assert_allclose(modelled(fit(still, name), still)["ema"].cpu(), 0, atol=1e-3)


def test_the_jump_between_utterances_is_not_movement(utterance):
    both = [utterance(F0, ema=np.full((6, 2, 2), place)) for place in (0.0, 30.0)]
    assert not fit(Streams.joined(both), "ema_distance").mean.any()


@pytest.mark.parametrize(
    ("changes", "width", "ema_width"),
    [
        ({}, 31, 4),
        ({"prosody": "source"}, 28, 4),
        ({"feature": "ema"}, 4, 4),
        ({"feature": "mcep"}, 27, 0),
    ],
)
def test_columns_describe_the_statics(device, said, positions, changes, width, ema_width):
    speaker = fit(said, **changes)
    statics, columns = speaker(said).values, speaker.columns
    assert 2 * statics.shape[1] == len(columns) == len(set(columns.names)) == 2 * width
    is_ema = [False] * (width - ema_width) + [True] * ema_width
    assert columns.mask("ema", device=device).tolist() == is_ema
    if width > ema_width:
        assert statics[:, columns.names.index("mcep.c3")].equal(said["mcep"][:, 3])
    if ema_width:
        column = statics[:, columns.names.index("ema.ll_x")]
        assert_allclose(column.cpu(), zscore(positions[:, 1, 0]), atol=1e-5)


def test_an_utterance_without_ema_gets_the_mean_position(utterance, said):
    assert modelled(fit(said), utterance(F0))["ema"].tolist() == [[0] * 4] * len(F0)


def test_prosody_is_read_back_from_the_statics(said):
    speaker = fit(said)
    c0, contour, voicing = speaker.prosody(modelled(speaker, said), said["level"])
    assert_allclose(c0.cpu(), said["mcep"][:, 0].cpu(), atol=1e-5)
    assert_allclose(speaker.pitch.hertz(contour)[said["f0"] > 0].cpu(), [100, 110, 140, 130], 1e-5)
    assert_allclose(voicing.cpu(), [1, 1, 0, 0, 1, 1], atol=1e-6)


def test_the_recording_level_does_not_reach_the_statics(said):
    loud = said.adding(
        mcep=said["mcep"].clone(), power=100 * said["power"], level=100 * said["level"]
    )
    loud["mcep"][:, 0] += np.log(10)
    first, second = fit(said)(Streams.joined([said, loud])).split()
    assert_allclose(first.cpu(), second.cpu(), atol=1e-5)


def test_digital_silence_takes_the_nearest_audible_frame(utterance, said):
    gappy = utterance(F0, power=[0, 0.01, 0, 0, 0.01, 0])
    assert modelled(fit(said), gappy)["mcep"].equal(gappy["mcep"][[1, 1, 1, 4, 4, 4], 1:])
