import subprocess
import sys

import pytest

PART = """
import vtorch
from vtorch.settings.code import code_digest
from helpers.sizes import WIDTH

@vtorch.register("mine")
class Mine:
    kind = "mapper"

    def fit(self):
        import later

print(code_digest([Mine]))
"""


@pytest.mark.parametrize(
    ("edited", "counts"),
    [("mine.py", True), ("helpers/sizes.py", True), ("later.py", True), ("plots.py", False)],
)
def test_an_edit_changes_the_digest_if_the_part_can_see_it(tmp_path, edited, counts):
    def digest():
        return subprocess.check_output([sys.executable, "-c", "import mine"], cwd=tmp_path)

    (tmp_path / "helpers").mkdir()
    files = {"mine.py": PART, "helpers/sizes.py": "WIDTH = 1\n", "later.py": "", "plots.py": ""}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    before = digest()
    (tmp_path / edited).write_text(files[edited] + "MORE = 2\n")
    assert (digest() != before) == counts
