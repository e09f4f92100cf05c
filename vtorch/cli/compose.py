"""A command's config, composed by Hydra and checked into dataclasses."""

import dataclasses
import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from hydra import initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from vtorch.cli.arguments import Arguments
from vtorch.cli.overrides import as_override, quoted
from vtorch.cli.usage import setting_names
from vtorch.errors import SettingsError
from vtorch.files.places import cache_folder
from vtorch.settings.config import CONF, build, entries, require

if TYPE_CHECKING:
    from vtorch import Workspace

T = TypeVar("T")

# The install extra that brings each of Hydra's plugins.
EXTRAS = {"joblib": "local", "submitit": "slurm", "ray": "ray", "optuna": "optuna"}


@dataclasses.dataclass(frozen=True)
class Machine:
    """Where the work is done. Results don't depend on it."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    cache: Path | None = None

    @property
    def cache_folder(self) -> Path:
        return cache_folder(self.cache).absolute()

    def workspace(self) -> "Workspace":
        from vtorch import Workspace

        return Workspace(self.device, self.cache_folder)


class Composer:
    """Composes `conf/<command>.yaml` with the user's words."""

    def __init__(self, arguments: Arguments) -> None:
        self.command = arguments.command
        self.overrides = [as_override(word, arguments.multirun) for word in arguments.words]
        for key in arguments.keys:
            self._check_key(key)
        if folder := arguments.config_dir:
            require(folder.is_dir(), f"{folder}: is not a folder. Check --config-dir.")
            self.overrides.append(f"hydra.searchpath=[{quoted(f'file://{folder.absolute()}')}]")
        with initialize_config_dir(str(CONF), job_name="vtorch", version_base="1.3"):
            self.loader = GlobalHydra.instance().config_loader()

    def compose(self, overrides: Sequence[str] | None = None, sweep: bool = False) -> DictConfig:
        """The config, with its `hydra` node. A `sweep` passes over the overrides that sweep."""
        chosen = list(self.overrides if overrides is None else overrides)
        with plain_errors():
            mode = RunMode.MULTIRUN if sweep else RunMode.RUN
            return self.loader.load_configuration(self.command, chosen, mode)

    def _check_key(self, key: str) -> None:
        require(key != "hydra.sweep.subdir", f"{key} can't be set: settings name a job's folder.")
        names = setting_names(self.command)
        # Keys within these depend on the entry that is chosen; their dataclasses check them.
        open_groups = {"hydra", *{"corpus", "ema", "target_ema", "study"}.intersection(names)}
        if re.split("[./@]", key)[0] in open_groups or key in names:
            return
        close = [name for name in names if f".{name}".lower().endswith(f".{key}".lower())]
        close = close or difflib.get_close_matches(key, names, n=1)
        hint = f"Did you mean {' or '.join(close)}?" if close else "--help lists them."
        raise SettingsError(f"{key} is not a setting of vtorch {self.command}. {hint}")


def plain_values(config: DictConfig) -> dict[str, Any]:
    """The config as dicts and lists, without Hydra's own node."""
    with plain_errors():
        own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        values: Any = OmegaConf.to_container(own, resolve=True, throw_on_missing=True)
        return values


def command_values(arguments: Arguments) -> dict[str, Any]:
    return plain_values(Composer(arguments).compose())


def take(kind: type[T], values: Mapping[str, Any]) -> T:
    """The dataclass `kind`, from those of `values` that are its fields."""
    names = {field.name for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    return build(kind, {key: value for key, value in values.items() if key in names})


@contextmanager
def plain_errors() -> Iterator[None]:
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
    choices = entries(group) or error.options or ()
    return f"{group}={name} is not known. Choose one of: {', '.join(choices)}."
