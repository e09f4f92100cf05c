import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from vtorch.errors import DataError, SettingsError
from vtorch.files.ema import (
    Articulation,
    EmaLayout,
    read_ema,
    resolve_layout,
    write_ema_csv,
    write_est,
)
from vtorch.settings import config

AUTO = EmaLayout()
MOCHA = (
    "ui_x li_x ul_x ll_x tt_x ui_y li_y ul_y ll_y tt_y tb_x td_x v_x **** bn_x "
    "tb_y td_y v_y **** bn_y"
)
TIMES = np.arange(3) / 500
VALUES = 100.0 * np.arange(60).reshape(3, 20)
XYZ = "Ch1_x,Ch1_y,Ch1_z,Ch2_x,Ch2_y,Ch2_z\n1,2,3,,,\n4,5,6,,,\n"


@pytest.mark.parametrize("name", config.entries("ema"))
def test_shipped_layouts_list_every_key_and_survive_json(name):
    layout = EmaLayout.named(name)
    assert layout.name == name
    assert config.read_entry("ema", name).keys() == asdict(layout).keys()
    assert config.build(EmaLayout, json.loads(json.dumps(asdict(layout)))) == layout


def test_mocha_is_recognised_and_turned_forwards_in_mm(tmp_path):
    write_est(tmp_path / "a", MOCHA.split(), TIMES, VALUES)
    assert resolve_layout(tmp_path / "a", AUTO) == replace(EmaLayout.named("mocha"), optional=())
    result = read_ema(tmp_path / "a", AUTO)
    assert result.sensors == ("li", "ul", "ll", "tt", "tb", "td", "v")
    expected = [[-1, 6], [-2, 7], [-3, 8], [-4, 9], [-10, 15], [-11, 16], [-12, 17]]
    assert_allclose(result.positions[0], expected)
    assert_allclose(result.times, TIMES, atol=1e-9)

    chosen = resolve_layout(tmp_path / "a", EmaLayout(sensors=("TT", "bn")))
    assert (chosen.sensors, chosen.lips, chosen.units) == (("TT", "bn"), None, "0.01mm")


@pytest.mark.parametrize("layout", ["auto", "mocha"])
@pytest.mark.parametrize("velum", ["unnamed", 0, np.nan])
def test_mocha_without_a_velum_coil(tmp_path, layout, velum):
    names, values = MOCHA.split(), VALUES.copy()
    if velum == "unnamed":
        names[12] = names[17] = "****"
    else:
        values[:, [12, 17]] = velum
    write_est(tmp_path / "a", names, TIMES, values)
    result = read_ema(tmp_path / "a", EmaLayout.named(layout))
    assert result.sensors == ("li", "ul", "ll", "tt", "tb", "td")
    assert_allclose(result.positions[0, -1], [-11, 16])


def test_a_speaker_who_has_a_velum_coil_keeps_it(tmp_path):
    write_est(tmp_path / "a", MOCHA.split(), TIMES, VALUES)
    write_est(tmp_path / "b", MOCHA.replace("v_", "no_").split(), TIMES, VALUES)
    with pytest.raises(DataError, match="no column v_x"):
        read_ema(tmp_path / "b", resolve_layout(tmp_path / "a", AUTO))


def mview(sensors, mm):
    swing = np.outer(np.linspace(0, 1, 10), mm)
    return [(sensor, 100, swing + 10 * at) for at, sensor in enumerate(sensors)]


def test_usc_timit_is_recognised(saved, matlab_bytes):
    path = saved(matlab_bytes(x=mview(["UL", "LL", "JAW", "TD", "TB", "TT"], [8, 16, 0.4])))
    assert resolve_layout(path, AUTO) == EmaLayout.named("usc_timit")
    assert_allclose(read_ema(path, AUTO).positions[-1, 5], [58, 66])


@pytest.mark.parametrize(("key", "mm"), [("up", [8, 16, 0.4]), ("forwards", [0.4, 8, 16])])
def test_an_axis_that_barely_moves_is_caught(saved, matlab_bytes, key, mm):
    path = saved(matlab_bytes(x=mview(["tip", "lip"], mm) + mview("abc", [0.1] * 3)))
    with pytest.raises(DataError, match=rf"moves 0\.4 mm.*Set ema\.{key}=\+y"):
        read_ema(path, AUTO)
    assert_allclose(read_ema(path, EmaLayout(**{key: "+y"})).positions[-1, 0], [8, 16])


def test_mocha_without_its_header(tmp_path):
    np.savetxt(tmp_path / "a", np.column_stack([TIMES, [1, 0, 1], VALUES]))
    result = read_ema(tmp_path / "a", EmaLayout.named("mocha"))
    assert_allclose(result.positions[:, 3], [[-4, 9], [np.nan] * 2, [-44, 49]])
    assert_allclose(result.times, TIMES)
    with pytest.raises(DataError, match=r"22 columns and no names.*ema=mocha"):
        resolve_layout(tmp_path / "a", AUTO)
    with pytest.raises(DataError, match="22 columns, but ema=stem_e2va names 42"):
        read_ema(tmp_path / "a", EmaLayout.named("stem_e2va"))


