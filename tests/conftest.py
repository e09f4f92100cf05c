import os
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],  # examples may share `device`
)
settings.load_profile("seeded")

NEEDS_GPU = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=NEEDS_GPU)])
def device(request):
    """Each device in turn; `pytest -m cuda` runs the GPU cases alone.

    In the CPU case, a tensor made without `device=` lands on `meta` and holds no values, so code
    that would mix devices on a GPU fails here too.
    """
    with torch.device("meta" if request.param == "cpu" else "cpu"):
        yield torch.device(request.param)


@pytest.fixture
def tensor(device):
    """Copies values to the device. Real numbers become float32 unless a dtype is given."""

    def make(values, dtype=None):
        array = np.array(values)
        usual = torch.float32 if array.dtype.kind == "f" else None
        return torch.tensor(array, dtype=dtype or usual, device=device)

    return make


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds `data/` and `samples/`; tests that need it skip without it."""
    folder = os.environ.get("VTORCH_TEST_DATA")
    if not folder:
        pytest.skip("VTORCH_TEST_DATA is not set")
    return Path(folder)
