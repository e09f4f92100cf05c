"""`vtorch evaluate`: any systems' audio against the target speaker's recordings."""

import logging
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import command_values, listed, out_folder
from vtorch.corpus import Pair, Recording, find_recordings, pair_recordings
from vtorch.corpus.folders import SYNTHETIC_NOTE
from vtorch.corpus.names import some_of
from vtorch.corpus.splits import grouped
from vtorch.errors import DataError, SettingsError
from vtorch.evaluate.statistics import FEWEST_GROUPS
from vtorch.evaluate.systems import HEADERS, Contrast, contrasts, csv_rows
from vtorch.files.tables import write_csv
from vtorch.settings.config import require
from vtorch.study.tables import aligned, interval_text
from vtorch.study.values import Machine, take

if TYPE_CHECKING:
    from vtorch.evaluate.audio import AudioScore

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    converted: tuple[Path, ...]
    target: Path
    group: str | None
    out: str | None
    overwrite: bool

    def __post_init__(self) -> None:
        require(
            0 < len(self.converted) == len(set(self.converted)),
            "Give each system's folder once, as in 'converted=[a,b]'.",
        )


def main(arguments: Arguments) -> None:
    values = command_values(arguments)
    if isinstance(typed := values["converted"], str):
        values["converted"] = [typed] if Path(typed).expanduser().exists() else listed(typed)
    asked, machine = take(Evaluation, values), take(Machine, values)
    out = out_folder(asked.out, "", "evaluate")
    for name in HEADERS:
        require(
            asked.overwrite or not (out / name).exists(),
            f"{out}: already holds {name}. Choose another out=, or add overwrite=true.",
        )
    target = find_recordings(asked.target)
    systems = {str(folder): _pairs(folder, target, asked.group) for folder in asked.converted}

    from vtorch.evaluate.audio import evaluate_audio

    scores, workspace = {}, machine.workspace()
    for system, pairs in systems.items():
        try:
            score = scores[system] = evaluate_audio(pairs, workspace)
        except DataError as error:
            raise DataError(f"{system}: {error}") from error
        for name, reason in score.left_out.items():
            logger.warning("Not scored in %s: %s: %s.", system, name, reason)
    for note in dict.fromkeys(note for score in scores.values() for note in score.notes):
        logger.warning("%s", note)
    kind = " (synthetic speech)" if (asked.target / SYNTHETIC_NOTE).exists() else ""
    _print(scores, f"{asked.target}{kind}")
    tables = csv_rows(scores)
    for name, rows in tables.items():
        if rows:
            write_csv(out / name, HEADERS[name], rows)
        else:
            (out / name).unlink(missing_ok=True)
    print(f"Wrote {', '.join(name for name in tables if tables[name])} in {out}")


def _pairs(folder: Path, target: list[Recording], group: str | None) -> list[Pair]:
    """Under the target's names, which are the same for every system."""
    converted = find_recordings(folder)
    pairs, unpaired = pair_recordings(converted, target)
    if names := [recording.name for recording in converted if recording in unpaired]:
        logger.warning(
            "Not scored in %s, having no recording of the target: %s.", folder, some_of(names, 50)
        )
    pairs = [replace(pair, name=pair.target.name, group=pair.target.name) for pair in pairs]
    try:
        return grouped(pairs, group) if group else pairs
    except re.error as error:
        raise SettingsError(f"group={group} is not a regular expression ({error}).") from error
    except SettingsError as error:
        raise SettingsError(str(error).removeprefix("corpus.")) from error


def _print(scores: dict[str, "AudioScore"], target: str) -> None:
    for system, score in scores.items():
        print(f"{system}: {score.files} sentences against {target}:")
        print(
            f"  MCD              {score.mcd:.2f} ({score.mcd_std:.2f}) dB, mean (std) over frames"
        )
        print(f"  F0 error         {score.f0_cents:.0f} cents")
        print(f"  Global variance  {score.gv_ratio:.2f} of the target's")
    if lines := [_line(each) for each in contrasts(scores)]:
        print(f"Differences in MCD (dB, paired 95% interval)\n{aligned(lines)}")
    print(f"Recipe: {score.recipe}")


def _line(contrast: Contrast) -> list[str]:
    names, shared = f"{contrast.system} minus {contrast.baseline}", f"{contrast.files} sentences"
    if (found := contrast.difference) is None:
        return [names, "", "", "no sentence is in both"]
    interval = interval_text(found) or f"no interval under {FEWEST_GROUPS} different texts"
    return [names, f"{found.db:+.3f}", interval, f"on the {shared} that both have"]
