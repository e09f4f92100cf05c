"""`vtorch evaluate`: any systems' audio or EMA against the target speaker's recordings."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import command_values, listed, out_folder
from vtorch.cli.report import print_report
from vtorch.corpus import Pair, Recording, find_ema_files, find_recordings, pair_recordings
from vtorch.corpus.folders import is_synthetic
from vtorch.corpus.names import some_of
from vtorch.errors import DataError, attempt
from vtorch.evaluate.evaluation_set import NO_FILE, UNTESTED, EvaluationSet, groups_of
from vtorch.evaluate.statistics import FEWEST_GROUPS
from vtorch.evaluate.systems import TABLES, audio_tables, contrasts, ema_tables
from vtorch.files.audio import has_embedded_audio
from vtorch.files.ema import EMA_SUFFIXES, EmaLayout
from vtorch.files.labels import LabelSettings
from vtorch.files.tables import write_csv
from vtorch.judges.scores import Observation
from vtorch.judges.settings import JudgeSettings
from vtorch.reports.judged import JUDGED_TABLES
from vtorch.reports.tables import aligned, interval_text
from vtorch.results.observations import EVALUATION, distortions, save_evaluation
from vtorch.settings.config import require
from vtorch.study.values import Machine, take

if TYPE_CHECKING:
    from vtorch.evaluate.audio import AudioScore
    from vtorch.evaluate.systems import SystemScore

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    converted: tuple[Path, ...]
    target: Path
    source: Path | None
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
    judging = take(JudgeSettings, values)
    for name in (*TABLES, *JUDGED_TABLES, EVALUATION):
        require(
            asked.overwrite or not (out / name).exists(),
            f"{out}: already holds {name}. Choose another out=, or add overwrite=true.",
        )
    require(
        (out / EVALUATION).exists() or not (out / "report.html").exists(),
        f"{out}: holds the report of something else. Choose another out=.",
    )
    found = {str(folder): _outputs(folder) for folder in asked.converted}
    of_ema = [system for system, (each, *_) in found.items() if _is_ema(each)]
    if 0 < len(of_ema) < len(found):
        raise DataError(
            f"{of_ema[0]}: holds EMA, and other folders audio. Score one kind at a time."
        )
    require(not (of_ema and judging.judges), "judges= needs audio, and these folders hold EMA.")
    target = f"{asked.target}{' (synthetic speech)' if is_synthetic(asked.target) else ''}"
    files: list[Observation] = []
    notes, tables, parallel, workspace = [], {}, True, machine.workspace()
    if judging.judges:
        from vtorch.judges.judging import judge

        options = {"group": asked.group, "workspace": workspace, **asdict(judging)}
        judged = judge(found, asked.target, asked.source, **options)
        files, notes, parallel = judged.files, judged.notes, judged.parallel
    if not parallel:
        notes.append(f"There is no MCD, as {asked.target} doesn't hold the converted sentences.")
    elif of_ema:
        from vtorch.evaluate.ema_files import score_ema

        errors = score_ema(_test_set(asked, found, True), asked.ema, workspace)
        _print(errors, target, "a still track")
        tables = ema_tables(errors)
    else:
        from vtorch.evaluate.audio import score_audio

        scores = score_audio(_test_set(asked, found, False), workspace, asked.labels.tier)
        _print(scores, target, "silence")
        _print_differences(scores)
        tables = audio_tables(scores)
        files += (o for each in scores.items() for o in distortions(*each, "of the audio"))
    for name in TABLES:
        if rows := tables.get(name):
            write_csv(out / name, [*rows[0]], ([row.get(key) for key in rows[0]] for row in rows))
        else:
            (out / name).unlink(missing_ok=True)
    save_evaluation(out, [each._replace(pair=f"conversion to {target}") for each in files], notes)
    if judging.judges or (out / "report.html").exists():  # which must not outlive its figures
        print_report(out)
    if tables:
        print(f"Wrote {', '.join(tables)} in {out}")


def _test_set(asked: Evaluation, found: dict[str, list[Recording]], of_ema: bool) -> EvaluationSet:
    references = _references(asked, of_ema)
    systems = {name: _pairs(name, own, references, asked.group) for name, own in found.items()}
    return EvaluationSet(systems, [each.name for each in references])


def _outputs(path: Path) -> list[Recording]:
    """A system's audio or, if it has none, its EMA files, which then stand in for recordings."""
    recordings = attempt(find_recordings, path)
    if not (isinstance(recordings, DataError) or _is_ema(recordings[0])):
        return recordings
    if isinstance(movements := attempt(find_ema_files, path), DataError):
        raise recordings if isinstance(recordings, DataError) else movements
    return [Recording(each.name, each.ema, each.ema) for each in movements]


def _references(asked: Evaluation, of_ema: bool) -> dict[Recording, Recording]:
    """Each reference, under a stand-in by whose file name it pairs: EMA may lack its audio."""
    if not of_ema:
        return {each: each for each in find_recordings(asked.target)}
    return {
        Recording(each.name, each.ema): Recording(each.name, each.audio or each.ema, each.ema)
        for each in find_ema_files(asked.target, asked.ema.files)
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
    groups = groups_of({p.target.name: p.target.name for p in pairs}, group)
    return [
        Pair(p.target.name, groups[p.target.name], p.source, references[p.target]) for p in pairs
    ]


def _print(scores: Mapping[str, "SystemScore"], target: str, stand_in: str) -> None:
    for line in dict.fromkeys(line for each in scores.items() for line in _warnings(*each)):
        logger.warning("%s", line)
    for system, score in scores.items():
        heading = f"{system}: {len(score.sentences)} sentences against {target}"
        if scored := len(score.missing.keys() - score.left_out.keys()):
            heading += f", of which {scored} missing and scored as {stand_in}"
        if unscored := len(score.missing) - scored:
            heading += f"; {unscored} more missing from every system, and not scored"
        print(f"{heading}:\n{aligned(score.lines)}")
    print(f"Recipe: {score.recipe}")


def _warnings(system: str, score: "SystemScore") -> Iterator[str]:
    if absent := [name for name, why in score.missing.items() if why == NO_FILE]:
        yield f"Missing from {system}: {some_of(absent, 10)}."
    for fate, files in (
        ("Left out for every system", score.left_out),
        ("Counts as missing", score.missing),
    ):
        faults = (why for why in files.values() if why not in (NO_FILE, UNTESTED))
        yield from (f"{fate}: {why.rstrip('.')}." for why in faults)
    yield from score.notes


def _print_differences(scores: Mapping[str, "AudioScore"]) -> None:
    lines = []
    for system, baseline, found in contrasts(scores):
        interval = interval_text(found) or f"no interval under {FEWEST_GROUPS} different texts"
        extent = f"on {len(scores[system].sentences)} sentences"
        if any(missing := [len(scores[each].missing) for each in (system, baseline)]):
            extent += f", with {missing[0]} and {missing[1]} files missing"
        lines.append([f"{system} minus {baseline}", f"{found.db:+.3f}", interval, extent])
    if lines:
        print(f"Differences in MCD (dB, paired 95% interval)\n{aligned(lines)}")
