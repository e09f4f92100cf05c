"""The manual's commands, examples and links work."""

import ast
import re
import shlex
import shutil
from dataclasses import fields
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import pytest

from vtorch.cli import run
from vtorch.cli.arguments import parse_arguments
from vtorch.cli.compose import compose
from vtorch.cli.usage import COMMANDS, setting_names
from vtorch.corpus import CorpusSettings, write_demo_corpus
from vtorch.errors import SettingsError
from vtorch.files.ema import EmaLayout
from vtorch.settings.config import PACKAGE, build
from vtorch.study import StudySettings
from vtorch.study.values import take_settings

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
# The other pages' commands need a cluster, real data or a long time.
RUNNABLE = ["README.md"]
RUNNABLE += [
    f"docs/{name}.md" for name in ("recordings", "stimuli", "settings", "migrating", "parts")
]
QUICK = ["net.steps=20", "align.realignments=0", "corpus.train=6"]
QUICK += ["learned.steps=2", "room.steps=2"]
GROUPS = {
    "corpus": CorpusSettings,
    "ema": EmaLayout,
    "target_ema": EmaLayout,
    "study": StudySettings,
}
# The commands whose users meet the messages of these parts of the package.
AUDIENCES = {f"cli/{name}.py": [name] for name in COMMANDS if name != "report"}
AUDIENCES |= {"conversion": ["convert"], "files/ema": ["train", "inspect", "convert"]}


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE)


def mentioned(page):
    """Every command with settings, in a block of any kind or within a sentence."""
    text = (ROOT / page).read_text(encoding="utf-8").replace("\\\n", " ")
    start = rf"(?:^ *|`)(?:vtorch ({'|'.join(COMMANDS)})|python (train|convert)\.py) "
    found = re.findall(start + r"([^`\n]*=[^`\n]*)", text, re.MULTILINE)
    return [shlex.split(f"{name}{script} {words}", comments=True) for name, script, words in found]


def check_settings(command, *words):
    """All that the command checks before it opens any data."""
    words = [word for word in words if not word.startswith("init=")]  # that would open a model
    config = compose(parse_arguments(command, words))
    grid = config.sweeper == "basic"
    for _, values in islice(config.combinations(), 2) if grid else [("", config.values)]:
        for key in values.keys() & GROUPS.keys():
            if values[key] is not None:
                build(GROUPS[key], values[key], f"{key}.")
        if "method" in values:
            take_settings(values)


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
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VTORCH_CACHE", str(home / "cache"))


@pytest.mark.parametrize("page", RUNNABLE)
def test_commands_run(at_home, page):
    assert commands(page)
    for words in commands(page):
        assert run(words + QUICK * (words[0] in ("train", "study"))) == 0, words


@pytest.mark.parametrize("page", PAGES)
def test_all_commands_name_real_settings(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    if page == "docs/studies.md":
        Path("sizes.yaml").write_text(blocks(page, "yaml")[0])
    for words in mentioned(page):
        if "hydra/sweeper=optuna" not in words or find_spec("optuna"):
            check_settings(*words)


@pytest.mark.parametrize(
    "command",
    [
        "train corpus.tpyo=1",
        "train -m seed=0,1 corpus.tpyo=1,2",
        "study study.tpyo=1",
        "inspect input=a ema.tpyo=1",
        "convert model=a input=b tpyo=1",
    ],
)
def test_a_mistyped_key_would_be_caught(command, tmp_path):
    (page := tmp_path / "page.md").write_text(f"Run `vtorch {command}`.\n\n    vtorch {command}\n")
    assert len(mentioned(page)) == 2
    with pytest.raises(SettingsError, match="tpyo is not a setting"):
        check_settings(*mentioned(page)[0])


def advised(path):
    """The `key=` words in a module's messages, each with whether that one speaks of training."""
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    texts = [n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings]
    texts = [text for text in texts if "array" not in str(text)]  # those are for Python
    return {
        (key, "train" in text.lower())
        for text in texts
        if isinstance(text, str) and " " in text
        for key in re.findall(r"(?<![\w.\-/(])(?!key=|hydra|src=)([a-z][\w.]*)=(?!=)", text)
    }


def test_the_settings_that_messages_advise_exist():
    known = {}
    for command in COMMANDS.keys() - {"report"}:
        names = known[command] = set(setting_names(command))
        names |= {f"{key}.{f.name}" for key in names & GROUPS.keys() for f in fields(GROUPS[key])}
    anywhere = set().union(*known.values())
    wrong = []
    for path in PACKAGE.rglob("*.py"):
        name = path.relative_to(PACKAGE).as_posix()
        readers = [c for part in AUDIENCES if name.startswith(part) for c in AUDIENCES[part]]
        for key, of_training in advised(path):
            key = "shift" if key.startswith("shift.") else key  # which takes any coordinate
            if key not in anywhere:
                wrong.append(f"{name}: {key}=")
            elif not (of_training and key in known["train"]):
                wrong += [f"{name}: {key}= in {c}" for c in readers if key not in known[c]]
    assert not wrong


@pytest.mark.parametrize("example", blocks("docs/library.md", "python"), ids=["voices", "parts"])
def test_library_examples_run(at_home, example):
    exec(example, names := {})
    assert "conversion" in names or names["second"].shape == (250, 24)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#:]+)[)#]", (ROOT / page).read_text(encoding="utf-8"))
    assert [link for link in links if not (ROOT / page).parent.joinpath(link).exists()] == []
