import numpy as np
import pytest
from scipy.io import savemat

from vtorch.errors import DataError
from vtorch.files.ema import Articulation, EmaLayout
from vtorch.gestures.palate import read_palate
from vtorch.gestures.signals import make_signal, usual_signals

LIPS = "UL", "LL"
ANGLES = np.radians(np.linspace(30, 150, 60))
DOME = 25 * np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]) + [-20, -10]
XZ = EmaLayout(forwards="+x", up="+z", units="mm")


@pytest.fixture
def ema():
    frame = [[10, 4], [7, 0], [-20, 5]]
    return Articulation(
        ("UL", "LL", "tongue tip"), np.array([frame] * 3, float), np.arange(3) / 100
    )


def table(path, header, rows, between=","):
    np.savetxt(path, rows, delimiter=between, header=header, comments="")
    return path


@pytest.mark.parametrize(
    ("name", "values", "closing"),
    [
        ("lip_aperture", [5], -1),
        ("tongue_tip", [-20, 5], 1),
        ("ul", [10, 4], -1),
        ("ul_y", [4], -1),
        ("ul_up", [4], 1),
        ("LLy", [0], 1),
        ("ll_down", [0], -1),
        ("tongue_tip_x", [-20], 1),
        ("tongue_tip_back", [-20], -1),
    ],
)
def test_signals_and_the_way_in_which_they_close(ema, name, values, closing):
    signal = make_signal(name, ema, LIPS)
    assert (signal.values[0].tolist(), signal.closing) == (values, closing)


@pytest.mark.parametrize(
    ("name", "message"),
    [("lip_aperture", "ema.lips="), ("ll_palate", "palate=FILE"), ("jaw", "UL, LL, tongue tip")],
)
def test_a_signal_that_cannot_be_made(ema, name, message):
    with pytest.raises(DataError, match=message):
        make_signal(name, ema, None)


def test_usual_signals(ema):
    assert usual_signals(ema.sensors, LIPS) == ["lip_aperture", "tongue tip"]
    assert usual_signals(("LL", "tt"), LIPS) == usual_signals(("LL", "tt"), None) == ["LL", "tt"]


def test_the_distance_from_a_circular_palate_is_signed(tmp_path, rng):
    palate = read_palate(table(tmp_path / "p.csv", "x,y", rng.permutation(DOME)), EmaLayout())
    radius, angle = rng.uniform(10, 27, 200), np.radians(rng.uniform(45, 135, 200))
    track = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]) + [-20, -10]
    track[7, 0] = radius[7] = np.nan
    assert palate.distance(track) == pytest.approx(25 - radius, abs=0.03, nan_ok=True)


def test_a_palate_is_in_the_axes_and_units_of_the_ema(tmp_path):
    (x, z), side = DOME.T, np.linspace(0, 1, len(DOME))
    savemat(tmp_path / "pal.mat", {"pal": np.c_[x, side, z]})
    mocha, mngu0 = EmaLayout.named("mocha"), EmaLayout.named("mngu0")
    for path, layout in [
        (tmp_path / "pal.mat", XZ),
        (table(tmp_path / "a.csv", "point,z (mm),y (mm),x (mm)", np.c_[side, z, side, x]), XZ),
        (table(tmp_path / "b.csv", "x;y", DOME, ";"), XZ),
        (table(tmp_path / "c.csv", "Z,X", np.c_[z, x]), XZ),
        (table(tmp_path / "d.txt", "", DOME * [-100, 100], " "), mocha),
        (table(tmp_path / "e.txt", "", np.c_[side, -x, z] / 10, "\t"), mngu0),
        (table(tmp_path / "f.csv", "forwards,up", DOME), EmaLayout()),
    ]:
        assert read_palate(path, layout).points == pytest.approx(DOME[::-1]), path.name


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (DOME / 10, "4.33 mm long"),
        (DOME * [1, np.nan], "two or three coordinates"),
        (np.c_[DOME, DOME], "two or three coordinates"),
        (np.c_[DOME, 0 * ANGLES], "plane of x and z"),
        (DOME + np.array([100, 0]), "mm from"),
        (DOME - np.array([0, 20]), "always above"),
    ],
)
def test_a_palate_that_does_not_fit_is_refused(tmp_path, rows, message):
    with pytest.raises(DataError, match=message) as error:
        read_palate(table(tmp_path / "p.csv", "", rows), XZ).distance(np.array([[-20.0, 5]]))
    assert "p.csv" in str(error.value)
