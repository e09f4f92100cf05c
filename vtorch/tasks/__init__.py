"""The values of `task=`: what a model predicts, and from what.

`task=NAME` is `conf/task/NAME.yaml` and the class with that `name` in `vtorch/tasks/NAME.py`.
Planning and reports read tasks too, so their modules import torch only inside methods.
"""

from importlib import import_module

from vtorch.settings import Settings
from vtorch.settings.config import entries, require, require_choice
from vtorch.tasks.base import Task

__all__ = ["Task", "task_named", "task_of"]


def task_named(name: str) -> type[Task]:
    require_choice("task", name, entries("task"))
    members = vars(import_module(f"vtorch.tasks.{name}")).values()
    named = [each for each in members if isinstance(each, type) and vars(each).get("name") == name]
    require(len(named) == 1, f'vtorch/tasks/{name}.py must hold one class with name = "{name}".')
    return named[0]


def task_of(settings: Settings) -> Task:
    return task_named(settings.task).of(settings)
