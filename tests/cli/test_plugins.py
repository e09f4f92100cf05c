"""Users' parts, as far as planning and launching go. The parts are stand-ins that can't train."""

import pickle
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import command_values
from vtorch.study.launch import _in_worker, _nth_job
from vtorch.study.values import Machine, take_settings

PARTS = """
from dataclasses import dataclass
from vtorch.settings.registration import register

@register("ridge")
class Ridge:
    kind = "mapper"

    @dataclass(frozen=True)
    class Settings:
        penalty: float = 1.0

@register("tilt")
class Tilt:
    kind, uses_ema, uses_mcep = "feature", False, True

@register("buzz")
class Buzz:
    kind = "synthesis"
"""
# A worker that has loaded this file reports the settings that it would train with.
REPORTING = """
import vtorch

def train(corpus, settings, workspace, init):
    raise ValueError(settings.own["ridge"].penalty)

vtorch.train = train
"""


@pytest.fixture(autouse=True)
def plugin(vtorch):
    Path("my_parts.py").write_text(PARTS)


@pytest.fixture
def planned(vtorch, monkeypatch):
    """Runs a command up to its launch, and returns the jobs."""

    def call(*words):
        jobs = []
        for module in "vtorch.study.sweep", "vtorch.cli.study":
            monkeypatch.setattr(f"{module}.launch", lambda waiting, *_: jobs.extend(waiting))
        assert "did not finish" in vtorch(*words, "plugins=my_parts.py").err
        return jobs

    return call


@pytest.mark.parametrize(
    "plugins", ["my_parts.py", "my_parts", "[my_parts.py,json]", "json,my_parts"]
)
def test_parts_and_their_settings_are_chosen_by_name(plugins):
    words = ["mapper=ridge", "feature=tilt", "synthesis=buzz", "ridge.penalty=3", "method=paper"]
    settings = take_settings(command_values(Arguments("train", [*words, f"plugins={plugins}"])))
    assert (settings.feature, settings.mapper, settings.synthesis) == ("tilt", "ridge", "buzz")
    assert settings.own["ridge"].penalty == 3


@pytest.mark.parametrize("command", ["train", "study"])
def test_a_mistake_in_a_parts_settings_is_named(vtorch, command):
    result = vtorch(command, "plugins=my_parts.py", "mapper=ridge", "ridge.penalti=3")
    assert "ridge.penalti is not a setting. Did you mean penalty?" in result.err


def test_a_sweep_varies_them_and_keys_each_job_by_the_code_that_it_uses(planned, quick):
    jobs = planned(
        "train", "-m", *quick, "ema=none", "feature=tilt", "mapper=gmm,ridge", "ridge.penalty=1,2"
    )
    assert [(job.runs[0].values.get("ridge"), list(job.runs[0].code)) for job in jobs] == [
        (None, ["vtorch", "tilt"]),
        ({"penalty": 1}, ["vtorch", "tilt", "ridge"]),
        ({"penalty": 2}, ["vtorch", "tilt", "ridge"]),
    ]


def test_a_study_names_them_and_shares_no_model_with_a_users_vocoder(planned, data):
    Path("mine.yaml").write_text(
        "directions: forward\nsettings: {mapper: ridge}\n"
        "tables: {one: {grid: {synthesis: [mlsa, world, buzz]}}}\n"
    )
    jobs = planned("study", "study=mine.yaml", *data, "ridge.penalty=4")
    assert [[run.settings.synthesis for run in j.runs] for j in jobs] == [
        ["mlsa", "world"],
        ["buzz"],
    ]
    assert {run.settings.own["ridge"].penalty for job in jobs for run in job.runs} == {4}


def test_a_worker_that_starts_afresh_and_elsewhere_loads_the_plugins(planned, quick, monkeypatch):
    Path("reporting.py").write_text(REPORTING)
    [job] = planned("train", "-m", *quick, "mapper=ridge", "ridge.penalty=7")
    machine = Machine("cpu", Path("cache"), ("my_parts.py", "reporting"))
    task = partial(_in_worker, Path.cwd(), (), Path(), partial(_nth_job, [job], machine))
    Path("node").mkdir()
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    code = "import pickle, sys; pickle.load(sys.stdin.buffer)({'job': 0})"
    subprocess.run([sys.executable, "-c", code], input=pickle.dumps(task), cwd="node", check=True)
    assert job.status() == "failed: ValueError: 7.0"
