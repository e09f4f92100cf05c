import json
import re
from dataclasses import asdict
from itertools import product

import numpy as np
import pytest

from vtorch.analysis.ema import on_grid
from vtorch.analysis.grid import Grid
from vtorch.checks.ema_plausibility import EmaStatistics
from vtorch.checks.loose_sensors import faulty_in_session
from vtorch.files.ema import EmaLayout, read_ema

SENSORS = ("upper_lip", "lower_lip", "tongue_root", "tongue_middle", "tongue_tip")
PLACES = np.array([[130, -60], [122, -88], [80, -62], [94, -62], [108, -70]])
# mm that each sensor moves with the jaw and with the tongue
GESTURES = np.array(
    [
        [[0, 0.5], [1, 3], [0.5, 1], [0.5, 1.5], [1, 2]],
        [[0, 0], [0, 0], [4, 2], [4, 2], [3, 1]],
    ]
)
EVERY = slice(None)


def said(rng, frames=600):
    """(frames, 5, 2) mm: two shared gestures, and a little movement of each sensor's own."""
    phase = np.arange(frames)[:, None, None] * rng.uniform(0.02, 0.2, (12, 4))
    waves = np.sin(phase + rng.uniform(0, 7, (12, 4))).sum(2) / 2**0.5
    own = waves[:, 2:].reshape(-1, 5, 2) * [[0.5], [0.8], [1], [1], [1]]
    track = PLACES + np.tensordot(waves[:, :2], GESTURES, 1) + own + rng.normal(0, 0.2, (5, 2))
    return track.astype(np.float32)


def moved(track, sensor, by, frames=EVERY):
    track = track.copy()
    track[frames, sensor] += by
    return track


def held(track, sensor, at, frames=EVERY):
    track = track.copy()
    track[frames, sensor] = at
    return track


def from_moments(tracks):
    frames = np.concatenate(tracks)
    return EmaStatistics.from_moments(frames.mean(0), frames.std(0))


@pytest.fixture
def session(rng):
    return [said(rng) for _ in range(30)]


@pytest.fixture(params=[EmaStatistics.fit, from_moments], ids=["fit", "from_moments"])
def fit(request):
    return request.param


@pytest.fixture
def statistics(fit, session):
    """As a model file gives it back."""
    return EmaStatistics(**json.loads(json.dumps(asdict(fit(session)), allow_nan=False)))


@pytest.mark.parametrize("trained_on", [1, 6, 30])
@pytest.mark.parametrize("frames", [1, 60, 600])
def test_clean_recordings_pass(fit, session, rng, trained_on, frames):
    statistics = fit(session[:trained_on])
    verdicts = [statistics.check(said(rng, frames), SENSORS) for _ in range(20)]
    assert not any(verdict.cause or verdict.implausible.any() for verdict in verdicts)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda track: moved(track, EVERY, [0, -10]), "all sensors lie 10 mm .* new session"),
        (lambda track: moved(track, 4, [60, 0]), "tongue_tip lies (59|60|61) mm .* comes off"),
        (lambda track: held(track, 1, 0), "lower_lip lies 15. mm .* comes off"),
        (lambda track: held(track, 3, track[0, 3]), "no movement in tongue_middle,"),
        (lambda track: track[:, [1, 0, 2, 3, 4]], "upper_lip and lower_lip seem to be swapped"),
        (lambda track: track[:, [0, 1, 2, 4, 3]], "tongue_middle and tongue_tip seem to be swap"),
        (lambda track: track / 10, "units .* 0.1 times"),
        (lambda track: track / 1000, "units .* 0.001 times"),
        (lambda track: track * [-1, 1], "the forwards axis is flipped"),
        (lambda track: track[..., ::-1], "axes are swapped"),
        (lambda track: moved(track, [0, 2], 50), "^upper_lip and tongue_root lie 7. mm"),
    ],
)
def test_a_lasting_fault_marks_every_frame_and_is_named(statistics, rng, fault, cause):
    verdict = statistics.check(fault(said(rng)), SENSORS)
    assert verdict.implausible.all()
    assert re.search(cause, verdict.cause)


@pytest.mark.parametrize("by", [(3, 0), (-3, 0), (0, 3), (0, -3), (2.1, 2.1), (2.1, -2.1)])
def test_a_shift_of_3_mm_is_found(session, rng, by):
    verdict = EmaStatistics.fit(session).check(moved(said(rng), EVERY, by), SENSORS)
    assert verdict.implausible.all()
    assert verdict.cause.startswith("all sensors lie 3 mm")


