"""The parts that settings name: vtorch's own, and those that users register.

A name is only ever looked up here, so a model file can't make vtorch import anything.
"""

import importlib
import pkgutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from vtorch.errors import SettingsError
from vtorch.settings.config import require, require_choice

# By the setting that chooses them. They are imported when used, because they load torch.
BUILT_IN = {
    "feature": {
        "mcep": "features.shipped:Mcep",
        "emamcep": "features.shipped:Coordinates",
        "ema": "features.shipped:CoordinatesAlone",
        "ema_projection": "features.shipped:Projection",
        "ema_distance": "features.shipped:Movement",
        "lip_distance": "features.shipped:LipDistance",
    },
    "matcher": {"dtw": "training.matching:DTW"},
    "mapper": {
        "conv": "model.mappers.conv:Conv",
        "gmm": "model.mappers.gmm:GMMMapper",
        "gmm_conv": "model.mappers.blend:GMMConv",
        "gmm_net": "model.mappers.blend:GMMNet",
        "neighbours": "model.mappers.neighbours:Neighbours",
        "net": "model.mappers.net:Net",
        "tree": "model.mappers.tree:Tree",
    },
    "synthesis": {
        "learned": "synthesize.learned:Learned",
        "mlsa": "synthesize.mlsa:MLSA",
        "mixed": "synthesize.mlsa:Mixed",
        "differential": "synthesize.mlsa:Differential",
        "world": "synthesize.world:World",
    },
}
REGISTERED: dict[str, Any] = {}


def load_plugins(plugins: Iterable[str]) -> None:
    """Import users' modules, each given as a .py file or by name, so that their parts register."""
    for plugin in plugins:
        path = Path(plugin).expanduser().absolute()
        is_file = plugin.endswith(".py")
        require(path.is_file() or not is_file, f"{plugin}: there is no such file. Check plugins=.")
        folder, name = (path.parent, path.stem) if is_file else (Path.cwd(), plugin)
        if str(folder) not in sys.path:
            sys.path.append(str(folder))
        importlib.invalidate_caches()
        try:
            module = importlib.import_module(name)
        except ModuleNotFoundError as error:
            raise SettingsError(f"plugins={plugin} can't be imported: {error}.") from error
        require(
            not is_file or path.samefile(getattr(module, "__file__", None) or folder),
            f"{plugin}: Python already has a module called {name}. Rename the file.",
        )


def names(kind: str) -> list[str]:
    """The values of the setting `kind`."""
    return [*BUILT_IN[kind], *(name for name, part in REGISTERED.items() if part.kind == kind)]


def named(kind: str, name: str) -> Any:
    """The class that `kind=name` chooses."""
    require_choice(kind, name, names(kind))
    return REGISTERED.get(name) or pkgutil.resolve_name(f"vtorch.{BUILT_IN[kind][name]}")


def registered_settings() -> dict[str, Any]:
    """The `Settings` dataclass of each registered part that has one, by the part's name."""
    return {name: part.Settings for name, part in REGISTERED.items() if hasattr(part, "Settings")}


def registered_among(chosen: Iterable[str]) -> list[type]:
    return [REGISTERED[name] for name in chosen if name in REGISTERED]
