from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import zscore

from vtorch.analysis.acoustics import Analyser
from vtorch.analysis.grid import Grid
from vtorch.features.pitch import Pitch
from vtorch.features.sets import FeatureSet
from vtorch.features.speaker import EmaFeatures, SpeakerModel
from vtorch.files.ema import EmaLayout

F0 = [100, 110, 0, 0, 140, 130]


def fit(name, tracks):
    return EmaFeatures.fit(FeatureSet.named(name), tracks, EmaLayout(), ("tt", "ll"), {})


@pytest.fixture
def positions(rng):
    return rng.normal([[40, -10], [5, -25]], [[4, 2], [0.5, 3]], (len(F0), 2, 2))


@pytest.fixture
def speaker(tensor, positions):
    analyser = Analyser(Grid("baseline", 16000), "rapt", (60.0, 400.0))
    ema = fit("emamcep", [tensor(positions)])
    return SpeakerModel("anna", analyser, Pitch(4.8, 0.2), has_mcep=True, has_prosody=True, ema=ema)


def test_z_scores_pool_the_training_frames_and_can_be_undone(tensor, positions):
    features = fit("emamcep", [tensor(positions[:2]), tensor(positions[2:])])
    scores = features.encode(tensor(positions))
    assert_allclose(scores.cpu(), zscore(positions.reshape(-1, 4)), atol=1e-5)
    assert_allclose(features.positions(scores).cpu(), positions, atol=1e-4)


def test_new_frames_are_scored_by_the_training_statistics(tensor, positions):
    far = positions.mean(0) + 3 * positions.std(0)
    assert_allclose(fit("emamcep", [tensor(positions)]).encode(tensor([far])).cpu(), 3, rtol=1e-4)


@pytest.mark.parametrize("name", ["emamcep", "ema_projection", "ema_distance"])
def test_sensors_that_never_move_score_zero(tensor, name):
    still = tensor(np.full((1000, 2, 2), 41.3))
    assert_allclose(fit(name, [still]).encode(still).cpu(), 0, atol=1e-3)


def test_the_jump_between_utterances_is_not_movement(tensor):
    tracks = [tensor(np.full((5, 2, 2), place)) for place in (0.0, 30.0)]
    assert not fit("ema_distance", tracks).mean.any()


@pytest.mark.parametrize(
    ("changes", "width", "ema_width"),
    [
        ({}, 31, 4),
        ({"has_prosody": False}, 28, 4),
        ({"has_prosody": False, "has_mcep": False}, 4, 4),
        ({"has_prosody": False, "ema": None}, 24, 0),
    ],
)
def test_columns_describe_the_statics(
    device, tensor, utterance, speaker, positions, changes, width, ema_width
):
    speaker, said = replace(speaker, **changes), utterance(F0, ema=tensor(positions))
    statics = speaker.statics([said])
    assert statics.values.shape[1] == len(speaker.columns) == width
    is_ema = [False] * (width - ema_width) + [True] * ema_width
    assert speaker.ema_columns(device).tolist() == 2 * is_ema
    if speaker.has_mcep:
        assert statics.values[:, :24].equal(said.mcep[:, 1:])
    if speaker.ema:
        column = statics.values[:, speaker.columns.index("ema ll_x")]
        assert_allclose(column.cpu(), zscore(positions[:, 1, 0]), atol=1e-5)


def test_an_utterance_without_ema_gets_the_mean_position(utterance, speaker):
    statics = speaker.statics([utterance(F0)]).values
    assert statics.shape == (len(F0), 31) and not statics[:, -4:].any()


def test_prosody_is_read_back_from_the_statics(utterance, speaker):
    said = utterance(F0)
    c0, contour, voicing = speaker.prosody(speaker.statics([said]).values, said.level)
    assert_allclose(c0.cpu(), said.mcep[:, 0].cpu(), atol=1e-5)
    assert_allclose(speaker.pitch.hertz(contour)[said.f0 > 0].cpu(), [100, 110, 140, 130], 1e-5)
    assert_allclose(voicing.cpu(), [1, 1, 0, 0, 1, 1], atol=1e-6)


def test_the_recording_level_does_not_reach_the_statics(utterance, speaker):
    quiet = utterance(F0)
    loud = replace(quiet, mcep=quiet.mcep.clone(), power=100 * quiet.power, level=100 * quiet.level)
    loud.mcep[:, 0] += np.log(10)
    first, second = speaker.statics([quiet, loud]).split()
    assert_allclose(first.cpu(), second.cpu(), atol=1e-5)


def test_digital_silence_takes_the_nearest_audible_frame(utterance, speaker):
    said = utterance(F0, power=[0, 0.01, 0, 0, 0.01, 0])
    assert speaker.statics([said]).values[:, :24].equal(said.mcep[[1, 1, 1, 4, 4, 4], 1:])
