import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq

from vtorch.gestures.landmarks import GestureSettings, find_gestures
from vtorch.gestures.signals import Signal

TIMES = np.arange(300) / 250


def found(track, times=TIMES, **changes):
    signal = Signal("test", times, np.reshape(track, (len(times), -1)), 1)
    return find_gestures(signal, GestureSettings(**changes))


def landmarks(gesture, truth):
    return {name: getattr(gesture, name) for name in truth.times}


@settings(max_examples=100)
@given(
    rate=st.sampled_from([100, 145.645, 200, 250]),
    start=st.floats(0.1, 0.3),
    closing=st.floats(0.08, 0.25),
    hold=st.floats(0, 0.2),
    opening=st.floats(0.08, 0.25),
    mm=st.floats(2, 20),
    angle=st.none() | st.floats(0.7, 2.4),
)
def test_half_cosines_are_measured_to_a_frame(
    cosine, rate, start, closing, hold, opening, mm, angle
):
    times = np.arange(round(1.2 * rate)) / rate
    truth = cosine(times, start, closing, hold, opening, mm)
    direction = [1] if angle is None else [np.cos(angle), np.sin(angle)]
    # Any filter blurs the sudden change of acceleration between a slow and a much faster half.
    lowpass = {} if 0.5 <= closing / opening <= 2 else {"lowpass_hz": None}
    (gesture,) = found(np.outer(truth.track, direction) - 30, times, **lowpass)
    assert landmarks(gesture, truth) == pytest.approx(truth.times, abs=1 / rate)
    assert truth.held[0] - 1 / rate <= gesture.max_constriction_s <= truth.held[1] + 1 / rate
    assert gesture[7:9] == pytest.approx(truth.velocities, rel=0.02)
    assert gesture[9:13] == pytest.approx([truth.displacement] * 4, rel=0.02)
    stiffness = np.divide(truth.velocities, truth.displacement)
    assert gesture[13:15] == pytest.approx(stiffness, rel=0.03)
    phases = np.diff([gesture.onset_s, gesture.target_s, gesture.release_s, gesture.offset_s])
    assert gesture[15:19] == pytest.approx([*1000 * phases, 1000 * phases.sum()])


@pytest.mark.parametrize("threshold", [0.1, 0.2, 0.5])
@pytest.mark.parametrize("rate", [500, 1250])
def test_any_threshold_and_fast_recorders(cosine, rate, threshold):
    times = np.arange(rate) / rate
    truth = cosine(times, threshold=threshold)
    (gesture,) = found(truth.track, times, threshold=threshold, lowpass_hz=None)
    assert landmarks(gesture, truth) == pytest.approx(truth.times, abs=0.00101)


@given(omega=st.floats(20, 50))
def test_a_critically_damped_spring(omega):
    """The task-dynamic gesture, whose velocity is ω² t exp(-ω t)."""
    times = np.arange(400) / 250

    def step(start):
        phase = omega * (times - start).clip(0)
        return 1 - (1 + phase) * np.exp(-phase)

    early, late = (brentq(lambda x: x * np.exp(1 - x) - 0.2, *span) for span in [(0, 1), (1, 9)])
    (gesture,) = found(10 * (step(0.2) - step(0.8)), times)
    expected = [start + phase / omega for start in (0.2, 0.8) for phase in (early, 1, late)]
    assert gesture[:3] + gesture[4:7] == pytest.approx(expected, abs=1 / 250)
    assert gesture.closing_peak_velocity_mm_s == pytest.approx(10 * omega / np.e, rel=0.03)


def test_each_cycle_of_a_sinusoid_but_those_cut_off():
    times = np.arange(1000) / 200
    gestures = found(5 * np.cos(2 * np.pi * 4 * (times - 0.05)), times)
    peaks = [gesture.max_constriction_s for gesture in gestures]
    assert peaks == pytest.approx(np.arange(0.3, 4.9, 0.25), abs=0.001)


def test_on_a_curved_path_the_threshold_starts_from_the_least_speed():
    """Around an ellipse, the speed is ω (a² cos² + b² sin²)^½."""
    omega, wide, high = 2 * np.pi * 2.5, 2, 6
    phase = omega * (TIMES - 0.6)
    (gesture,) = found(np.column_stack([wide * np.sin(phase), high * np.cos(phase)]))
    level = wide + 0.2 * (high - wide)
    lag = np.arcsin(np.sqrt((level**2 - wide**2) / (high**2 - wide**2))) / omega
    expected = [0.4 + lag, 0.5, 0.6 - lag, 0.6, 0.6 + lag, 0.7, 0.8 - lag]
    assert gesture[:7] == pytest.approx(expected, abs=0.0015)
    assert gesture.closing_path_mm > gesture.closing_displacement_mm


