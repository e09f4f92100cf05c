import subprocess
import sys
from pathlib import Path

from vtorch.corpus import write_demo_corpus


def test_the_benchmarks_run_and_their_checks_pass(tmp_path):
    """No time is asserted. The GPU's group runs on the CPU, so that it stays ready."""
    write_demo_corpus(tmp_path / "demo", sentences=8)
    for path in sorted(tmp_path.glob("demo/*/*.wav")):
        number = int(path.stem[-3:])
        folder = tmp_path / ("train" if number <= 6 else "test") / path.parent.name
        folder.mkdir(parents=True, exist_ok=True)
        path.rename(folder / f"{number}.wav")
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks", tmp_path, "--quick", "--only", "dtw", "mlpg", "gpu"],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(work in done.stdout for work in ("| DTW", "| MLPG", "x real time"))
