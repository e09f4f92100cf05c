import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from vtorch.files.ema import Articulation, LongDropout, fill_dropouts, find_dropouts


def ramp(frames=None):
    """Two sensors that move at constant speeds, at 100 Hz."""
    times = (np.arange(50) if frames is None else frames) / 100
    return Articulation(("tt", "ul"), times[:, None, None] * [[1.0, 2], [3, 4]], times)


@given(lost=arrays(bool, (10, 2, 2)))
def test_short_gaps_are_filled_per_channel(lost):
    gappy = ramp()
    gappy.positions[20:30][lost] = np.nan
    assert_allclose(fill_dropouts(gappy, "a.ema").positions, ramp().positions)
    assert np.isnan(gappy.positions).sum() == lost.sum()


def test_the_ends_hold_the_nearest_value():
    gappy = ramp()
    gappy.positions[:6] = gappy.positions[-2:] = np.nan
    expected = ramp().positions[np.arange(50).clip(6, 47)]
    assert_array_equal(fill_dropouts(gappy, "a.ema").positions, expected)


@pytest.mark.parametrize(
    ("lost", "cause"),
    [
        (slice(20, 31), "for 110 ms from 0.20 s"),
        (slice(0, 11), "for 110 ms from 0.00 s"),
        (slice(30, 50), "for 200 ms"),
        (slice(None), "throughout"),
    ],
)
def test_long_gaps_name_the_sensor_and_length(lost, cause):
    gappy = ramp()
    gappy.positions[lost, 1, 0] = np.nan
    with pytest.raises(LongDropout, match=rf"a\.ema: ul is missing {cause}"):
        fill_dropouts(gappy, "a.ema")


def test_holes_in_time_are_dropouts():
    holed = ramp(np.r_[0:10, 25:50])
    found = [(item.start_s, item.seconds) for item in find_dropouts(holed)]
    assert_allclose(found, [(0.1, 0.15)] * 2)
    with pytest.raises(LongDropout, match="150 ms"):
        fill_dropouts(holed, "a.ema")
    assert_array_equal(fill_dropouts(holed, "a.ema", longest_s=0.2).positions, holed.positions)


def test_jitter_is_no_dropout():
    assert not find_dropouts(ramp(np.arange(50) + np.random.default_rng(0).uniform(0, 0.3, 50)))