def test_a_swing_through_a_vowel_opens_one_gesture_and_closes_the_next(cosine):
    """Up at 0.1 s, along a half circle from 0.4 to 0.6 s with no stop, and down at 0.8 s."""
    angle = cosine(TIMES, 0.4, closing=0.2, hold=9, mm=np.pi).track
    height = cosine(TIMES, 0.1, hold=0.58).track - 4 * np.sin(angle)
    first, second = found(np.column_stack([4 * np.cos(angle), height]))
    assert (first.closing_peak_s, first.opening_peak_s) == (0.16, 0.5)
    assert (second.closing_peak_s, second.opening_peak_s) == (0.5, 0.88)


def test_noise_moves_landmarks_little_and_makes_no_gesture(cosine, rng):
    truth, noise = cosine(TIMES), rng.normal(0, 0.1, len(TIMES))
    (gesture,) = found(truth.track + noise)
    assert landmarks(gesture, truth) == pytest.approx(truth.times, abs=0.012)
    assert found(noise) == found(np.zeros(len(TIMES))) == []


def test_the_stated_size_and_the_direction(cosine):
    assert len(found(cosine(TIMES, mm=3).track, min_mm=2.5)) == 1
    assert found(cosine(TIMES, mm=3).track, min_mm=3.5) == []
    assert found(-cosine(TIMES).track) == []


def test_slow_creep_belongs_to_the_plateau(cosine):
    truth = cosine(TIMES, start=0.1, hold=0.6)
    creep = cosine(TIMES, start=0.3, closing=0.4, hold=0.12, mm=1.5)
    (gesture,) = found(truth.track + creep.track)
    assert landmarks(gesture, truth) == pytest.approx(truth.times, abs=0.004)


def test_of_two_steps_the_one_next_to_the_constriction_is_measured(cosine):
    first, truth = cosine(TIMES, start=0.1, hold=0.46), cosine(TIMES, start=0.5, mm=6)
    (gesture,) = found(first.track + truth.track)
    assert landmarks(gesture, truth) == pytest.approx(truth.times, abs=0.004)


@settings(max_examples=200)
@given(
    first=st.integers(0, 745),
    frames=st.integers(1, 100),
    fault=st.sampled_from(["missing", "no rows", "jump"]),
    wide=st.sampled_from([0, 2]),
)
def test_a_dropout_never_gives_other_landmarks(first, frames, fault, wide):
    times = np.arange(750) / 250
    phase = 2 * np.pi * (3 * times + 0.3 * np.sin(2 * times))
    track = np.column_stack([wide * np.sin(phase), 5 * np.cos(phase)])[:, 0 if wide else 1 :]
    clean = np.array([gesture[:7] for gesture in found(track, times)])
    lost = (np.arange(750) >= first) & (np.arange(750) < first + frames)
    start, end = times[lost][[0, -1]]
    if fault == "no rows":
        times, track = times[~lost], track[~lost]
    else:
        track[lost] = np.nan if fault == "missing" else 40
    gestures = found(track, times)
    for gesture in gestures:
        assert np.abs(clean - gesture[:7]).max(1).min() < 0.004
        assert frames < 5 or gesture.offset_s < start or gesture.onset_s > end
    assert len(gestures) >= ((clean[:, 6] < start - 0.08) | (clean[:, 0] > end + 0.08)).sum()


def test_one_lost_frame_and_jittering_times_lose_nothing(cosine, rng):
    times = np.delete(np.arange(120) / 100, 35) + rng.uniform(0, 0.0004, 119)
    truth = cosine(times)
    (gesture,) = found(truth.track, times)
    assert landmarks(gesture, truth) == pytest.approx(truth.times, abs=0.003)


@pytest.mark.parametrize("frames", [0, 1, 2, 30])
def test_a_sensor_that_is_hardly_ever_tracked(cosine, frames):
    track = cosine(TIMES).track
    track[frames:] = np.nan
    assert found(track) == []