def test_mngu0(tmp_path):
    sensors = ["T3", "T2", "T1", "jaw", "upperlip", "lowerlip"]
    names = [f"{sensor}_{axis}" for sensor in sensors for axis in ("px", "py", "pz")]
    write_est(tmp_path / "a", names, TIMES, np.arange(18) + TIMES[:, None])
    layout = resolve_layout(tmp_path / "a", AUTO)
    assert layout.name == "mngu0"
    assert_allclose(read_ema(tmp_path / "a", layout).positions[0, 0], [-70, 80])


def test_stem_e2va(saved, matlab_bytes):
    result = read_ema(
        saved(matlab_bytes(x=np.arange(84).reshape(2, 42))), EmaLayout.named("stem_e2va")
    )
    assert_array_equal(result.positions[0], [[0, 2], [6, 8], [24, 26], [30, 32], [36, 38]])
    assert_array_equal(result.times, [0, 0.004])


def test_auto_asks_for_what_the_file_does_not_say(saved):
    with pytest.raises(DataError, match=r"ema\.forwards, ema\.up, ema\.units, ema\.rate.*Ch1, Ch2"):
        resolve_layout(saved(XYZ), AUTO)
    layout = resolve_layout(saved(XYZ), EmaLayout(forwards="-Y", up="z", units="cm", rate=200))
    assert layout.name != "auto"
    assert layout.sensors == ("Ch1",)
    assert_array_equal(read_ema(saved(XYZ), layout).positions, [[[-20, 30]], [[-50, 60]]])
    with pytest.raises(DataError, match=r"no column tt_Y.*Ch1, Ch2"):
        read_ema(saved(XYZ), replace(layout, sensors=("tt",)))


def test_a_rate_overrides_times_and_keeps_their_holes(saved):
    path = saved("time,a_x,a_y\n0,1,2\n5,1,2\n10,1,3\n20,1,2\n")
    with pytest.raises(DataError, match=r"rate of 0\.2 Hz"):
        read_ema(path, AUTO)
    assert_allclose(read_ema(path, EmaLayout(rate=200)).times, [0, 0.005, 0.01, 0.02])


def test_wrong_units_and_markers_are_caught(saved, caplog):
    table = "time,a_x,a_y\n0,1,2\n0.01,{},2\n"
    with pytest.raises(DataError, match="9999 mm from the origin"):
        read_ema(saved(table.format(-9999)), AUTO)
    for value, warned in [(5, False), (-999, True), (1.01, True)]:
        caplog.clear()
        read_ema(saved(table.format(value)), AUTO)
        assert ("ema.units" in caplog.text) == warned


def test_clock_times_are_refused(saved):
    with pytest.raises(DataError, match="starts at 3600 s"):
        read_ema(saved("time,a_x,a_y\n3600,1,2\n3600.01,1,3\n"), AUTO)


def test_a_repeated_column_is_ambiguous(saved):
    with pytest.raises(DataError, match="2 columns named a_x"):
        read_ema(saved("time,a_x,a_y,A_X\n0,1,2,3\n0.01,1,2,3\n"), AUTO)


@given(positions=arrays(float, (4, 3, 2), elements=st.floats(-90, 90)))
def test_written_tables_read_back_with_auto(tmp_path_factory, positions):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    positions[1, 0] = np.nan
    written = Articulation(("upper_lip", "lower_lip", "Sensor 1"), positions, np.arange(4) / 200)
    write_ema_csv(path, written)
    result = read_ema(path, AUTO)
    assert result.sensors == written.sensors
    assert resolve_layout(path, AUTO).lips == ("upper_lip", "lower_lip")
    assert_allclose(result.positions, positions, atol=1e-6)
    assert_allclose(result.times, written.times)


def test_a_layout_of_ones_own(saved):
    path = saved("sensors: [Ch8, Ch9]\nlips: [ch8, ch9]\nforwards: +x\nup: +z\n", "lab.yaml")
    assert EmaLayout.named(path) == EmaLayout("lab", ("Ch8", "Ch9"), ("Ch8", "Ch9"), "+x", "+z")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sensor: [a]", "Did you mean sensors"),
        ("sensors: [a, A]", "twice"),
        ("sensors: [a, b]\nlips: [a, c]", "two of ema.sensors"),
        ("forwards: x\nup: -x", "different axes"),
        ("up: x y", "must be an axis"),
        ("units: inch", "Choose one of"),
        ("rate: 0", "from 10 to"),
        ("sensors: [a", "line 1"),
        ("- a", "key: value"),
    ],
)
def test_a_bad_layout_is_named_with_its_cause(saved, text, cause):
    with pytest.raises(SettingsError, match=rf"lab\.yaml: .*{cause}"):
        EmaLayout.named(saved(text, "lab.yaml"))
