import pytest

from vtorch.files.labels import read_tiers
from vtorch.files.textgrid_writing import write_tiers


def test_several_tiers_are_read_back(tmp_path):
    intervals = {"words": [(0.5, 2, 'a "b"')], "phones": [(0.5, 1, "a"), (1, 2, "b")]}
    write_tiers(file := tmp_path / "a.TextGrid", intervals, {"peaks": [(1.5, "x")], "no": []}, 3)
    assert dict(read_tiers(file)) == intervals
    assert 'points [1]: number = 1.5 mark = "x"' in " ".join(file.read_text().split())


def test_praat_reads_a_tier_without_holes_or_overlaps(tmp_path):
    praat = pytest.importorskip("parselmouth").praat
    labels = [(2.5, 9, "ʃ"), (-1, 1e-5, "a"), (1, 2.6, 'say "b"'), (10, 11, "late")]
    write_tiers(tmp_path / "made.TextGrid", {"cuts": labels}, {"peaks": [(1, "x")]}, 3.0)
    grid = praat.call("Read from file", str(tmp_path / "made.TextGrid"))
    asked = "Get start time of interval", "Get end time of interval", "Get label of interval"
    count = praat.call(grid, "Get number of intervals", 1)
    found = [tuple(praat.call(grid, what, 1, at + 1) for what in asked) for at in range(count)]
    assert found == [(0, 1e-5, "a"), (1e-5, 1, ""), (1, 2.6, 'say "b"'), (2.6, 3, "ʃ")]
    assert praat.call(grid, "Get tier name", 1) == "cuts"
