import csv
import re

import numpy as np
import pytest

from vtorch.cli import run
from vtorch.files.ema import Articulation, write_ema_csv
from vtorch.gestures.agreement import Agreement

TIMES = np.arange(1200) / 200
STARTS, SIZES = np.array([0.3, 1.2, 2.3, 3.9]), np.array([6, 8, 10, 12])


@pytest.fixture
def tongue(cosine):
    def make(starts, sizes):
        height = sum(cosine(TIMES, at, mm=mm).track for at, mm in zip(starts, sizes, strict=True))
        return Articulation(("tt",), np.stack([0 * TIMES, 0 * TIMES + height], 1)[:, None], TIMES)

    return make


def test_late_small_missed_and_added_gestures(tongue):
    predicted = tongue([*STARTS[:3] + 0.015, 4.7, 5.3], [*SIZES[:3] * 0.8, 5, 5])
    figures = Agreement.of([[(predicted, tongue(STARTS, SIZES))]], None).gestures["tt"]
    expected = {"measured": 4, "predicted": 5, "found": 0.75, "confirmed": 0.6}
    expected |= {"found_by_chance": 0.25, "time_error_ms": 15, "onset_error_ms": 15}
    expected |= {"velocity_error": 0.2, "velocity_ratio": 0.8, "velocity_r": 1}
    expected |= {"displacement_ratio": 0.8, "duration_error": 0, "plateau_ratio": 1}
    assert {key: figures[key] for key in expected} == pytest.approx(expected, abs=0.001)


def test_a_still_prediction_finds_nothing(tongue):
    figures = Agreement.of([[(tongue([], []), tongue(STARTS, SIZES))]], None).gestures["tt"]
    assert figures["found"] == 0
    assert np.isnan([figures["confirmed"], figures["time_error_ms"]]).all()


def test_velocities_of_sinusoids_correlate_as_the_cosine_of_their_lag():
    def circling(lags):
        positions = 5 * np.sin(2 * np.pi * 4 * TIMES[:, None, None] - np.array([lags]))
        positions[500:600] = np.nan
        return Articulation(("tt",), positions, TIMES)

    agreement = Agreement.of([[(circling([0.5, 1]), circling([0, 0]))]], None)
    expected = {"tt_x": np.cos(0.5), "tt_y": np.cos(1)}
    assert agreement.velocities == pytest.approx(expected, abs=0.005)
    assert agreement.r_velocity == pytest.approx(np.cos([0.5, 1]).mean(), abs=0.005)


def test_figures_are_taken_within_each_speaker(tongue):
    speakers = [[(tongue(STARTS, SIZES[::-1] + mm), tongue(STARTS, SIZES + mm))] for mm in (0, 15)]
    figures = Agreement.of(speakers, None).gestures["tt"]
    assert (figures["measured"], figures["velocity_r"]) == pytest.approx((8, -1))


def test_evaluate_scores_velocities_and_gestures(tongue, tmp_path, capsys):
    write_ema_csv(tmp_path / "measured/a.ema.csv", tongue(STARTS, SIZES))
    write_ema_csv(tmp_path / "predicted/a.ema.csv", tongue(STARTS, SIZES * 0.8))
    folders = [f"converted={tmp_path}/predicted", f"target={tmp_path}/measured"]
    assert run(["evaluate", *folders, f"out={tmp_path}"]) == 0
    assert re.search(r"tt +4 +100% +0% +0 ms +20% +0%", capsys.readouterr().out)

    def column(file, name):
        return [row[name] for row in csv.DictReader((tmp_path / file).read_text().splitlines())]

    assert column("gesture_errors.csv", "velocity_ratio") == ["0.8"]
    assert column("coordinates.csv", "r_velocity") == ["", "1.0"]
    assert column("systems.csv", "r_velocity") == ["1.0"]
