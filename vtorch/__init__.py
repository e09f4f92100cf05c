"""Voice conversion with articulatory (EMA) features, after Toth & Black (2007).

Names are imported when first used, so that `import vtorch` and `--help` don't wait for torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vtorch.analysis.workspace import Workspace
    from vtorch.conversion.converter import Converter
    from vtorch.errors import VtorchError
    from vtorch.gestures.measuring import measure
    from vtorch.judges.judging import judge
    from vtorch.listening import ListeningSettings, report_listening_test, write_listening_test
    from vtorch.prepare.loading import open_corpus
    from vtorch.settings import Settings
    from vtorch.settings.registration import register
    from vtorch.study import compare
    from vtorch.training.train import train

__all__ = [
    "Converter",
    "ListeningSettings",
    "Settings",
    "VtorchError",
    "Workspace",
    "compare",
    "judge",
    "measure",
    "open_corpus",
    "register",
    "report_listening_test",
    "train",
    "write_listening_test",
]

_MODULES = {
    "Converter": "conversion.converter",
    "ListeningSettings": "listening",
    "report_listening_test": "listening",
    "write_listening_test": "listening",
    "Settings": "settings",
    "VtorchError": "errors",
    "Workspace": "analysis.workspace",
    "compare": "study",
    "judge": "judges.judging",
    "measure": "gestures.measuring",
    "open_corpus": "prepare.loading",
    "register": "settings.registration",
    "train": "training.train",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'vtorch' has no attribute {name!r}")
    return getattr(importlib.import_module(f"vtorch.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
