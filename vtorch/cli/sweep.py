"""`vtorch train -m`: a run for each combination of values, resumable in one folder."""

import json
import logging
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from omegaconf import DictConfig

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import Composer, Machine, plain_errors, plain_values, take
from vtorch.cli.jobs import attempt
from vtorch.cli.launch import check_launcher, conclude, hydra_context, launch
from vtorch.cli.logs import logging_to_file
from vtorch.cli.planning import Data, Output, Planner
from vtorch.cli.report import print_report
from vtorch.files.atomic import write_atomically
from vtorch.runs import CONFIG, FAILURE, LOG, METRICS, Run, claimed
from vtorch.settings.config import require
from vtorch.study.store import MANIFEST, key_of

if TYPE_CHECKING:
    from vtorch import Workspace

logger = logging.getLogger(__name__)

MOST_JOBS = 10_000


@dataclass(frozen=True)
class SweepJob:
    plan: Run
    folder: Path
    machine: Machine
    swept: str = ""  # the values that set it apart in its sweep

    @classmethod
    def planned(cls, values: Mapping[str, Any], planner: Planner, sweep: Path) -> "SweepJob":
        """Its folder is named after its settings, so it is found again if the sweep grows."""
        plan = planner.plan(values)
        settings = plan.settings
        data = json.dumps(asdict(take(Data, values)), default=_whole_path)
        label = f"{settings.method}-{settings.feature}-M{settings.gmm.M}-seed{settings.seed}"
        name = f"{label}-{key_of(settings.values(), data)[:8]}"
        return cls(plan, sweep / name, take(Machine, values))

    @property
    def name(self) -> str:
        return f"{self.folder.name} {self.swept}".rstrip()

    @property
    def failure_files(self) -> list[Path]:
        return [self.folder / FAILURE]

    def finished(self) -> bool:
        return self.plan.finished_in(self.folder) is not None

    def reset(self) -> None:
        """Mark the job as waiting, so that no report shows an outdated result or failure."""
        for name in (METRICS, FAILURE):
            (self.folder / name).unlink(missing_ok=True)
        write_atomically(self.folder / CONFIG, self.plan.config)

    def run(self, workspace: "Workspace") -> None:
        # A job from an earlier start of the sweep may still be running, or have just finished.
        with claimed(self.folder, wait=True), logging_to_file(self.folder / LOG):
            try:
                if not self.finished():
                    with _one_thread():
                        self.plan.execute(self.folder, workspace)
            except Exception:
                logger.exception("The job failed.")
                raise


def sweep(arguments: Arguments) -> None:
    composer = Composer(arguments)
    config = composer.compose(sweep=True)
    output = take(Output, plain_values(config))
    folder = output.folder(config.hydra.sweep.dir, "sweep")
    for name, kind in (METRICS, "single run"), (MANIFEST, "study"):
        require(not (folder / name).exists(), f"{folder}: holds a {kind}. Choose another out=.")
    check_launcher(config)
    if config.hydra.runtime.choices["hydra/sweeper"] != "basic":
        _search(composer, config, folder)
        return
    jobs = _grid(composer, config, folder)
    waiting = [job for job in jobs if output.overwrite or not job.finished()]
    logger.info("%d jobs in %s; %d already finished", len(jobs), folder, len(jobs) - len(waiting))
    for job in waiting:
        job.reset()
    launch(waiting, composer, config, folder)
    conclude(jobs, folder)


def _grid(composer: Composer, config: DictConfig, folder: Path) -> list[SweepJob]:
    """Every job, checked. Combinations that come to the same settings are one job."""
    words = [f"{key}={value}" for key, value in (config.hydra.sweeper.params or {}).items()]
    with plain_errors():
        overrides = OverridesParser.create(composer.loader).parse_overrides(
            words + composer.overrides
        )
        sizes = {
            override.key_or_group: len(
                list(islice(override.sweep_string_iterator(), MOST_JOBS + 1))
            )
            for override in overrides
            if override.is_discrete_sweep()
        }
        require(math.prod(sizes.values()) <= MOST_JOBS, f"A sweep may have {MOST_JOBS:,} jobs.")
        [combinations] = BasicSweeper.split_arguments(overrides, None)
    planner, jobs = Planner(), {}
    for combination in combinations:
        job = SweepJob.planned(plain_values(composer.compose(combination)), planner, folder)
        words = [word.lstrip("+") for word in combination]
        swept = " ".join(word for word in words if re.split("[=@]", word)[0] in sizes)
        jobs[job.folder] = replace(job, swept=f"({swept})" if swept else "")
    if repeats := len(combinations) - len(jobs):
        logger.warning("%d combinations repeat another's settings and data; run once.", repeats)
    return list(jobs.values())


def _search(composer: Composer, config: DictConfig, folder: Path) -> None:
    """Let a sweeper such as Optuna's choose the jobs, each of which returns its MCD."""
    plan = Planner().plan(plain_values(config))
    require(bool(plan.test.pairs), "A search needs held-out sentences. Set corpus.test.")
    context = hydra_context(composer, config, folder)
    sweeper = Plugins.instance().instantiate_sweeper(
        hydra_context=context, task_function=search_trial, config=config
    )
    try:
        sweeper.sweep([word for word in composer.overrides if not word.startswith("hydra")])
    finally:
        if any(folder.glob(f"*/{CONFIG}")):
            print_report(folder)
    for best in folder.glob("optimization_results.yaml"):
        print(best.read_text(encoding="utf-8").replace("++", ""), end="")
    failed = sorted(file.parent.name for file in folder.glob(f"*/{FAILURE}"))
    require(not failed, f"Some trials failed, each with a {FAILURE}: {', '.join(failed)}")


def search_trial(config: DictConfig) -> float:
    folder = Path(HydraConfig.get().sweep.dir)
    job = SweepJob.planned(plain_values(config), Planner(), folder)
    if not job.finished():
        job.reset()
        if error := attempt(job):
            raise error
    return float(json.loads((job.folder / METRICS).read_bytes())["mcd"])


@contextmanager
def _one_thread() -> Iterator[None]:
    """The same figures under every launcher, however many cores it gives a job.

    Rounding depends on the number of threads, and training magnifies it as it does a new seed.
    """
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _whole_path(path: Path) -> str:
    """One spelling for each place. A speaker's name in a shipped corpus stays as it is."""
    return str(path.resolve() if path.exists() else path)
