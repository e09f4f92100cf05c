import os
import subprocess
import sys
import zipfile
from pathlib import Path

from vtorch.corpus import write_demo_corpus

# One process, since importing torch takes longer than the commands do.
PROGRAM = """
import vtorch.cli as cli
print(cli.__file__)
corpus = "corpus=folders corpus.source=synthetic_low corpus.target=synthetic_high"
quick = "gmm.M=2 net.steps=20 learned.steps=2 room.steps=2"
assert cli.run(f"train {corpus} {quick} out=run".split()) == 0
assert cli.run("convert model=run input=synthetic_low out=converted".split()) == 0
assert cli.run(["report", "run"]) == 0
"""


def test_the_wheel_trains_and_converts_outside_the_checkout_with_no_warning(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path]
    subprocess.run([*build, Path(__file__).parents[1]], check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    assert (site / "vtorch/py.typed").exists()
    write_demo_corpus(tmp_path, sentences=5)

    done = subprocess.run(
        [sys.executable, "-c", PROGRAM],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site), "VTORCH_CACHE": str(tmp_path / "cache")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(site))
    assert "warn" not in done.stderr.lower()
    assert len(list(tmp_path.glob("converted/*.wav"))) == 5
