from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vtorch.analysis.grid import Grid
from vtorch.batch import Batch
from vtorch.corpus import Recording
from vtorch.evaluate.labelled import labels_of, phone_scores


@given(st.integers(0, 2**32))
def test_each_step_counts_for_the_phone_at_its_frame(tensor, seed):
    random, lengths = np.random.default_rng(seed), (30, 20, 25)
    frames = [np.sort(random.integers(0, length, 40)) for length in lengths]
    db = random.uniform(0, 9, (3, 40))
    cuts = [
        np.sort(random.integers(0, length + 5, size))
        for length, size in zip(lengths, (8, 0, 6), strict=True)
    ]
    labels = [
        list(zip("abacbab", own[:-1].tolist(), own[1:].tolist(), strict=False)) for own in cuts
    ]
    rows = np.concatenate([own + start for own, start in zip(frames, (0, 30, 50), strict=True)])
    steps = Batch(tensor(db.reshape(-1, 1)).double(), (40, 40, 40))
    found = phone_scores(steps, tensor(rows), lengths, labels)
    for phones, own, at, values in zip(found, labels, frames, db, strict=True):
        said = [(phone, values[(first <= at) & (at < stop)]) for phone, first, stop in own]
        assert phones.keys() == {phone for phone, part in said if len(part)}
        for name, score in phones.items():
            parts = [part for phone, part in said if phone == name and len(part)]
            assert (score.count, score.steps) == (len(parts), sum(map(len, parts)))
            assert score.mcd == pytest.approx(np.concatenate(parts).mean(), abs=1e-5)


def side(folder):
    """One second of a speaker, called 1.wav."""
    return SimpleNamespace(
        recordings=[Recording("1", folder / "1.wav")],
        streams=SimpleNamespace(lengths=(200,)),
        analyser=SimpleNamespace(grid=Grid("baseline", 16000)),
    )


def test_labels_must_fit_the_recording_and_be_the_targets_alone(tmp_path):
    ann, bob = side(tmp_path / "ann"), side(tmp_path / "bob")
    assert labels_of(bob, [0], ann) == ([[]], [])
    (file := tmp_path / "lab/1.lab").parent.mkdir()
    file.write_text("0 0.035 p\n0.035 1.001 a")
    assert labels_of(bob, [0]) == ([[("p", 0, 7), ("a", 7, 201)]], [])
    [none], [note] = labels_of(bob, [0], ann)
    assert not none and "either speaker's" in note
    file.write_text("0 35 p\n35 1000 a")
    [none], [note] = labels_of(bob, [0])
    assert not none and "runs to 1000 s, but 1.wav lasts 1.00 s" in note
