"""The folder that a command writes its files to. It is checked before any work starts."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vtorch.corpus import Recording
from vtorch.corpus.demo.writing import NOTE
from vtorch.corpus.folders import SYNTHETIC_NOTE
from vtorch.corpus.names import some_of
from vtorch.corpus.recordings import OUTPUT_MARK, base_folder
from vtorch.errors import DataError, raise_together
from vtorch.files.atomic import write_atomically
from vtorch.files.audio import AUDIO_SUFFIXES
from vtorch.files.ema import EMA_SUFFIXES
from vtorch.settings.config import require

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Destination:
    input: Path
    out: Path
    overwrite: bool

    @property
    def nested(self) -> bool:
        """Whether a later search of the input would come upon the outputs."""
        searched = base_folder(self.input).resolve()
        return not self.input.is_file() and self.out.resolve().is_relative_to(searched)

    def check(
        self, inputs: Sequence[Path], outputs: Sequence[Path], also_read: Sequence[Path] = ()
    ) -> None:
        """`also_read` are further files or folders, none of whose files may be replaced."""
        out = self.out
        require(out.is_dir() or not out.exists(), f"{out}: out= must be a folder.")
        require(
            out.suffix.lower() not in AUDIO_SUFFIXES | EMA_SUFFIXES or out.is_dir(),
            f"{out}: out= is a folder, in which each output keeps its input's name.",
        )
        folders = {path.parent for path in inputs}
        if self.nested and any(each.resolve().is_relative_to(out.resolve()) for each in folders):
            raise DataError(
                f"{out}: holds input recordings, which are never replaced. Choose another out=."
            )
        # Letter case is folded because the output's file system may do so.
        counts = Counter(str(path.resolve()).casefold() for path in outputs)
        if shared := [str(path) for path in outputs if counts[str(path.resolve()).casefold()] > 1]:
            raise DataError(f"Two inputs would share an output: {some_of(shared, 4)}. Rename one.")
        existing = [path for path in outputs if path.exists()]
        within = [file for path in also_read if existing for file in (path, *path.rglob("*"))]
        originals = {_identity(path) for path in (*inputs, *within) if path.exists()}
        if same := [str(path) for path in existing if _identity(path) in originals]:
            raise DataError(f"{some_of(same, 3)}: an input is never replaced. Choose another out=.")
        if existing and not self.overwrite:
            raise DataError(
                f"{some_of([str(path) for path in existing], 3)}: already there. "
                "Choose another out=, or add overwrite=true."
            )

    def mark(self) -> None:
        """Keep the outputs from being taken for inputs."""
        if self.nested:
            write_atomically(self.out / OUTPUT_MARK, "")


def mark_origin(folder: Path, written: Sequence[Path], synthetic: bool) -> None:
    """Tell `inspect` whether what was just `written` is synthetic. A mark covers its folder."""
    ours, misleading = set(written), False
    for place in {folder, *(path.parent for path in written)}:
        if (note := place / SYNTHETIC_NOTE).exists() == synthetic:
            continue
        shown = (f for f in place.rglob("[!.]*") if f.is_file() and f.name != SYNTHETIC_NOTE)
        if any(file not in ours for file in shown):
            misleading = True
        elif synthetic:
            write_atomically(note, NOTE)
        else:
            note.unlink()
    if misleading:
        logger.warning(
            "%s: holds other files too, so these will %s as synthetic. Choose another out=.",
            folder,
            "not be shown" if synthetic else "wrongly be shown",
        )


def raise_problems(problems: Sequence[DataError], written: int) -> None:
    """If every file failed for one cause, as when a layout is lacking, it is given once."""
    causes = {str(problem).partition(": ")[2] for problem in problems}
    if not written and len(problems) > 1 and len(causes) == 1:
        raise DataError(f"{problems[0]} The same goes for {len(problems) - 1} more.")
    raise_together(problems)


def files_of(recordings: Sequence[Recording]) -> list[Path]:
    return [path for each in recordings for path in (each.audio, each.ema) if path]


def _identity(path: Path) -> tuple[int, int]:
    """The same for every name and link of one file."""
    status = path.stat()
    return status.st_dev, status.st_ino