@pytest.mark.parametrize(("sensors", "by"), [([0, 1], [2, 0]), ([1], [3, 0]), ([0, 4], [0, 8])])
def test_an_edit_names_the_sensors_that_moved(session, rng, sensors, by):
    verdict = EmaStatistics.fit(session).check(moved(said(rng), sensors, by), SENSORS, edited=True)
    assert verdict.cause.startswith(" and ".join(SENSORS[at] for at in sensors) + " lie")
    assert not (verdict.misread or verdict.lost)


def test_a_brief_fault_marks_its_own_frames_alone(statistics, rng):
    verdict = statistics.check(moved(said(rng), 4, [0, 60], slice(240, 248)), SENSORS)
    assert np.flatnonzero(verdict.implausible).tolist() == list(range(240, 248))
    assert re.match("tongue_tip lies .* for 0.04 s from 1.20 s", verdict.cause)


def test_a_sensor_that_freezes_is_marked_from_then_on(statistics, rng):
    track = said(rng, 1000)
    implausible = statistics.check(
        held(track, 2, track[650, 2], slice(650, None)), SENSORS
    ).implausible
    assert implausible[650:].all() and not implausible[:550].any()


def test_a_long_recording_may_rest_in_its_pauses_but_not_shift(session, rng):
    rest = np.tile(PLACES + 2 * GESTURES.sum(0), (2000, 1, 1))
    track = np.concatenate([part for _ in range(20) for part in (said(rng), rest)])
    statistics, half = EmaStatistics.fit(session), len(track) // 2
    assert statistics.check(track, SENSORS).cause == ""
    verdict = statistics.check(moved(track, EVERY, [3, 0], slice(half, None)), SENSORS)
    assert verdict.implausible[half:].all() and not verdict.implausible[:half].any()


def test_a_reference_coil_may_stand_still(fit, session, rng):
    statistics = fit([held(track, 0, PLACES[0]) for track in session])
    assert statistics.check(held(said(rng), 0, PLACES[0] + 0.3), SENSORS).cause == ""


@pytest.mark.parametrize("faulty", [range(7, 8), range(15, 30), range(18)])
@pytest.mark.parametrize(
    "fault",
    [
        lambda track: moved(track, 4, [0, -60]),
        lambda track: moved(track, 4, [0, -60], slice(100, 108)),
        lambda track: held(track, 4, 0),
        lambda track: held(track, 4, PLACES[4]),
    ],
    ids=["away", "briefly away", "zero", "frozen"],
)
def test_utterances_with_a_sensor_off_are_found_in_a_session(session, fault, faulty):
    tracks = [fault(track) if index in faulty else track for index, track in enumerate(session)]
    causes = faulty_in_session(tracks, SENSORS)
    assert list(causes) == list(faulty)
    assert all(cause.startswith("tongue_tip") and " and " not in cause for cause in causes.values())


@pytest.mark.parametrize(
    "change",
    [
        lambda track, index: track + index / 6,
        lambda track, index: moved(track, 4, 3 * (index > 12)),
        lambda track, index: track + 15 * (index > 12),
        lambda track, index: held(track, 0, PLACES[0]),
    ],
    ids=["drift", "coil put back", "another day", "reference coil"],
)
def test_a_session_may_change_harmlessly(session, change):
    tracks = [change(track, index) for index, track in enumerate(session)]
    assert faulty_in_session(tracks, SENSORS) == {}


@pytest.mark.parametrize("count", [0, 1, 2])
def test_a_tiny_session_passes(session, count):
    assert faulty_in_session(session[:count], SENSORS) == {}


@pytest.mark.parametrize("speaker", ["CXYF", "DPM"])
def test_real_speech_passes_in_every_fold(real_data, speaker):
    layout, grid = EmaLayout.named("stem_e2va"), Grid("world", 16000)
    files = sorted((real_data / "data/stem" / speaker).glob("*.mat"))
    tracks = {file.stem: on_grid(read_ema(file, layout), file, grid) for file in files}
    assert faulty_in_session(list(tracks.values()), SENSORS) == {}
    for fit, fold in product([EmaStatistics.fit, from_moments], range(4)):
        tested = [name for name in tracks if int(name[-2:]) % 4 == fold]
        statistics = fit([track for name, track in tracks.items() if name not in tested])
        assert {statistics.check(tracks[name], SENSORS).cause for name in tested} == {""}
