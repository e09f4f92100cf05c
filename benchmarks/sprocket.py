"""sprocket's own recipe, with its defaults and an F0 range found for each speaker."""

import os
import shutil
import sys
from pathlib import Path

import yaml

from benchmarks.bench import Bench
from benchmarks.data import RATE, wav_files
from benchmarks.timing import Timing, time_process
from vtorch.analysis.f0 import estimate_range
from vtorch.files.audio import read_audio

# The recipe's last step converts each file in two ways. This is the first alone.
_CONVERT = "import sys; from src import convert; convert.main(*sys.argv[1:])"
_PAIR_SETTINGS, _MODEL = "conf/pair/source-target.yml", "data/pair/source-target"


def run_sprocket(bench: Bench) -> tuple[Timing, Timing, Path] | None:
    """Training, conversion, and the folder of converted files. None without sprocket."""
    if not os.environ.get("SPROCKET_DIR"):
        return None
    root = Path(os.environ["SPROCKET_DIR"]).resolve()
    python, env = os.environ.get("SPROCKET_PYTHON", sys.executable), {"PYTHONPATH": str(root)}
    work = _prepare(bench, root / "example")
    train = [python, "run_sprocket.py", "-1", "-2", "-3", "-4", "source", "target"]
    training = time_process(train, work, env)
    places = "conf/speaker/source.yml", _PAIR_SETTINGS, "list/source_eval.list", "data/wav", _MODEL
    convert = [python, "-c", _CONVERT, "source", "target", *places]
    conversion = bench.repeat(lambda: time_process(convert, work, env))
    out = bench.folder()
    for path in wav_files(work / _MODEL / "test/source_eval"):
        path.rename(out / path.name.replace("_VC", ""))
    return training, conversion, out


def _prepare(bench: Bench, example: Path) -> Path:
    """A copy of the recipe, which keeps its data and settings beside its script."""
    work, defaults = bench.folder(), example / "conf/default"
    for folder in "list", "conf/speaker", "conf/pair":
        (work / folder).mkdir(parents=True)
    shutil.copy(example / "run_sprocket.py", work)
    shutil.copytree(example / "src", work / "src")
    shutil.copy(defaults / "pair_default.yml", work / _PAIR_SETTINGS)
    for role, training in vars(bench.train).items():
        settings = yaml.safe_load((defaults / f"speaker_default_{RATE}.yml").read_bytes())
        low, high = estimate_range([read_audio(path) for path in wav_files(training)])
        settings["f0"] = {"minf0": round(low), "maxf0": round(high)}
        (work / "conf/speaker" / f"{role}.yml").write_text(yaml.safe_dump(settings))
        parts = ("train", role, training), ("eval", f"{role}_eval", getattr(bench.test, role))
        for use, place, folder in parts:
            shutil.copytree(folder, work / "data/wav" / place)
            names = "".join(f"{place}/{path.stem}\n" for path in wav_files(folder))
            (work / "list" / f"{role}_{use}.list").write_text(names)
    return work
