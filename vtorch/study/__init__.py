"""Experiments. A run is the unit; sweeps and studies are lists of runs, which end in a report."""

from vtorch.study.plan import run_study
from vtorch.study.report import write_report
from vtorch.study.settings import StudySettings, TableSettings
from vtorch.study.statistics import Difference, compare

__all__ = ["Difference", "StudySettings", "TableSettings", "compare", "run_study", "write_report"]
