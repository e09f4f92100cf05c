"""Running a study's jobs."""

import logging
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vtorch.conversion.settings import ConversionSettings
from vtorch.corpus import Corpus
from vtorch.errors import DataError, TrainingError, VtorchError
from vtorch.files.atomic import write_atomically
from vtorch.files.audio import read_audio, write_audio
from vtorch.settings import Settings
from vtorch.study.plan import Job, plan_study
from vtorch.study.report import write_report
from vtorch.study.settings import StudySettings
from vtorch.study.store import Run, failure_path, key_of, write_run

if TYPE_CHECKING:
    from vtorch import Converter, Workspace

logger = logging.getLogger(__name__)


def run_study(
    study: StudySettings,
    corpus: Corpus,
    out: Path,
    workspace: "Workspace | None" = None,
    changes: Mapping[str, Any] | None = None,
) -> str:
    """Run what is unfinished, one job at a time, write the report and return its summary.

    A failed job doesn't stop the others: the report shows it, and then TrainingError is raised.
    """
    from vtorch import Workspace

    jobs = plan_study(study, changes or {}, corpus, out)
    workspace = workspace or Workspace()
    failures = []
    for number, job in enumerate(jobs, 1):
        logger.info("[%d/%d] %s", number, len(jobs), job.name)
        try:
            run_job(job, workspace)
        except Exception as error:
            failures.append(f"{job.name}: {error}")
            logger.error("Failed: %s", error, exc_info=not isinstance(error, VtorchError))
    summary = write_report(out)
    if failures:
        raise TrainingError(
            f"{len(failures)} of {len(jobs)} jobs failed; {Path(out) / 'report.html'} shows them "
            f"and the other results. Run again to retry. The first was {failures[0]}"
        )
    return summary


def run_job(job: Job, workspace: "Workspace") -> None:
    """Train once and write each result. A failure is recorded for the report, then raised."""
    from vtorch import train

    errors: list[Exception] = []
    with _recording_failure(job.out, job.results, errors):
        converter = train(job.train, next(iter(job.results.values())), workspace)
        for key, settings in job.results.items():
            with _recording_failure(job.out, [key], errors):
                score = converter.score(job.test, workspace, generation=settings.generation)
                first = score.sentences[0].name
                sample = _write_sample(job, converter, first, key, settings) if job.sample else {}
                write_run(job.out, key, Run(score, dict(converter.left_out), sample))
    if errors:
        raise errors[0]


@contextmanager
def _recording_failure(out: Path, keys: Iterable[str], errors: list[Exception]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        errors.append(error)
        cause = str(error) if isinstance(error, VtorchError) else repr(error)
        for key in keys:
            text = f"{' '.join(cause.split())}\n\n{traceback.format_exc()}"
            write_atomically(failure_path(out, key), text)


def _write_sample(
    job: Job, converter: "Converter", name: str, key: str, settings: Settings
) -> dict[str, str]:
    """Convert the test sentence `name`. Cells share the copies of its two recordings."""
    pair = next(pair for pair in job.test.pairs if pair.name == name)
    options = ConversionSettings(generation=settings.generation, synthesis=settings.synthesis)
    [(_, conversion)] = converter.convert_all([pair.source], options)
    if isinstance(conversion, DataError):
        logger.warning("No sample: %s", conversion)
        return {}
    sample = {"name": name, "converted": f"samples/{key}.wav"}
    write_audio(job.out / sample["converted"], conversion.audio)
    for role, recording in ("source", pair.source), ("target", pair.target):
        sample[role] = f"samples/{key_of(job.data, name, role)}.wav"
        if not (job.out / sample[role]).exists():
            write_audio(job.out / sample[role], read_audio(recording.audio, recording.channel))
    return sample
