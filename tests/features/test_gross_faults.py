import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vtorch.checks.ema_plausibility import EmaStatistics
from vtorch.checks.gross_faults import gross_fault

SENSORS = "lip", "tip", "middle", "root"
PLACES = np.array([[60, -40], [30, -42], [17, -35], [12, -35]])  # the last two are close


def utterance(seed):
    """The sensors circle together, and each a little by itself."""
    rng, times = np.random.default_rng(seed), np.arange(600)[:, None, None] / 200
    shared, own = rng.uniform(0, 6, (1, 2)), rng.uniform(0, 6, (4, 2))
    return PLACES + 5 * np.sin(11 * times + shared) + np.sin(17 * times + own)


REACH = EmaStatistics.fit([utterance(seed) for seed in range(100, 120)])


@given(st.integers(0, 99), st.integers(0, 3), st.floats(0, 6.3), st.floats(0, 5))
def test_moving_a_sensor_some_millimetres_is_no_fault(seed, sensor, angle, distance):
    track = utterance(seed)
    track[:, sensor] += distance * np.array([np.cos(angle), np.sin(angle)])
    assert gross_fault(track, REACH, SENSORS) == ""


@given(st.integers(0, 99), st.sets(st.integers(0, 3), min_size=2, max_size=2))
def test_any_two_swapped_sensors_are_named(seed, pair):
    (a, b), track = sorted(pair), utterance(seed)
    track[:, [a, b]] = track[:, [b, a]]
    assert f"{SENSORS[a]} and {SENSORS[b]} seem" in gross_fault(track, REACH, SENSORS)


@pytest.mark.parametrize(("frames", "refused"), [(600, True), (60, False)])
def test_stillness_is_a_fault_only_if_it_lasts(frames, refused):
    track = utterance(0)[:1].repeat(frames, 0)
    assert ("no movement" in gross_fault(track, REACH, SENSORS)) == refused
