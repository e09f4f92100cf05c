"""`vtorch evaluate`: any systems' audio or EMA against the target speaker's recordings."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import command_values, listed, out_folder
from vtorch.corpus import Pair, Recording, find_movements, find_recordings, pair_recordings
from vtorch.corpus.folders import is_synthetic
from vtorch.corpus.names import some_of
from vtorch.corpus.splits import grouped
from vtorch.errors import DataError, SettingsError, attempt
from vtorch.evaluate.statistics import FEWEST_GROUPS
from vtorch.evaluate.systems import TABLES, audio_tables, contrasts, ema_tables
from vtorch.evaluate.trial import NO_FILE, Trial
from vtorch.files.audio import has_embedded_audio
from vtorch.files.ema import EMA_SUFFIXES, EmaLayout
from vtorch.files.labels import LabelSettings
from vtorch.files.tables import write_csv
from vtorch.reports.tables import aligned, interval_text
from vtorch.settings.config import require
from vtorch.study.values import Machine, take

if TYPE_CHECKING:
    from vtorch.evaluate.audio import AudioScore
    from vtorch.evaluate.ema_files import EmaFileScore

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    converted: tuple[Path, ...]
    target: Path
    group: str | None
    out: str | None
    overwrite: bool
    ema: EmaLayout
    labels: LabelSettings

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
    for name in TABLES:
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
    references = _references(asked, bool(of_ema))
    systems = {
        system: _pairs(system, own, references, asked.group) for system, own in found.items()
    }
    trial = Trial(systems, [each.name for each in references])
    target = f"{asked.target}{' (synthetic speech)' if is_synthetic(asked.target) else ''}"

    if of_ema:
        from vtorch.evaluate.ema_files import score_ema

        errors = score_ema(trial, asked.ema, machine.workspace())
        _print_ema(errors, trial, target)
        tables = ema_tables(errors)
    else:
        from vtorch.evaluate.audio import score_audio

        scores = score_audio(trial, machine.workspace(), asked.labels.tier)
        _print_audio(scores, trial, target)
        tables = audio_tables(scores)
    for name in TABLES:
        if rows := tables.get(name):
            write_csv(out / name, [*rows[0]], ([row.get(key) for key in rows[0]] for row in rows))
        else:
            (out / name).unlink(missing_ok=True)
    print(f"Wrote {', '.join(tables)} in {out}")


def _outputs(path: Path) -> list[Recording]:
    """A system's audio or, if it has none, its EMA files, which then stand in for recordings."""
    recordings = attempt(find_recordings, path)
    if not (isinstance(recordings, DataError) or _is_ema(recordings[0])):
        return recordings
    if isinstance(movements := attempt(find_movements, path), DataError):
        raise recordings if isinstance(recordings, DataError) else movements
    return [Recording(each.name, each.ema, each.ema) for each in movements]


def _references(asked: Evaluation, of_ema: bool) -> dict[Recording, Recording]:
    """Each reference, under a stand-in by whose file name it pairs: EMA may lack its audio."""
    if not of_ema:
        return {each: each for each in find_recordings(asked.target)}
    return {
        Recording(each.name, each.ema): Recording(each.name, each.audio or each.ema, each.ema)
        for each in find_movements(asked.target, asked.ema.files)
    }


def _is_ema(recording: Recording) -> bool:
    path = recording.audio
    return path.suffix.lower() in EMA_SUFFIXES and not has_embedded_audio(path)


def _pairs(
    folder: str, outputs: list[Recording], references: dict[Recording, Recording], group: str | None
) -> list[Pair]:
    """Under the target's names, which are the same for every system."""
    pairs, unpaired = pair_recordings(outputs, list(references))
    if names := [recording.name for recording in outputs if recording in unpaired]:
        logger.warning(
            "Not scored in %s, having no recording of the target: %s.", folder, some_of(names, 50)
        )
    pairs = [Pair(p.target.name, p.target.name, p.source, references[p.target]) for p in pairs]
    try:
        return grouped(pairs, group) if group else pairs
    except re.error as error:
        raise SettingsError(f"group={group} is not a regular expression ({error}).") from error
    except SettingsError as error:
        raise SettingsError(str(error).removeprefix("corpus.")) from error


def _print_audio(scores: Mapping[str, "AudioScore"], trial: Trial, target: str) -> None:
    _warn(scores, trial)
    for system, score in scores.items():
        for fault in score.failed.values():
            logger.warning("Counts against %s: %s.", system, fault)
    for system, score in scores.items():
        print(_heading(system, score, target, "silence"))
        lines = [
            ["MCD", f"{score.mcd:.2f} ({score.mcd_std:.2f}) dB, mean (std) over frames"],
            ["F0 error", f"{score.f0_cents:.0f} cents"],
            ["Voicing error", f"{score.vuv_error:.1%} of frames"],
            ["Global variance", f"{score.gv_ratio:.2f} of the target's"],
        ]
        print(aligned(lines))
    lines = []
    for system, baseline, found in contrasts(scores):
        interval = interval_text(found) or f"no interval under {FEWEST_GROUPS} different texts"
        extent = f"on {len(score.sentences)} sentences"
        if any(missing := [len(scores[each].missing) for each in (system, baseline)]):
            extent += f", with {missing[0]} and {missing[1]} files missing"
        lines.append([f"{system} minus {baseline}", f"{found.db:+.3f}", interval, extent])
    if lines:
        print(f"Differences in MCD (dB, paired 95% interval)\n{aligned(lines)}")
    print(f"Recipe: {score.recipe}")


def _print_ema(scores: Mapping[str, "EmaFileScore"], trial: Trial, target: str) -> None:
    _warn(scores, trial)
    for system, score in scores.items():
        print(_heading(system, score, target, "a still track"))
        print(aligned(score.lines))
    print(f"Recipe: {score.recipe}")


def _heading(system: str, score: "AudioScore | EmaFileScore", target: str, stand_in: str) -> str:
    scored = len(score.missing.keys() - score.left_out.keys())
    heading = f"{system}: {len(score.sentences)} sentences against {target}"
    if scored:
        heading += f", of which {scored} missing and scored as {stand_in}"
    if unscored := len(score.missing) - scored:
        heading += f"; {unscored} more missing from every system, and not scored"
    return f"{heading}:"


def _warn(scores: Mapping[str, "AudioScore | EmaFileScore"], trial: Trial) -> None:
    lines = []
    for system, score in scores.items():
        faults = [why for name, why in score.left_out.items() if name in trial.tested]
        lines += [f"Left out for every system: {why.rstrip('.')}." for why in faults]
        missing = {name: why for name, why in score.missing.items() if name in trial.tested}
        if absent := [name for name, why in missing.items() if why == NO_FILE]:
            lines.append(f"Missing from {system}: {some_of(absent, 10)}.")
        unusable = [why.rstrip(".") for why in missing.values() if why != NO_FILE]
        lines += [*(f"Counts as missing: {why}." for why in unusable), *score.notes]
    for line in dict.fromkeys(lines):
        logger.warning("%s", line)
