import numpy as np
import pytest

from vtorch.analysis.streams import Streams


@pytest.fixture
def utterance(tensor, rng):
    """Makes one recording's streams, of random mel-cepstra with the given F0."""

    def make(f0, **others):
        f0 = np.array(f0, float)
        streams = {"mcep": rng.normal(size=(len(f0), 25)), "f0": f0, "periodicity": 1.0 * (f0 > 0)}
        streams |= dict.fromkeys(["power", "level"], np.full(len(f0), 0.01)) | others
        return Streams({name: tensor(values) for name, values in streams.items()}, (len(f0),))

    return make
