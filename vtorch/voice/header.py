"""The JSON in a model file's metadata. Reading it needs no torch."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from vtorch.errors import DataError, SettingsError
from vtorch.settings import Settings, parts
from vtorch.settings.config import merged

FORMAT_VERSION = 4
MODEL = "model.safetensors"
DAMAGE = SafetensorError, OSError, KeyError, TypeError, ValueError

# Settings that a format lacks take their defaults, apart from these.
_IMPLIED: dict[int, dict[str, float]] = {
    1: {"room.steps": 0, "net.layers": 3, "net.context_ms": 60, "net.learning_rate": 0.003},
    2: {"room.steps": 0},
    3: {"encoder.shortest_ms": 0},
}


def model_file(path: Path | str) -> Path:
    """From a model file or a run's folder."""
    file = Path(path, MODEL) if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise DataError(f"{file}: there is no such model. Give a finished run's folder.")
    return file


def damaged(path: Path) -> DataError:
    return DataError(
        f"{path}: is cut short, damaged or not a vtorch model. Copy or train it again."
    )


def unfitting(path: Path, error: Exception) -> DataError:
    return DataError(
        f"{path}: doesn't fit the code of its parts. {' '.join(str(error).split())[:300]} "
        "Use the code that trained it, or train it again."
    )


def read_header(path: Path) -> tuple[dict[str, Any], Settings]:
    """The header as it is stored, and the model's settings."""
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["vtorch"])
        if header["version"] > FORMAT_VERSION:
            raise DataError(
                f"{path}: has model format {header['version']}, and this vtorch reads formats "
                f"up to {FORMAT_VERSION}. Upgrade vtorch."
            )
        values = merged(header["voice"]["settings"], _IMPLIED.get(header["version"], {}))
        for kind in filter(values.__contains__, parts.BUILT_IN):
            if values[kind] not in parts.names(kind):
                raise DataError(
                    f"{path}: uses {kind}={values[kind]}, which is not registered. Import the "
                    "module that defines it first; in a command, add plugins=FILE.py."
                )
        return header, Settings.from_values(values)
    except DAMAGE as error:
        raise damaged(path) from error
    except SettingsError as error:
        raise unfitting(path, error) from error


def stored_settings(path: Path | str) -> Settings:
    return read_header(model_file(path))[1]
