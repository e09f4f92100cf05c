import gc
import os
import sys
from functools import cache, wraps
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, settings

from vtorch import runtime
from vtorch.analysis.grid import Grid
from vtorch.analysis.waves import Waves
from vtorch.settings import parts

if "PYTEST_XDIST_WORKER" in os.environ:  # each worker has a core, and so do its subprocesses
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],  # examples may share `device`
)
settings.load_profile("seeded")

DEVICES = ["cpu", *[pytest.param("cuda", marks=pytest.mark.cuda)] * torch.cuda.is_available()]

FACTORIES = [
    *("tensor", "as_tensor", "asarray", "empty", "zeros", "ones", "full", "eye"),
    *("arange", "linspace", "logspace", "tril_indices", "triu_indices"),
    *("rand", "randn", "randint", "randperm", "fft.fftfreq", "fft.rfftfreq"),
    *("blackman_window", "hamming_window", "hann_window", "kaiser_window"),
]


def requiring_device(factory):
    """Fails where vtorch makes a tensor without `device=`, which would mix devices on a GPU."""

    @wraps(factory)
    def checked(*args, **kwargs):
        caller = sys._getframe(1).f_globals["__name__"]
        wrong = kwargs.get("device") is None and caller.startswith("vtorch.")
        assert not wrong, f"{caller}: {factory.__name__} needs device="
        return factory(*args, **kwargs)

    return checked


@pytest.fixture(params=DEVICES)
def device(request, monkeypatch):
    """Each device that there is; `pytest -m cuda` runs the GPU cases alone."""
    for name in FACTORIES:
        monkeypatch.setattr(f"torch.{name}", requiring_device(attrgetter(name)(torch)))
    return torch.device(request.param)


def pytest_collection_finish():
    gc.freeze()  # torch's many objects would make every collection slow
    gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """No test writes to the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VTORCH_CACHE", str(tmp_path_factory.mktemp("default-cache")))
        yield


@pytest.fixture(autouse=True)
def no_plugins(monkeypatch):
    """Parts that one test registers are gone in the next."""
    monkeypatch.setattr(parts, "REGISTERED", {})
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("my_parts", None)


@pytest.fixture
def tensor(device):
    """Copies values to the device. Real numbers become float32 unless a dtype is given."""

    def make(values, dtype=None):
        array = np.array(values)
        usual = torch.float32 if array.dtype.kind == "f" else None
        return torch.tensor(array, dtype=dtype or usual, device=device)

    return make


@pytest.fixture
def tape(tensor):
    """Lays arrays of samples on a tape."""
    return lambda *waves, grid=None: Waves.of(
        [tensor(wave, torch.float32) for wave in waves], grid or Grid("baseline", 16000)
    )


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def shrink_chunks(monkeypatch):
    """Call it with a size in bytes, and small inputs are worked on in many chunks from then on."""

    def shrink(size):
        def chunk_bytes(device):
            return size

        monkeypatch.setattr(runtime, "chunk_bytes", chunk_bytes)
        for name, module in list(sys.modules.items()):
            if name.startswith("vtorch.") and "chunk_bytes" in vars(module):
                monkeypatch.setattr(module, "chunk_bytes", chunk_bytes)

    return shrink


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """Makes the folder of a small random encoder of some family, for `encoder.name`."""
    transformers = pytest.importorskip("transformers")

    @cache
    def make(family="whisper", **changes):
        sizes = {"d_model": 32, "encoder_layers": 4, "decoder_layers": 1, "init_std": 0.1}
        sizes |= {f"{side}coder_attention_heads": 2 for side in ("en", "de")}
        sizes |= {f"{side}coder_ffn_dim": 32 for side in ("en", "de")}
        if family != "whisper":
            sizes = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2}
            sizes |= {"intermediate_size": 32, "conv_dim": [16] * 7, "initializer_range": 0.1}
            sizes |= {"num_conv_pos_embeddings": 16, "num_conv_pos_embedding_groups": 2}
        config = transformers.AutoConfig.for_model(family, **sizes | changes)
        with runtime.seeded(0, torch.device("cpu")):
            model = transformers.AutoModel.from_config(config)
        model.save_pretrained(folder := tmp_path_factory.mktemp(family))
        return str(folder)

    return make


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds `data/` and `samples/`; tests that need it skip without it."""
    folder = os.environ.get("VTORCH_TEST_DATA")
    if not folder:
        pytest.skip("VTORCH_TEST_DATA is not set")
    return Path(folder)
