import numpy as np
import pytest

from vtorch.analysis.acoustics import Utterance


@pytest.fixture
def utterance(tensor, rng):
    """Makes an utterance of random mel-cepstra with the given F0."""

    def make(f0, power=None, ema=None):
        f0 = np.array(f0, float)
        return Utterance(
            mcep=tensor(rng.normal(size=(len(f0), 25))),
            power=tensor(np.full(len(f0), 0.01) if power is None else power),
            f0=tensor(f0),
            periodicity=tensor(1.0 * (f0 > 0)),
            level=tensor(0.01),
            ema=ema,
        )

    return make
