import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from vtorch.augmentation.rooms import add_rooms, in_rooms


def draws(*seeds):
    return [torch.Generator().manual_seed(seed) for seed in seeds]


@given(st.integers(0, 10_000), st.sampled_from([8000, 16000, 44100]))
def test_a_copy_keeps_the_timing_and_the_power(tensor, seed, rate):
    clean = np.random.default_rng(seed).normal(size=rate // 2)
    made = add_rooms(tensor(clean[None]), rate, draws(seed))[0].cpu().numpy()
    assert abs(np.linalg.norm(made) / np.linalg.norm(clean) - 1) < 1e-3
    assert np.fft.irfft(np.fft.rfft(made) * np.fft.rfft(clean).conj()).argmax() == 0


def test_each_recording_gets_a_room_of_its_own(tape):
    click = np.eye(1, 16000, 1000)[0]
    made = in_rooms(tape(*[click] * 40, click[:3000]), draws(*range(41)))
    assert made.lengths == (16000,) * 40 + (3000,)
    echoes = [10 * np.log10(each[1400:].square().sum().item() + 1e-12) for each in made.split()]
    assert max(echoes) > -8 and min(echoes) < -25


def test_the_rooms_do_not_depend_on_the_chunk_size(tape, rng, shrink_chunks):
    waves = tape(*rng.normal(size=(5, 4000)))
    whole = in_rooms(waves, draws(*range(5))).tape
    shrink_chunks(1000)
    torch.testing.assert_close(in_rooms(waves, draws(*range(5))).tape, whole, atol=1e-4, rtol=0)
