import warnings
from functools import partial

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from vtorch.errors import SettingsError, VtorchError
from vtorch.runtime import chunk_bytes, chunks, full_precision, generator, resolve_device


def pretend_gpus(monkeypatch, count):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: count > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "a GPU")
    monkeypatch.setattr(torch, "ones", lambda size, device: torch.zeros(size))


@pytest.mark.parametrize(
    ("name", "gpus", "expected"),
    [("auto", 0, "cpu"), ("auto", 1, "cuda:0"), ("cpu", 1, "cpu"), ("cuda:1", 2, "cuda:1")],
)
def test_device_names_resolve(monkeypatch, name, gpus, expected):
    pretend_gpus(monkeypatch, gpus)
    assert resolve_device(name) == torch.device(expected)


def test_a_resolved_device_resolves_to_itself(device):
    assert resolve_device(resolve_device(device)) == resolve_device(device)


@pytest.mark.parametrize(("name", "gpus"), [("cuda", 0), ("cuda:2", 2)])
def test_a_missing_gpu_is_an_error_and_not_a_fallback(monkeypatch, name, gpus):
    pretend_gpus(monkeypatch, gpus)
    with pytest.raises(SettingsError, match="device=cpu"):
        resolve_device(name)


def test_a_gpu_that_torch_has_no_code_for_is_named_and_passed_over(monkeypatch, caplog):
    def fail(size, device):
        raise RuntimeError("CUDA error: no kernel image is available\nmore")

    pretend_gpus(monkeypatch, 1)
    monkeypatch.setattr(torch, "ones", fail)
    with caplog.at_level("INFO"):
        assert resolve_device("auto").type == "cpu"
    assert "Using the CPU" in caplog.text and "no kernel image" in caplog.text
    with pytest.raises(SettingsError, match="no kernel image"):
        resolve_device("cuda")


def test_an_old_driver_is_named(monkeypatch, caplog):
    def warn():
        warnings.warn("The NVIDIA driver on your system is too old. Update it.", stacklevel=1)

    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", warn)
    with caplog.at_level("INFO"):
        assert resolve_device("auto").type == "cpu"
    assert "driver on your system is too old" in caplog.text


@pytest.mark.parametrize("name", ["gpu", "CPU", "", "cuda:x", "cuda:-1", "meta"])
def test_unknown_devices_are_refused_with_the_choices(name):
    with pytest.raises(SettingsError, match="auto, cpu, cuda"):
        resolve_device(name)


@given(st.integers(0, 3000), st.sampled_from([1, 50, 10**4, 10**6, 10**9]))
def test_chunks_cover_every_row_within_the_budget(device, rows, width):
    parts = [range(rows)[part] for part in chunks(rows, width, device)]
    assert [row for part in parts for row in part] == list(range(rows))
    assert all(len(part) == 1 or 0 < 4 * width * len(part) <= chunk_bytes(device) for part in parts)


def test_full_precision_overrides_autocast_and_gradients(device, tensor):
    x = tensor([[1.001]]).requires_grad_()
    with torch.autocast(device.type):
        with full_precision():
            inside = x @ x
        after = x @ x
    assert inside.dtype == torch.float32 and not inside.requires_grad
    assert after.dtype != torch.float32 and after.requires_grad


def test_full_precision_restores_tf32_even_after_an_error(request):
    backends = torch.backends.cuda.matmul, torch.backends.mkldnn.matmul
    for backend in backends:
        request.addfinalizer(partial(setattr, backend, "fp32_precision", backend.fp32_precision))
        backend.fp32_precision = "tf32"
    with pytest.raises(ZeroDivisionError), full_precision():
        assert [backend.fp32_precision for backend in backends] == ["ieee", "ieee"]
        raise ZeroDivisionError
    assert [backend.fp32_precision for backend in backends] == ["tf32", "tf32"]
    assert torch.is_grad_enabled()


def draw(seed, purpose):
    return tuple(torch.rand(4, generator=generator(seed, purpose)).tolist())


def test_each_seed_and_purpose_has_numbers_of_its_own():
    assert draw(0, "net") == draw(0, "net")
    assert len({draw(seed, purpose) for seed in (0, 1, 2**31) for purpose in ("a", "b")}) == 6


def test_generators_leave_the_global_one_alone():
    state = torch.get_rng_state()
    draw(0, "net")
    assert torch.equal(torch.get_rng_state(), state)


def test_chunks_shrink_on_a_busy_gpu(monkeypatch):
    def size(free_gb):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (int(free_gb * 1e9), 80 * 10**9))
        return chunk_bytes.__wrapped__(torch.device("cuda"))

    assert size(80) == size(30) > size(2) > size(0.2)
    assert all(size(free) < free * 1e9 / 30 for free in (0.2, 2, 30))


def test_running_out_of_gpu_memory_gives_a_remedy():
    with pytest.raises(VtorchError, match=r"out of memory.*device=cpu"), full_precision():
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")
