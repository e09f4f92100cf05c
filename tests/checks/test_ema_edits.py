import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vtorch.checks.ema_jumps import find_jumps
from vtorch.checks.ema_plausibility import EmaStatistics
from vtorch.files.ema import Articulation

SENSORS = "lip", "tip", "middle", "root"
PLACES = np.array([[60, -40], [30, -42], [17, -35], [12, -35]])  # the last two are close


def utterance(seed):
    """The sensors circle together, and each a little by itself."""
    rng, times = np.random.default_rng(seed), np.arange(600)[:, None, None] / 200
    shared, own = rng.uniform(0, 6, (1, 2)), rng.uniform(0, 6, (4, 2))
    return PLACES + 5 * np.sin(11 * times + shared) + np.sin(17 * times + own)


STATISTICS = EmaStatistics.fit([utterance(seed) for seed in range(100, 120)])


def gross_fault(track):
    verdict = STATISTICS.check(track, SENSORS, edited=True)
    return verdict.cause if verdict.misread or verdict.lost else ""


@given(st.integers(0, 99), st.integers(0, 3), st.floats(0, 6.3), st.floats(0, 5))
def test_moving_a_sensor_some_millimetres_is_no_fault(seed, sensor, angle, distance):
    track = utterance(seed)
    track[:, sensor] += distance * np.array([np.cos(angle), np.sin(angle)])
    assert gross_fault(track) == ""


@given(st.integers(0, 99), st.sets(st.integers(0, 3), min_size=2, max_size=2))
def test_any_two_swapped_sensors_are_named(seed, pair):
    (a, b), track = sorted(pair), utterance(seed)
    track[:, [a, b]] = track[:, [b, a]]
    assert f"{SENSORS[a]} and {SENSORS[b]} seem" in gross_fault(track)


@pytest.mark.parametrize(("frames", "refused"), [(600, True), (60, False)])
def test_stillness_is_a_fault_only_if_it_lasts(frames, refused):
    track = utterance(0)[:1].repeat(frames, 0)
    assert ("no movement" in gross_fault(track)) == refused


def jumps(track, every=1):
    return find_jumps(Articulation(SENSORS, track[::every], np.arange(0, 600, every) / 200))


@pytest.mark.parametrize("every", [1, 4, 10])
def test_movement_has_no_jumps_at_any_rate_and_nor_has_a_sudden_edit(every):
    track = utterance(0)
    track[200:400, 1] += 15
    track[500, 2] = np.nan
    assert jumps(track, every)[1] == ""


@given(st.integers(1, 598), st.integers(0, 3), st.sampled_from([-400, -8, 30]))
def test_a_mistyped_cell_is_found_by_its_row_and_time(frame, sensor, error):
    track = utterance(0)
    track[frame, sensor, 1] += error
    times, cause = jumps(track)
    assert times.tolist() == [frame / 200] and cause.startswith(SENSORS[sensor])
    assert f"at {frame / 200:.3f} s (row {frame + 2}," in cause


@pytest.mark.parametrize("part", [np.s_[:], np.s_[200:300], np.s_[:, 1, 0]], ids=str)
def test_shuffled_rows_are_no_movement(rng, part):
    track = utterance(0)
    rng.shuffle(track[part])
    assert "not a movement" in jumps(track)[1]
