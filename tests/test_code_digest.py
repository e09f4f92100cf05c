import ast
import importlib
import io
import sys
import tokenize

import pytest

from vtorch.analysis.analyser import Analyser
from vtorch.settings import code
from vtorch.settings.code import code_digest
from vtorch.synthesize.learned import Learned

PART = """
from own_helpers.sizes import WIDTH

class Mine:
    def fit(self):
        import later
"""
LAYOUT = {tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT}


@pytest.mark.parametrize(
    ("edited", "added", "counts"),
    [
        ("my_parts.py", "MORE = 2\n", True),
        ("my_parts.py", '"""What it is."""  # and why\n', False),
        ("own_helpers/sizes.py", "MORE = 2\n", True),
        ("later.py", "MORE = 2\n", True),
        ("plots.py", "MORE = 2\n", False),
    ],
)
def test_an_edit_changes_the_digest_if_a_users_part_can_see_it(
    tmp_path, monkeypatch, edited, added, counts
):
    def digest():
        sys.modules.pop("my_parts", None)
        return code_digest(importlib.import_module("my_parts").Mine)

    (tmp_path / "own_helpers").mkdir()
    files = {"my_parts.py": PART, "own_helpers/sizes.py": "WIDTH = 1\n"}
    for name, text in (files | {"later.py": "", "plots.py": ""}).items():
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    before = digest()
    (tmp_path / edited).write_text(added + files.get(edited, ""))
    assert (digest() != before) == counts


@pytest.fixture
def voided(monkeypatch):
    """Which of the features, the vocoder and finished jobs some change voids."""

    def forget():
        for remembering in code._scanned, code._reached_digest, code._job_digest:
            remembering.cache_clear()

    def digests():
        forget()
        roots = {"features": [Analyser], "vocoder": [Learned], "jobs": []}
        return {name: code_digest(*each) for name, each in roots.items()}

    before = digests()
    yield lambda: {name for name, digest in digests().items() if digest != before[name]}
    monkeypatch.undo()
    forget()


@pytest.mark.parametrize(
    ("module", "added", "results"),
    [
        ("analysis.mcep", "MORE = 2\n", {"features", "vocoder", "jobs"}),
        ("analysis.mcep", "\n# a remark\n\n", set()),
        ("analysis.mcep", 'MORE = "# no remark"\n', {"features", "vocoder", "jobs"}),
        ("synthesize.learned", "MORE = 2\n", {"vocoder", "jobs"}),
        ("model.mappers.tree", "MORE = 2\n", {"jobs"}),  # named by a string alone
        ("study.run", "MORE = 2\n", {"jobs"}),
        ("study.launch", "MORE = 2\n", set()),
        ("reports.latex", "MORE = 2\n", set()),
        ("cli.train", "MORE = 2\n", set()),
    ],
)
def test_an_edit_voids_only_what_it_can_change(voided, monkeypatch, module, added, results):
    name, sources = f"vtorch.{module}", code._sources()
    monkeypatch.setitem(sources, name, sources[name] + added.encode())
    assert voided() == results


def test_a_library_voids_only_what_uses_it(voided, monkeypatch):
    version = code._version
    monkeypatch.setattr(code, "_version", lambda name: version(name) + "+" * (name == "sklearn"))
    assert voided() == {"jobs"}
    monkeypatch.setattr(code, "_version", lambda name: version(name) + "+" * (name == "pysptk"))
    assert "features" in voided()


def test_scanning_agrees_with_pythons_own_parser():
    def tokens(text, skipped=()):
        every = tokenize.generate_tokens(io.StringIO(text).readline)
        kept = (each for each in every if each.type not in LAYOUT and each.start[0] not in skipped)
        return [each.string.split() for each in kept]

    for module, source in code._sources().items():
        scanned, imported = code._scanned(module)
        docstrings = set()
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                docstrings |= {node.body[0].lineno} if ast.get_docstring(node) else set()
            elif isinstance(node, ast.Import):
                assert {each.name for each in node.names} <= imported, module
            elif isinstance(node, ast.ImportFrom):
                assert {f"{node.module}.{each.name}" for each in node.names} <= imported, module
        if module.startswith(("vtorch.settings", "vtorch.cli.compose", "vtorch.corpus.ema")):
            # These have the oddest strings.
            assert tokens(scanned) == tokens(source.decode(), docstrings), module
