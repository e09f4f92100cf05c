import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds `data/` and `samples/`; tests that need it skip without it."""
    folder = os.environ.get("VTORCH_TEST_DATA")
    if not folder:
        pytest.skip("VTORCH_TEST_DATA is not set")
    return Path(folder)
