"""`vtorch study`: a study's jobs, through the same launchers as a sweep's."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from vtorch import study
from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import Composer, Machine, plain_values, take
from vtorch.cli.launch import check_launcher, conclude, launch
from vtorch.cli.logs import logging_to_file
from vtorch.cli.planning import Data, Output
from vtorch.settings import Settings
from vtorch.settings.config import build
from vtorch.study.settings import dotted
from vtorch.study.store import failure_path, read_run

if TYPE_CHECKING:
    from vtorch import Workspace

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class StudyJob:
    plan: study.Job
    machine: Machine

    @property
    def name(self) -> str:
        return self.plan.name

    @property
    def failure_files(self) -> list[Path]:
        out = self.plan.out
        return [failure_path(out, key) for key in self.plan.results if not read_run(out, key)]

    def finished(self) -> bool:
        return not self.failure_files

    def run(self, workspace: "Workspace") -> None:
        with logging_to_file(self.plan.out / "logs" / f"{min(self.plan.results)}.log"):
            logger.info("%s", self.name)
            study.run_job(self.plan, workspace)


def main(arguments: Arguments) -> None:
    composer = Composer(replace(arguments, multirun=False))  # the study's file says what varies
    config = composer.compose()
    values = plain_values(config)
    settings = build(study.StudySettings, values["study"], "study.")
    machine = take(Machine, values)
    # Only what was typed changes the cells: the defaults would undo the study's own settings.
    changes = {
        key: value
        for key, value in dotted(take(Settings, values).values()).items()
        if key in arguments.keys
    }
    folder = take(Output, values).folder(config.hydra.sweep.dir, "study")
    check_launcher(config)
    corpus = take(Data, values).load(machine)
    jobs = [StudyJob(job, machine) for job in study.plan_study(settings, changes, corpus, folder)]
    logger.info("Study %s in %s: %d jobs to run", settings.name, folder, len(jobs))
    launch(jobs, composer, config, folder)
    conclude(jobs, folder)
