"""`make install`, with stand-ins for Python that install nothing."""

import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="it needs make")

PYTHON = """#!/bin/sh
case "$1 $2" in
  "-V ") echo "Python {version}";;
  "-m pip") echo "{version}" >> installs;;
  "-m venv") [ "$3" = --clear ] && rm -rf .venv
    mkdir -p .venv/bin; cp -n "$0" .venv/bin/python; cp -n "$0" .venv/bin/pip;;
esac
"""


@pytest.fixture
def install(tmp_path):
    for name in "Makefile", "pyproject.toml", ".python-version":
        shutil.copy(Path(__file__).parents[1] / name, tmp_path)

    def run(version=None):
        words = []
        if version:
            python = tmp_path / f"python{version}"
            python.write_text(PYTHON.format(version=version))
            python.chmod(0o755)
            words = [f"PYTHON=./{python.name}"]
        command = ["env", "-u", "MAKEFLAGS", "-u", "PYTHON", "make", "install", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("version", ["3.9.6", "3.13.1", "3.15.0"])
def test_an_unfit_python_is_refused_before_anything_is_made(install, tmp_path, version):
    done = install(version)
    assert done.returncode
    assert f"Python {version}" in done.stderr and "needs Python 3.14" in done.stderr
    assert not (tmp_path / ".venv").exists()


def test_another_python_replaces_the_old_one_and_is_then_kept(install, tmp_path):
    assert [install(each).returncode for each in ("3.14.0", "3.14.8", "3.14.8", None)] == [0] * 4
    assert (tmp_path / "installs").read_text().split() == ["3.14.0", "3.14.8"]
