"""FestVox's own scripts, with their defaults."""

import os
import shutil
from functools import cache
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.data import wav_files
from benchmarks.timing import Timing, time_process
from vtorch.settings.config import require

_MODEL = "param/source-target_param.list"
_CONVERT_EACH = 'for f in in/*.wav; do csh -f "$1" "$2" "$3" "$f" "out/${f#in/}"; done'


@cache  # two groups race against it
def run_festvox(bench: Bench) -> tuple[Timing, Timing, Path] | None:
    """Training, conversion, and the folder of converted files. None without FestVox."""
    if not os.environ.get("FESTVOXDIR"):
        return None
    root = Path(os.environ["FESTVOXDIR"]).resolve()
    scripts, programs = root / "src/vc/scripts", root / "src/vc/src"
    env = {"FESTVOXDIR": str(root), "ESTDIR": os.environ.get("ESTDIR", "/usr"), "LANG": "C"}
    work = bench.folder()
    (work / "list").mkdir()
    (work / "out").mkdir()
    shutil.copytree(bench.test.source, work / "in")
    for role, folder in vars(bench.train).items():
        shutil.copytree(folder, work / "wav" / role)
        names = "".join(f"{role}/{path.stem}\n" for path in wav_files(folder))
        (work / "list" / f"{role}_tr.list").write_text(names)

    # The scripts' exit status says nothing of their success, so their files are looked for.
    train = ["csh", "-f", scripts / "VCTrain", "train", "source", "target"]
    training = time_process(train, work, env, status=None)
    require((work / _MODEL).exists(), f"FestVox trained no model:\n{training.result[-2000:]}")
    convert = ["sh", "-c", _CONVERT_EACH, "sh", scripts / "VConv.csh", programs, _MODEL]
    conversion = bench.repeat(lambda: time_process(convert, work, env, status=None))
    complete = len(wav_files(work / "out")) == len(bench.test)
    require(complete, f"FestVox left files unconverted:\n{conversion.result[-2000:]}")
    return training, conversion, work / "out"
