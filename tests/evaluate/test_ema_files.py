import numpy as np
import pytest
from scipy import stats

from vtorch import Workspace
from vtorch.corpus import Pair, Recording
from vtorch.errors import DataError
from vtorch.evaluate.ema_files import score_ema
from vtorch.evaluate.evaluation_set import EvaluationSet
from vtorch.files.ema import Articulation, EmaLayout, write_ema_csv


def circling(rate, seconds=2.0, sensors=("tt", "ll"), shift=0.0, lost=slice(0), phase=0.0):
    times = np.arange(round(seconds * rate)) / rate
    circle = np.stack([np.sin(5 * times + phase), np.cos(5 * times + phase)], 1)
    positions = np.stack([circle * (3 if s == "tt" else 2) + shift for s in sensors], 1)
    positions[lost] = np.nan
    return Articulation(sensors, positions, times)


@pytest.fixture
def score(tmp_path):
    """From changes to each file, by name. Predictions are at 200 Hz and measurements at 250."""

    def write(folder, name, rate, changes):
        write_ema_csv(path := tmp_path / folder / f"{name}.ema.csv", circling(rate, **changes))
        return Recording(name, path, path)

    def run(measured, layout=None, **systems):
        theirs = {name: write("measured", name, 250, own) for name, own in measured.items()}
        pairs = {
            system: [Pair(n, n, write(system, n, 200, own), theirs[n]) for n, own in files.items()]
            for system, files in systems.items()
        }
        workspace = Workspace("cpu", tmp_path / "cache")
        return score_ema(
            EvaluationSet(pairs, list(theirs)), layout or EmaLayout(), workspace
        ).values()

    return run


FOUR = {name: {} for name in "abcd"}


def test_files_meet_by_time_and_by_sensor_name(score):
    gap = {"lost": slice(100, 200), "sensors": ("tt", "ll", "jaw")}
    [found] = score({"a": gap}, ours={"a": {"sensors": ("LL", "tt"), "shift": 0.5}})
    assert (found.r, found.rmse, found.spread) == pytest.approx((1, 0.5, 1), abs=0.002)
    assert found.sentences[0].frames == 400
    assert found.notes == ("Not scored, having no prediction in ours: jaw.",)
    assert np.isnan(found.coverage)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"seconds": 3}, "lasts 3.00 s"),
        ({"sensors": ("tt",)}, "lacks ll"),
        ({"lost": slice(100, 300)}, "a.ema.csv"),
        (None, "no such file"),
    ],
)
def test_a_failed_prediction_counts_as_a_still_track(score, changes, cause):
    failing = FOUR | {"a": changes} if changes else {name: {} for name in "bcd"}
    good, bad = score(FOUR, good=FOUR, bad=failing)
    assert cause in bad.missing["a"]
    assert not (good.missing or bad.left_out)
    assert (good.r, bad.r) == pytest.approx((1, np.sqrt(3 / 4)), abs=0.002)
    assert bad.rmse == pytest.approx(bad.rmse_of_mean / 2, rel=0.01)


def test_a_system_gains_nothing_by_stopping_early_or_omitting_a_sensor(score):
    short = {name: {"seconds": 1.8, "sensors": ("tt",)} for name in FOUR}
    whole, part = score(FOUR, whole=FOUR, part=short)
    assert whole.sensors == part.sensors == ("tt",)
    assert [each.frames for each in part.sentences] == [500] * 4
    assert part.rmse > whole.rmse + 0.1


def test_a_faulty_measurement_is_left_out_for_every_system(score):
    measured = FOUR | {"e": {"sensors": ("tt",)}, "f": {}}
    for found in score(measured, one=FOUR | {"e": {}}, other=FOUR):
        assert [each.name for each in found.sentences] == list(FOUR)
        assert "lacks ll" in found.left_out["e"]
        assert found.missing == {"f": "no system has it"}


def test_two_speakers_are_never_scored_as_one(score):
    places = {"a": 0, "b": 0, "c": 50, "d": 50}
    measured = {name: {"shift": mm} for name, mm in places.items()}
    [found] = score(measured, ours={name: own | {"phase": 1.2} for name, own in measured.items()})
    ours, theirs = (circling(250, phase=phase).positions[:, 0, 0] for phase in (1.2, 0))
    figures = found.coordinates["tt_x"]
    assert figures["r"] == pytest.approx(stats.pearsonr(ours, theirs).statistic, abs=0.005)
    assert figures["rmse_of_mean"] == pytest.approx(theirs.std(), abs=0.005)
    assert "2 speakers or sessions" in found.notes[0]


def test_an_offset_moves_the_measurements_alone(score):
    [found] = score({"a": {"phase": -0.5}}, EmaLayout(offset=-0.1), ours={"a": {}})
    assert found.rmse < 0.01


def test_positions_in_another_mouth_are_remarked_on(score):
    [found] = score({"a": {}}, ours={"a": {"shift": 20}})
    assert "only r" in found.notes[0]
    with pytest.raises(DataError, match="Name them alike"):
        score({"a": {}}, ours={"a": {"sensors": ("t1", "t2")}})
    with pytest.raises(DataError, match=r"none of its files can be scored.*lasts 3\.00 s"):
        score({"a": {}}, ours={"a": {"seconds": 3}})
