import numpy as np
import pytest
from numpy.testing import assert_allclose

from vtorch.analysis.ema import duration_problem, on_grid
from vtorch.analysis.grid import Grid
from vtorch.files.ema import EmaLayout, read_ema

GRID = Grid("baseline", 16000)
LAYOUT = EmaLayout(forwards="+x", up="+y", units="mm")


def positions(times):
    """(T, 2, 2) straight lines, which interpolation must reproduce at any time."""
    return times[:, None, None] * np.array([[10, -20], [30, 5]]) + [[1, 2], [3, 4]]


def read_on_grid(path, layout, grid):
    return on_grid(read_ema(path, layout), path, grid)


def table(folder, times, values):
    path, rows = folder / "track.csv", np.c_[times, values.reshape(-1, 4)]
    np.savetxt(path, rows, delimiter=",", header="time,tt_x,tt_y,ll_x,ll_y", comments="")
    return path


@pytest.mark.parametrize("ema_rate", [100, 200, 250, 500])
@pytest.mark.parametrize(("audio_rate", "frames"), [(16000, 201), (22050, 201), (44300, 200)])
def test_frame_t_is_where_the_sensors_were_at_t_hops(tmp_path, ema_rate, audio_rate, frames):
    grid, times = Grid("baseline", audio_rate), np.arange(ema_rate + 1) / ema_rate
    found = read_on_grid(table(tmp_path, times, positions(times)), LAYOUT, grid)
    expected = positions(np.arange(frames) * grid.hop / audio_rate)
    assert_allclose(found, expected, atol=1e-4)


def test_a_late_first_sample_is_held_and_not_extrapolated(tmp_path):
    times = np.arange(1, 101) / 100
    found = read_on_grid(table(tmp_path, times, positions(times)), LAYOUT, GRID)
    assert_allclose(found[:4], positions(np.array([0.01, 0.01, 0.01, 0.015])), atol=1e-4)


def test_a_short_dropout_is_bridged(tmp_path):
    times = np.arange(201) / 200
    values = positions(times)
    values[50:53, 0] = np.nan
    found = read_on_grid(table(tmp_path, times, values), LAYOUT, GRID)
    assert_allclose(found, positions(times), atol=1e-4)


@pytest.mark.parametrize(("ema", "audio"), [(1000, 1000), (870, 1000), (1050, 1000), (150, 200)])
def test_ema_may_end_a_little_early_or_late(ema, audio):
    assert duration_problem(ema, audio, GRID) is None


def test_ema_of_another_length_is_a_problem():
    assert duration_problem(800, 1000, GRID) == "the EMA lasts 4.00 s but the audio 5.00 s"
    assert duration_problem(1250, 1000, GRID)
    assert duration_problem(10, 60, GRID)
