import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vtorch.analysis.streams import Streams
from vtorch.batch import Batch
from vtorch.rendering.timing import path_durations, retimed, sparing_transients, timeline

sequences = st.lists(
    st.lists(st.floats(0.125, 4, width=32), min_size=1, max_size=30), min_size=1, max_size=4
)


@given(sequences)
def test_a_timeline_inverts_the_sum_of_the_durations(tensor, durations):
    found = timeline(Batch.of([tensor(each) for each in durations])).split()
    for each, ours in zip(durations, found, strict=True):
        assert abs(len(ours) - max(1, sum(each))) <= 0.5001
        expected = np.interp(np.arange(len(ours)), np.cumsum([0, *each]), np.arange(len(each) + 1))
        np.testing.assert_allclose(ours.cpu(), np.minimum(expected, len(each) - 1), atol=1e-4)


def test_retiming_blends_values_but_not_voicing(tensor):
    frames = Streams({"x": tensor([0.0, 2, 4, 10]), "f0": tensor([100.0, 200, 0, 50])}, (3, 1))
    made = retimed(frames, Batch(tensor([0.5, 1.25, 1.75, 2.0, 0.0]), (4, 1)))
    assert made["x"].tolist() == [1, 2.5, 3.5, 4, 10]
    assert made["f0"].tolist() == [150, 200, 0, 0, 50]


def test_a_path_runs_straight_over_what_it_skips(tensor):
    frames = Batch(tensor(np.zeros(10)), (8, 2))
    found = path_durations(frames, tensor([1, 2, 2, 5, 8, 9]), tensor([3, 4, 5, 11, 0, 0]))
    assert found.tolist() == [2, 2, 2, 2, 2, 2, 1, 1, 1, 0]


@pytest.mark.parametrize("stretch", [0.6, 2.0])
def test_a_burst_keeps_its_length_and_the_sentence_takes_its_own(tensor, stretch):
    mcep = np.zeros((100, 13))
    mcep[50:52, 0] = 4
    spared = sparing_transients(tensor(np.full(100, stretch)), Batch.of([tensor(mcep)])).cpu()
    assert spared[48:54].mean().item() == pytest.approx(1, abs=0.4 * abs(stretch - 1))
    assert spared.sum().item() == pytest.approx(100 * stretch, rel=1e-4)
