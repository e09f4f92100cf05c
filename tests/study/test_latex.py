import re
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from vtorch.reports import latex
from vtorch.reports.latex import escaped
from vtorch.study import write_report

AWKWARD = r"[a]_&%#$ {\input ^^5c~ <|>" + '"-- Dvořák Nguyễn Иван 张 😀 &\u0315\n\n\u0301'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a_b 5% & #1", r"a\_b 5\% \& \#1"),
        (r"\x{$}", r"\textbackslash{}x\{\$\}"),
        ("[a]--", "{[}a]-{}-"),
        ("Zoë", r"Zo\"{e}"),
        ("S@ ʃə", r"S@ \textipa{S}\textipa{@}"),
        ("ɔ̃", r"\textipa{\~{O}}"),
        ("t͡ʃʰ", r"\textipa{\texttoptiebar{tS}}\textsuperscript{h}"),
        ("ễ", r"\textipa{\protect\tipaupperaccent{3}{\^{e}}}"),
        ("张", r"{\ifdefined\Umathchar 张\else[U+5F20]\fi}"),
    ],
)
def test_text_is_escaped(text, expected):
    assert escaped(text) == expected


@given(st.text())
@example(AWKWARD)
def test_nothing_is_left_that_tex_would_act_on(text):
    bare = re.sub(r"\\Umathchar [^\\]*|\\.|\$-\$", "", escaped(text))
    assert bare.isascii()
    assert not set(bare) & set("#$%&_^~\n\\")
    assert bare.count("{") == bare.count("}")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, with booktabs and tipa")
def test_the_tables_compile_whatever_the_names(tmp_path, write_run_folder):
    marked = [letter + accent for letter in "nəA" for accent in latex._ACCENTS]
    mcds, names = np.linspace(5, 6, 12), {"source": AWKWARD, "target": "*"}
    phones = dict.fromkeys([AWKWARD, *latex._IPA, *latex._TEXT, *marked], mcds)
    for feature in "mcep", "lip_distance":
        write_run_folder(feature, mcds, names, phones=phones, feature=feature)
    write_report(tmp_path)
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "tables/all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    log = (tmp_path / "all.log").read_text("latin-1")
    assert done.returncode == 0, log
    assert not re.search("Missing character|Float too large", log)
