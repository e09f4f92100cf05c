"""The CUDA path gives what the CPU gives: on a pretend GPU, and on a real one if there is one."""

import csv
import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from scipy import signal

from vtorch.cli import run
from vtorch.corpus import write_demo_corpus

PRETEND = Path(__file__).with_name("pretend.py")
STUDY = """
name: small
directions: forward
settings: {method: paper, gmm.M: 2, gmm.iterations: 3, align.realignments: 1}
tables: {all: {grid: {feature: [mcep, ema_projection], mapper: [gmm, tree]}}}
"""


def commands(folder, device, name):
    low, high, out = folder / "synthetic_low", folder / "synthetic_high", folder / name
    corpus = f"corpus=folders corpus.source={low} corpus.target={high} corpus.test=2 cache={out}/c"
    small = "feature=emamcep gmm.M=2 net.steps=20 net.units=16 align.realignments=1"
    small += " learned.steps=3 learned.units=16 room.steps=3"
    alone = f"{corpus} conv.steps=10 conv.units=8 conv.members=2"
    convert = f"convert model={folder}/cpu/run input={low}"  # one model, so that outputs compare
    timed = f"timing=reference reference={high} strength=0.5"
    return [
        f"{command} device={device}"
        for command in (
            f"train {corpus} {small} out={out}/run",
            f"{convert}/synthetic_low_001.wav out={out}/one",
            f"{convert} save_ema=true out={out}/all",
            f"{convert}/synthetic_low_001.wav without_ema=true synthesis=world out={out}/world",
            f"{convert}/synthetic_low_001.wav {timed} out={out}/timed",
            f"train {alone} task=speech_to_ema out={out}/inverse",
            f"train {alone} task=ema_to_speech gmm.M=2 synthesis=mixed out={out}/forward",
            f"study {corpus} study={folder}/small.yaml out={out}/study",
        )
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_demo_corpus(folder := tmp_path_factory.mktemp("devices"), sentences=8)
    (folder / "small.yaml").write_text(STUDY)
    assert not any(run(shlex.split(command)) for command in commands(folder, "cpu", "cpu"))
    return folder


def in_pretence(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


@pytest.fixture(scope="module")
def counts(folder):
    done = in_pretence(PRETEND, *commands(folder, "cuda", "pretend"))
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


real = pytest.param("real", marks=pytest.mark.cuda)


@pytest.fixture(scope="module", params=["pretend", *[real] * torch.cuda.is_available()])
def both(request, folder):
    if request.param == "pretend":
        request.getfixturevalue("counts")
    else:
        assert not any(run(shlex.split(command)) for command in commands(folder, "cuda", "real"))
    return folder / "cpu", folder / request.param


def test_training(both):
    cpu, gpu = (json.loads((out / "run/metrics.json").read_bytes()) for out in both)
    assert (cpu["device"], gpu["device"]) == ("cpu", "cuda:0")
    assert gpu["mcd"] == pytest.approx(cpu["mcd"], abs=0.05)


@pytest.mark.parametrize(("name", "figure"), [("inverse", "rmse"), ("forward", "mcd")])
def test_the_ema_tasks(both, name, figure):
    cpu, gpu = (json.loads((out / name / "metrics.json").read_bytes()) for out in both)
    assert gpu["sample"], gpu["notes"]
    assert gpu[figure] == pytest.approx(cpu[figure], abs=0.05)


@pytest.mark.parametrize("name", ["all", "world", "timed"])
def test_conversion(both, name):
    """By their spectra, since the pulses' phase gathers any rounding of F0."""
    waves = (soundfile.read(out / name / "synthetic_low_001.wav")[0] for out in both)
    cpu, gpu = (np.abs(signal.stft(wave, nperseg=512)[2]) for wave in waves)
    assert np.linalg.norm(gpu - cpu) < 0.1 * np.linalg.norm(cpu)


def test_a_study(both):
    tables = (csv.DictReader((out / "study/results.csv").read_text().splitlines()) for out in both)
    cpu, gpu = ([float(row["mcd_mean"]) for row in table] for table in tables)
    assert len(cpu) == 4
    assert gpu == pytest.approx(cpu, abs=0.1)


def test_converting_more_files_asks_little_more_of_the_gpu(counts):
    _, one, eight, *_ = counts
    assert 500 < eight["launches"] < 1.2 * one["launches"] < 3600
    assert eight["waits"] <= one["waits"] <= 25


FAULTS = """
import runpy, sys, torch
pretend = runpy.run_path(sys.argv[1])
torch.cuda._lazy_init = lambda: None
with pretend["Calls"](), pretend["Kernels"]():
    x = torch.ones(2).to("cuda")
    x.cpu().numpy()
    print(x.device)
    for fault in "x + torch.ones(2)", "x.numpy()", "torch.ones(2)[:1] * x[1:]":
        try:
            eval(fault)
        except AssertionError:
            print("refused")
"""


def test_the_pretence_fails_where_a_gpu_would():
    assert in_pretence("-c", FAULTS, PRETEND).stdout.split() == ["cuda:0", *["refused"] * 3]
