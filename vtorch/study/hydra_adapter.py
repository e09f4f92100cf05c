"""The only module that imports Hydra, so the only one to mend when its internals change."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from hydra import initialize_config_dir
from hydra._internal.callbacks import Callbacks
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from vtorch.errors import SettingsError
from vtorch.settings.config import CONF, entries, require

MOST_JOBS = 10_000
# The install extra that brings each of Hydra's plugins.
EXTRAS = {"joblib": "local", "submitit": "slurm", "ray": "ray", "optuna": "optuna"}

Task = Callable[[dict[str, Any]], Any]  # what a worker calls, with the values composed for it


class Config:
    """`conf/<name>.yaml` with overrides. In a `sweep`, `values` pass over those that sweep."""

    def __init__(self, name: str, overrides: Sequence[str], sweep: bool = False) -> None:
        self._name, self._overrides = name, list(overrides)
        with initialize_config_dir(str(CONF), job_name="vtorch", version_base="1.3"):
            self._loader = GlobalHydra.instance().config_loader()
        self._whole = self._compose(overrides, RunMode.MULTIRUN if sweep else RunMode.RUN)
        self.values, self.hydra = _values(self._whole), self._whole.hydra
        choices = self.hydra.runtime.choices
        self.launcher, self.sweeper = choices["hydra/launcher"], choices["hydra/sweeper"]

    def combinations(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """The words that set each combination apart, and its values."""
        words = [f"{key}={value}" for key, value in (self.hydra.sweeper.params or {}).items()]
        with _plain_errors():
            parsed = OverridesParser.create(self._loader).parse_overrides(words + self._overrides)
            sizes = {
                each.key_or_group: len(list(islice(each.sweep_string_iterator(), MOST_JOBS + 1)))
                for each in parsed
                if each.is_discrete_sweep()
            }
            require(math.prod(sizes.values()) <= MOST_JOBS, f"A sweep may have {MOST_JOBS:,} jobs.")
            [combinations] = BasicSweeper.split_arguments(parsed, None)
        for combination in combinations:
            words = [word.lstrip("+") for word in combination]
            swept = " ".join(word for word in words if re.split("[=@]", word)[0] in sizes)
            yield swept, _values(self._compose(combination, RunMode.RUN))

    def launch(self, task: Task, count: int, folder: Path) -> None:
        """Have the launcher's workers call `task` with each `job` below `count`, and wait."""
        self.hydra.job.config_name, self.hydra.overrides.hydra = "job", []
        launcher = Plugins.instance().instantiate_launcher(**self._plugin_arguments(task, folder))
        for returned in launcher.launch([[f"job={at}"] for at in range(count)], initial_job_idx=0):
            _ = returned.return_value  # raises what the task raised

    def search(self, task: Task, folder: Path) -> None:
        """Have the sweeper choose values, for which `task` returns the figure to minimise."""
        sweeper = Plugins.instance().instantiate_sweeper(**self._plugin_arguments(task, folder))
        sweeper.sweep([word for word in self._overrides if not word.startswith("hydra")])

    def _compose(self, overrides: Sequence[str], mode: RunMode) -> DictConfig:
        with _plain_errors():
            return self._loader.load_configuration(self._name, list(overrides), mode)

    def _plugin_arguments(self, task: Task, folder: Path) -> dict[str, Any]:
        self.hydra.sweep.dir = _escaped(str(folder.absolute()))
        self.hydra.overrides.hydra.append(f"hydra.sweep.dir={quoted(str(folder.absolute()))}")
        context, function = HydraContext(self._loader, Callbacks(self._whole)), partial(_call, task)
        return {"hydra_context": context, "task_function": function, "config": self._whole}


def add_entry(group: str, name: str, values: dict[str, Any], package: str | None = None) -> None:
    """As if `conf/<group>/<name>.yaml` held `values`."""
    ConfigStore.instance().store(name, values, group, package)


def quoted(text: str) -> str:
    """Text as the value of an override."""
    return QuotedString(_escaped(text), Quote.single).with_quotes()


def _escaped(text: str) -> str:
    """Text in which OmegaConf sees no interpolation."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def _call(task: Task, config: DictConfig) -> Any:
    return task(_values(config))


def plain(node: DictConfig) -> Any:
    """As dicts and lists."""
    with _plain_errors():
        return OmegaConf.to_container(node, resolve=True, throw_on_missing=True)


def _values(config: DictConfig) -> dict[str, Any]:
    return plain(OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"]))


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Hydra's and OmegaConf's errors, as one short message each."""
    try:
        yield
    except MissingMandatoryValue as error:
        raise SettingsError(f"{error.full_key}= needs a value. --help gives examples.") from error
    except OverrideParseException as error:
        word = error.override.lstrip("+")
        raise SettingsError(f"{word} can't be read. Write a list as [1,2].") from error
    except MissingConfigException as error:
        raise SettingsError(_missing_entry(error)) from error
    except (HydraException, OmegaConfBaseException) as error:
        cause = (str(error) or str(error.__cause__)).splitlines()[0].replace("++", "")
        if cause.startswith(("Ambiguous value", "Sweep parameters")):
            word = cause.split("'", 1)[1].rsplit("'", 1)[0]
            cause = f"{word} has several values. Write a list as [1,2], or sweep with train -m."
        raise SettingsError(cause) from error


def _missing_entry(error: MissingConfigException) -> str:
    group, _, name = str(error.missing_cfg_file).rpartition("/")
    if group.startswith("hydra/") and (extra := EXTRAS.get(name.partition("_")[0])):
        return (
            f"Hydra's {name} plugin is not installed. "
            f"In vtorch's checkout, run: pip install '.[{extra}]'"
        )
    choices = ", ".join(error.options or entries(group))
    own = " A part of your own needs plugins=FILE." if group in ("feature", "mapper") else ""
    return f"{group}={name} is not known. Choose one of: {choices}.{own}"
