from types import SimpleNamespace

from benchmarks.report import Race


def test_a_race_without_its_peer_passes_no_check_and_meets_no_target():
    race = Race("DTW", SimpleNamespace(seconds=1.0, cores=1.0), "absent", 2)
    assert not race.check.passed
    assert (race.cells()["Check"][:15], race.cells()["Target"]) == ("**not checked**", "")
