import numpy as np
import pytest
import torch

from vtorch.analysis.grid import Grid
from vtorch.analysis.streams import Streams
from vtorch.conversion.pieces import LONGEST_FRAMES, Joiner, cut

GRID = Grid("baseline", 8000)
LONGEST = LONGEST_FRAMES * GRID.hop


def as_given(wave):
    count = GRID.frames(len(wave))
    return Streams({"source_frame": torch.arange(float(count))}, (count,))


@pytest.mark.parametrize("samples", [100, LONGEST, LONGEST + 21, 2 * LONGEST + 7, 3 * LONGEST - 1])
def test_pieces_share_out_the_frames_and_join_back_to_the_wave(tensor, rng, samples):
    wave = tensor(rng.normal(size=samples))
    pieces, frames = cut(wave, GRID), range(GRID.frames(samples))
    assert (len(pieces) == 1) == (samples <= LONGEST)
    assert [frame for piece in pieces for frame in frames[piece.frames][piece.own]] == list(frames)
    joiner = Joiner()
    for piece in pieces:
        part = wave[piece.samples(GRID)]
        assert piece.stop - piece.start <= LONGEST_FRAMES
        assert GRID.frames(len(part)) == len(frames[piece.frames])
        joiner.add(piece, as_given(part), part.cpu(), GRID)
    streams, joined = joiner.joined()
    assert np.array_equal(joined, wave.cpu()) and streams["source_frame"].tolist() == list(frames)


def test_the_cut_falls_in_a_pause(tensor, rng):
    wave, pause = rng.normal(size=LONGEST * 3 // 2), LONGEST * 3 // 4
    wave[pause : pause + 1600] *= 0.01
    first, _ = cut(tensor(wave), GRID)
    assert pause < first.stop * GRID.hop < pause + 1600


def test_pieces_that_disagree_are_joined_without_a_click():
    silence, joiner = torch.zeros(LONGEST * 5 // 4), Joiner()
    for level, piece in enumerate(cut(silence, GRID)):
        part = silence[piece.samples(GRID)] + level
        joiner.add(piece, as_given(part), part, GRID)
    whole = torch.from_numpy(joiner.joined()[1])
    assert (whole[0], whole[-1]) == (0, 1)
    assert whole.diff().abs().max() < 0.05
