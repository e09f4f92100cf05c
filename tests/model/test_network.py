"""The shared network, against torch's own convolutions, and its look-ahead."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import conv1d, gelu, pad

from vtorch.batch import Batch
from vtorch.model.network import Network
from vtorch.runtime import CPU, seeded


def made(dilations, **options):
    with seeded(0, CPU):
        network = Network(3, 2, 8, dilations, **options).double().requires_grad_(False)
        network.output.weight.normal_()
    return network


def test_it_is_a_stack_of_dilated_convolutions(rng):
    network, sequences = made([1, 4]), [torch.tensor(rng.normal(size=(n, 3))) for n in (20, 3)]
    found = Batch.of(sequences).like(network(Batch.of(sequences))).split()
    for sequence, ours in zip(sequences, found, strict=True):
        hidden = network.input(sequence).T[None]
        for layer, dilation in zip(network.hidden, (1, 4), strict=True):
            kernel = layer.weight.view(8, 3, 8).mT
            padded = pad(gelu(hidden), (dilation, dilation), "replicate")
            hidden = hidden + conv1d(padded, kernel, layer.bias, dilation=dilation)
        torch.testing.assert_close(ours, network.output(gelu(hidden[0].T)))


@given(st.lists(st.integers(0, 5), min_size=1, max_size=4), st.integers(0, 12), st.booleans())
def test_no_frame_reads_past_the_lookahead(dilations, lookahead, pools):
    network = made(dilations, lookahead=lookahead, pooling=6 * pools)
    frames = torch.ones(60, 3, dtype=torch.float64)
    changed = frames + (torch.arange(60) >= 40)[:, None]
    difference = (network(Batch.of([frames])) - network(Batch.of([changed]))).abs().amax(1)
    first = int((difference > 1e-9).nonzero()[0])
    assert 40 - lookahead <= first <= 40
    if lookahead >= sum(dilations):
        assert first == 40 - sum(dilations)


@pytest.mark.parametrize("stride", [2, 4])
def test_rows_that_are_a_stride_apart_give_those_frames(rng, stride):
    network, frames = made([4, 8]), torch.tensor(rng.normal(size=(81, 3)))
    every, some = network(Batch.of([frames])), network(Batch.of([frames[::stride]]), stride)
    torch.testing.assert_close(some, every[::stride])
