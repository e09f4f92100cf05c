"""`vtorch evaluate`: any systems' audio or EMA against the target speaker's recordings."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import command_values, listed, out_folder
from vtorch.corpus import Pair, Recording, find_movements, find_recordings, pair_recordings
from vtorch.corpus.folders import is_synthetic
from vtorch.corpus.names import some_of
from vtorch.corpus.splits import grouped
from vtorch.errors import DataError, SettingsError, attempt
from vtorch.evaluate import EmaScore
from vtorch.evaluate.statistics import FEWEST_GROUPS
from vtorch.evaluate.systems import (
    EMA_HEADERS,
    HEADERS,
    Contrast,
    contrasts,
    csv_rows,
    ema_csv_rows,
)
from vtorch.files.audio import has_embedded_audio
from vtorch.files.ema import EMA_SUFFIXES, EmaLayout
from vtorch.files.tables import write_csv
from vtorch.reports.tables import aligned, interval_text
from vtorch.settings.config import require
from vtorch.study.values import Machine, take

if TYPE_CHECKING:
    from vtorch.evaluate.audio import AudioScore

logger = logging.getLogger(__name__)
S = TypeVar("S", "AudioScore", EmaScore)


@dataclass(frozen=True)
class Evaluation:
    converted: tuple[Path, ...]
    target: Path
    group: str | None
    out: str | None
    overwrite: bool
    ema: EmaLayout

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
    for name in HEADERS | EMA_HEADERS:
        require(
            asked.overwrite or not (out / name).exists(),
            f"{out}: already holds {name}. Choose another out=, or add overwrite=true.",
        )
    found = {str(folder): _outputs(folder) for folder in asked.converted}
    of_ema = [system for system, (each, *_) in found.items() if _is_ema(each)]
    if 0 < len(of_ema) < len(found):
        raise DataError(
            f"{of_ema[0]}: holds EMA, and other folders audio. Score one kind at a time."
        )
    target = _movements(asked.target, asked.ema.files) if of_ema else find_recordings(asked.target)
    systems = {system: _pairs(system, own, target, asked.group) for system, own in found.items()}
    kind = " (synthetic speech)" if is_synthetic(asked.target) else ""

    if of_ema:
        from vtorch.evaluate.ema_files import evaluate_ema

        errors = _scored(systems, lambda pairs: evaluate_ema(pairs, asked.ema))
        _print_ema(errors, f"{asked.target}{kind}")
        headers, tables = EMA_HEADERS, ema_csv_rows(errors)
    else:
        from vtorch.evaluate.audio import evaluate_audio

        workspace = machine.workspace()
        scores = _scored(systems, lambda pairs: evaluate_audio(pairs, workspace))
        _print(scores, f"{asked.target}{kind}")
        headers, tables = HEADERS, csv_rows(scores)
    for name in HEADERS | EMA_HEADERS:
        if tables.get(name):
            write_csv(out / name, headers[name], tables[name])
        else:
            (out / name).unlink(missing_ok=True)
    print(f"Wrote {', '.join(name for name in tables if tables[name])} in {out}")


def _outputs(path: Path) -> list[Recording]:
    """A system's audio or, if it has none, its EMA."""
    recordings = attempt(find_recordings, path)
    if isinstance(recordings, DataError):
        if isinstance(movements := attempt(_movements, path, None), DataError):
            raise recordings
        return movements
    return _movements(path, None) if _is_ema(recordings[0]) else recordings


def _movements(path: Path, ema_files: str | None) -> list[Recording]:
    """EMA files, standing in for recordings so that they pair by name."""
    return [Recording(each.name, each.ema, each.ema) for each in find_movements(path, ema_files)]


def _is_ema(recording: Recording) -> bool:
    path = recording.audio
    return path.suffix.lower() in EMA_SUFFIXES and not has_embedded_audio(path)


def _scored(systems: dict[str, list[Pair]], evaluate: Callable[[list[Pair]], S]) -> dict[str, S]:
    scores = {}
    for system, pairs in systems.items():
        try:
            score = scores[system] = evaluate(pairs)
        except DataError as error:
            raise DataError(f"{system}: {error}") from error
        for name, reason in score.left_out.items():
            logger.warning("Not scored in %s: %s: %s.", system, name, reason)
    for note in dict.fromkeys(note for score in scores.values() for note in score.notes):
        logger.warning("%s", note)
    return scores


def _pairs(
    folder: str, converted: list[Recording], target: list[Recording], group: str | None
) -> list[Pair]:
    """Under the target's names, which are the same for every system."""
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


def _print_ema(scores: dict[str, EmaScore], target: str) -> None:
    for system, score in scores.items():
        print(f"{system}: {len(score.sentences)} sentences against {target}:")
        print(aligned(score.lines))
    print(f"Recipe: {score.recipe}")


def _line(contrast: Contrast) -> list[str]:
    names, shared = f"{contrast.system} minus {contrast.baseline}", f"{contrast.files} sentences"
    if (found := contrast.difference) is None:
        return [names, "", "", "no sentence is in both"]
    interval = interval_text(found) or f"no interval under {FEWEST_GROUPS} different texts"
    return [names, f"{found.db:+.3f}", interval, f"on the {shared} that both have"]
