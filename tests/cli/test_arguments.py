import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import command_values
from vtorch.cli.usage import COMMANDS
from vtorch.files.ema import EmaLayout
from vtorch.rendering.settings import ConversionSettings
from vtorch.settings import Settings
from vtorch.settings.config import PACKAGE, dotted, entries
from vtorch.study.values import Data, Machine, take, take_settings


def values(*words):
    return command_values(Arguments("train", list(words)))


@pytest.mark.parametrize("method", entries("method"))
def test_the_command_and_the_library_agree_on_a_method(method):
    assert take_settings(values(f"method={method}")) == Settings.create(method)
    changed = take_settings(values("feature=ema", f"method={method}", "mapper=tree", "gmm.M=3"))
    assert changed == Settings.create(method, feature="ema", mapper="tree", gmm={"M": 3})


@given(
    st.lists(st.sampled_from([*"a1,# []{}()$\\'\"=:é语*~", "${", "${x}"]), max_size=8).map("".join)
)
def test_paths_and_patterns_arrive_as_typed(text):
    composed = values(f"out=0{text}", f"corpus.group=^{text}")
    assert (composed["out"], composed["corpus"]["group"]) == (f"0{text}", f"^{text}")


def test_hydras_own_quoting_numbers_and_null_keep_their_meaning():
    composed = values("out='a,b'", "corpus.test=4", "cache=null")
    assert (composed["out"], composed["corpus"]["test"], composed["cache"]) == ("a,b", 4, None)


def test_each_speaker_takes_a_layout_by_name_or_from_a_file(tmp_path):
    own = tmp_path / "my, lab.yaml"
    own.write_text("rate: 100\nunits: cm\n")
    data = take(Data, values(f"ema={own}", "ema.up=+z", "target_ema=mocha", "target_ema.rate=250"))
    assert data.ema == EmaLayout(name="my, lab", rate=100, units="cm", up="+z")
    assert (data.target_ema.name, data.target_ema.rate) == ("mocha", 250)


def test_one_gpu_can_be_named():
    assert take(Machine, values("device=cuda:1")).device == "cuda:1"


def test_one_module_imports_hydra():
    sources = {path.name: path.read_text("utf-8") for path in PACKAGE.rglob("*.py")}
    pattern = r"(from|import) (hydra|omegaconf)\b"
    assert [name for name in sources if re.search(pattern, sources[name])] == ["hydra_adapter.py"]


def test_a_config_dir_adds_entries(tmp_path):
    (tmp_path / "method").mkdir()
    (tmp_path / "method/mine.yaml").write_text("# @package _global_\ngmm: {M: 7}\n")
    composed = command_values(Arguments("train", ["method=mine"], config_dir=tmp_path))
    assert composed["gmm"]["M"] == 7


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("trian", "Choose one of: train"),
        ("train gmm.m=3", "Did you mean gmm.M?"),
        ("train featur=ema", "Did you mean feature?"),
        ("train feature=emma", " ema, ema_distance,"),
        ("train gmm.M=many", "whole number"),
        ("train gmm.M=1,2", "sweep with train -m"),
        ("train f0.source_range=[60", "can't be read"),
        ("train out=my run", "put quotes around"),
        ("train device=gpu", "cuda:N"),
        ("train -m device=cpu,cuda", "is not known"),
        ("train plugins=absent.py", "no such file"),
        ("train mapper=mine", "needs plugins="),
        ("train overwrite=maybe", "true or false"),
        ("train out=", "is empty"),
        ("train --gmm 3", "key=value"),
        ("train corpus=folders corpus.source=a corpus.target=b", "no such file or folder"),
        ("convert input=a.wav", "model= needs a value"),
        ("convert model=run input=a.wav", "no such model"),
        ("convert model=run input=a.wav strength=0,3", "strength=3 must be from 0 to 2"),
        ("convert model=run input=a.wav strength=1,1.0", "different values"),
        ("convert model=run input=a.wav loudness=23", "from -60 to -5"),
        ("convert model=run input=a.wav out_rate=44", "from 8000"),
        ("convert model=run input=a.wav out_format=mp3", "wav, wav24, flac, flac24"),
        ("export input=a.wav format=xls", "csv, mview, wav"),
        ("report", "vtorch report DIR"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(vtorch, tmp_path, words, advice):
    result = vtorch(*words.split())
    assert result.status == 1
    assert advice in result.err
    assert result.err.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_help_lists_every_setting(vtorch):
    text = vtorch("train", "--help").out
    assert all(f"{key}=" in text for key in dotted(Settings.create().values()))
    assert re.search(r"gmm.M=32 +components\n", text)
    assert "plugins=[]" in text
    text = vtorch("convert", "-h").out
    names = [field.name.replace("layout", "ema") for field in fields(ConversionSettings)]
    assert all(f"{name}=" in text for name in names)
    assert all(f"vtorch {name}" in vtorch(name, "--help").out for name in COMMANDS)


def test_help_and_mistakes_load_no_torch_and_no_launcher(tmp_path):
    code = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from vtorch.cli import run
for command in {list(COMMANDS)}:
    assert run([command, "--help"]) == 0
    assert run([command, "typo=1"]) == 1
assert run(["train", "gmm.M=0"]) == run(["train", "-m", "gmm.M=0,1"]) == 1
assert not {{"torch", "scipy", "joblib", "submitit", "ray", "optuna"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
