"""`vtorch study`: a study's jobs, through the same launchers as a sweep's."""

import logging
from dataclasses import replace

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import compose, out_folder
from vtorch.cli.report import print_report
from vtorch.judges.settings import JudgeSettings
from vtorch.results.design import StudySettings, variants
from vtorch.settings import Settings
from vtorch.settings.config import build, dotted
from vtorch.study.jobs import require_finished
from vtorch.study.launch import check_launcher, launch
from vtorch.study.plan import plan_study
from vtorch.study.values import Data, Machine, take, take_settings, take_tier
from vtorch.tasks import task_of

logger = logging.getLogger(__name__)


def main(arguments: Arguments) -> None:
    config = compose(replace(arguments, multirun=False))  # the study's file says what varies
    values = config.values
    study = build(StudySettings, values["study"], "study.")
    take_settings(values)  # a mistake in them is the command's, not a table's
    # Only what was typed changes the cells: the defaults would undo the study's own settings.
    given = dotted({key: values[key] for key in values.keys() & Settings.keys()})
    changes = {key: value for key, value in given.items() if key in arguments.keys}
    folder = out_folder(values["out"], config.hydra.sweep.dir, "study")
    check_launcher(config)
    judging = take(JudgeSettings, values)
    needs = [task_of(variant.settings).pairs for variant in variants(study, changes)]
    pairs = min(needs, key=("required", "optional", "unused").index)
    corpus = take(Data, values).load(take(Machine, values), pairs)
    jobs = plan_study(study, changes, corpus, folder, take_tier(values), judging)
    logger.info("Study %s in %s: %d jobs to run", study.name, folder, len(jobs))
    launch(jobs, config, folder)
    print_report(folder)
    require_finished(jobs, folder)
