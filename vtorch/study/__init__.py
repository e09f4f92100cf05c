"""Experiments. A run is the unit; sweeps and studies are lists of runs, which end in a report."""

from vtorch.evaluate.phones import by_phone
from vtorch.evaluate.statistics import Estimate, compare
from vtorch.reports.report import write_report
from vtorch.results.design import StudySettings, TableSettings
from vtorch.study.plan import run_study

__all__ = [
    "Estimate",
    "StudySettings",
    "TableSettings",
    "by_phone",
    "compare",
    "run_study",
    "write_report",
]
