import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from vtorch.analysis.streams import Streams
from vtorch.errors import SettingsError
from vtorch.features.shipped import fit_lines
from vtorch.files.ema import EmaLayout
from vtorch.settings import parts

SENSORS, LIPS = ("tt", "UL", "LL"), ("UL", "LL")
WITH_EMA = [name for name in parts.BUILT_IN["feature"] if parts.named("feature", name).uses_ema]


@pytest.fixture
def positions(rng):
    return rng.normal(size=(50, 3, 2)) @ [[2, 1], [0, 1]] + rng.normal(0, 30, (3, 2))


@pytest.fixture
def fitted(tensor, positions):
    def fit(name, lips=LIPS):
        feature = parts.named("feature", name)(None, EmaLayout(sensors=SENSORS, lips=lips))
        feature.fit(ema(tensor(positions)))
        return feature

    return fit


def ema(positions):
    return Streams({"ema": positions}, (len(positions),))


def test_only_mcep_lacks_ema_and_only_ema_lacks_mcep():
    assert set(parts.BUILT_IN["feature"]) - set(WITH_EMA) == {"mcep"}
    assert [name for name in WITH_EMA if not parts.named("feature", name).uses_mcep] == ["ema"]


@pytest.mark.parametrize("name", WITH_EMA)
@pytest.mark.parametrize("frames", [1, 50])
def test_every_column_has_a_name_of_its_own(tensor, fitted, positions, name, frames):
    derived = fitted(name)
    assert derived(ema(tensor(positions[:frames]))).shape == (
        frames,
        len(set(derived.columns())),
    )


@pytest.mark.parametrize("name", ["ema", "emamcep"])
def test_coordinates_are_named_rightly_and_give_the_positions_back(tensor, fitted, positions, name):
    derived = fitted(name)
    features = derived(ema(tensor(positions)))
    assert_allclose(features[:, derived.columns().index("UL_y")].cpu(), positions[:, 1, 1])
    assert derived.positions(features).equal(tensor(positions))


def test_lip_distance_is_euclidean(tensor, fitted):
    frames = tensor([[[9.0, 9], [3, 5], [0, 1]], [[7, 7], [2, 2], [2, 2]]])
    assert fitted("lip_distance")(ema(frames)).tolist() == [[5], [0]]


def test_lip_distance_needs_both_lips(tensor, positions, fitted):
    with pytest.raises(SettingsError, match=r"ema\.lips.*tt, UL, LL"):
        fitted("lip_distance", lips=None)(ema(tensor(positions)))


def test_movement_is_the_distance_from_the_frame_before(tensor, fitted):
    frames = tensor([[[1.0, 1]], [[4, 5]], [[4, 5]], [[4, 3]]])
    assert fitted("ema_distance")(ema(frames)).flatten().tolist() == [0, 5, 0, 2]


def test_projections_are_first_principal_components(tensor, fitted, positions):
    derived = fitted("ema_projection")
    features = derived(ema(tensor(positions)))
    for sensor in range(3):
        mean = positions[:, sensor].mean(0)
        centred = positions[:, sensor] - mean
        axis = np.linalg.svd(centred)[2][0]
        along = centred @ axis
        assert_allclose(features[:, sensor].cpu(), along * np.sign(axis.sum()), atol=1e-4)
        on_line = mean + np.outer(along, axis)
        assert_allclose(derived.positions(features)[:, sensor].cpu(), on_line, atol=1e-4)


@given(st.integers(-44, 134))
@example(0)
@example(90)
def test_a_line_at_any_angle_is_found_pointing_forwards_and_up(tensor, degrees):
    direction = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    positions = np.outer(np.linspace(5, -5, 20), direction) + np.array([40, -12])
    assert_allclose(fit_lines(tensor(positions[:, None])).cpu(), [direction], atol=1e-5)


def test_a_sensor_that_never_moves_still_gets_a_line(tensor):
    assert_allclose(fit_lines(tensor(np.full((10, 1, 2), 3.0))).norm(dim=1).cpu(), 1, rtol=1e-6)
