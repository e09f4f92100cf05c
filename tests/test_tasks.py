"""The task that docs/architecture.md adds works with no other edit."""

import importlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from vtorch import tasks
from vtorch.cli import run
from vtorch.corpus import write_demo_corpus
from vtorch.settings import config
from vtorch.study import hydra_adapter

ROOT = Path(__file__).parents[1]


def _forget_configs():
    config.entries.cache_clear()
    for each in vars(hydra_adapter).values():
        getattr(each, "cache_clear", lambda: None)()


@pytest.fixture
def added(tmp_path, monkeypatch):
    """The page's two files, in folders that stand in for vtorch/tasks/ and conf/."""
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"```(python|yaml)\n(.*?)```", page, re.DOTALL))
    importlib.import_module("vtorch.cli.train")  # so that each module has its own name for conf/
    conf = shutil.copytree(config.CONF, tmp_path / "conf")
    (conf / "task/speech_to_pitch.yaml").write_text(blocks["yaml"])
    (tmp_path / "speech_to_pitch.py").write_text(blocks["python"])
    monkeypatch.setattr(tasks, "__path__", [*tasks.__path__, str(tmp_path)])
    for name, module in list(sys.modules.items()):
        if name.startswith("vtorch") and "CONF" in vars(module):
            monkeypatch.setattr(module, "CONF", conf)
    monkeypatch.chdir(tmp_path)
    _forget_configs()
    yield
    _forget_configs()
    sys.modules.pop("vtorch.tasks.speech_to_pitch", None)


def test_a_new_task_trains_converts_and_is_reported(added, capsys):
    write_demo_corpus(Path("data"), sentences=8)
    words = ["train", "task=speech_to_pitch", "corpus=folders", "corpus.target=data/synthetic_low"]
    words += ["corpus.test=2", "conv.steps=40", "conv.units=16", "conv.members=1"]
    assert run([*words, "-m", "seed=0,1", "out=sweep"]) == 0
    assert "RMSE in Hz" in capsys.readouterr().out + Path("sweep/report.html").read_text("utf-8")

    model = next(Path("sweep").glob("*/model.safetensors"))
    given = "input=data/synthetic_low/synthetic_low_001.wav"
    assert run(["convert", f"model={model}", given, "save_sd=true"]) == 0
    table = np.genfromtxt("converted/synthetic_low_001.csv", delimiter=",", names=True)
    assert table.dtype.names == ("time", "f0", "f0_sd")
    assert np.percentile(table["f0"], 75) == pytest.approx(110, rel=0.2)


def test_no_task_loads_torch():
    script = (
        "import sys; from vtorch.settings.config import entries; from vtorch import tasks;"
        "[tasks.task_named(name) for name in entries('task')]; sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
