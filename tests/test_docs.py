"""The manual's commands, examples and links work."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from vtorch.cli import run
from vtorch.cli.arguments import parse_arguments
from vtorch.cli.compose import Composer
from vtorch.corpus import write_demo_corpus

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
# The other pages' commands need a cluster, real data or a long time.
RUNNABLE = ["README.md", "docs/recordings.md", "docs/settings.md", "docs/migrating.md"]
QUICK = ["net.steps=20", "align.realignments=0", "corpus.train=6"]


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE)


def commands(page):
    text = "".join(blocks(page, "sh")).replace("\\\n", " ")
    found = re.findall(r"^ *(?:vtorch |python (train|convert)\.py)(.*)", text, re.MULTILINE)
    return [shlex.split(script + words, comments=True) for script, words in found]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A cache, and the folders that the manual calls ann, bob and new."""
    folder = tmp_path_factory.mktemp("manual")
    write_demo_corpus(recordings := folder / "recordings", sentences=8)
    (recordings / "synthetic_low").rename(recordings / "ann")
    (recordings / "synthetic_high").rename(recordings / "bob")
    (recordings / "new").mkdir()
    shutil.copy(next(recordings.glob("ann/*.wav")), recordings / "new")
    return folder


@pytest.fixture
def at_home(home, tmp_path, monkeypatch):
    (tmp_path / "recordings").symlink_to(home / "recordings")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VTORCH_CACHE", str(home / "cache"))


@pytest.mark.parametrize("page", RUNNABLE)
def test_commands_run(at_home, page):
    assert commands(page)
    for words in commands(page):
        assert run(words + QUICK * (words[0] in ("train", "study"))) == 0, words


@pytest.mark.parametrize("page", ["docs/ema.md", "docs/studies.md", "docs/figures.md"])
def test_other_commands_name_real_settings(page):
    assert commands(page)
    for command, *words in commands(page):
        assert Composer(parse_arguments(command, words)).compose(), words


@pytest.mark.parametrize("example", blocks("docs/library.md", "python"), ids=["voices", "parts"])
def test_library_examples_run(at_home, example):
    exec(example, names := {})
    assert "conversion" in names or names["second"].shape == (250, 24)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#:]+)[)#]", (ROOT / page).read_text(encoding="utf-8"))
    assert [link for link in links if not (ROOT / page).parent.joinpath(link).exists()] == []
