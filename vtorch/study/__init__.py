"""Many runs as one experiment: planning, running, statistics and the report."""

from vtorch.study.plan import Job, plan_study
from vtorch.study.report import write_report
from vtorch.study.run import run_job, run_study
from vtorch.study.settings import StudySettings, TableSettings
from vtorch.study.statistics import Difference, compare

__all__ = [
    "Difference",
    "Job",
    "StudySettings",
    "TableSettings",
    "compare",
    "plan_study",
    "run_job",
    "run_study",
    "write_report",
]
