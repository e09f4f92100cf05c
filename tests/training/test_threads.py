import threading
from functools import partial

import pytest
import torch

from vtorch.progress import progress
from vtorch.runtime import CPU
from vtorch.training.threads import side_by_side


@pytest.fixture(autouse=True)
def four_threads(request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(4)


def endless():
    for _ in progress.get()(range(10**12), "Endless"):
        pass


def test_jobs_run_at_once_and_share_the_threads():
    barrier, seen = threading.Barrier(2, timeout=30), []

    def job():
        barrier.wait()
        seen.append((torch.get_num_threads(), torch.is_grad_enabled()))

    side_by_side([job, job], CPU)
    assert seen == [(2, False)] * 2 and torch.get_num_threads() == 4


@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError])
def test_an_interruption_stops_the_other_jobs(error):
    def fail():
        raise error

    with pytest.raises(error):
        side_by_side([fail, endless], CPU)
    assert torch.get_num_threads() == 4


def test_an_error_in_another_thread_stops_the_rest_and_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        side_by_side([endless, endless, lambda: 1 / 0], CPU)
