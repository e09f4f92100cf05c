"""method=encoder on the pretend GPU gives what the CPU gives."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from vtorch.cli import run
from vtorch.corpus import write_demo_corpus


def test_training_scoring_and_converting(tiny_encoder, tmp_path):
    write_demo_corpus(tmp_path, sentences=6)
    command = (
        f"train method=encoder encoder.name={tiny_encoder()} encoder.copies=2 neighbours.steps=10 "
        f"synthesis=mixed corpus=folders corpus.source={tmp_path}/synthetic_low corpus.test=2 "
        f"corpus.target={tmp_path}/synthetic_high cache={tmp_path}/cache out={tmp_path}/"
    )
    assert not run(shlex.split(f"{command}cpu device=cpu"))
    pretend = [sys.executable, Path(__file__).with_name("pretend.py"), f"{command}gpu device=cuda"]
    done = subprocess.run(pretend, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    cpu, gpu = (json.loads((tmp_path / f"{n}/metrics.json").read_bytes()) for n in ("cpu", "gpu"))
    assert gpu["device"] == "cuda:0" and gpu["sample"]
    assert gpu["mcd"] == pytest.approx(cpu["mcd"], abs=0.1)
