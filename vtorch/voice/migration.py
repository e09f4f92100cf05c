"""Models of earlier formats, rewritten as the current one."""

import re
from dataclasses import asdict
from typing import Any

from torch import Tensor

from vtorch.checks.ema_plausibility import EmaStatistics

# Applied in turn to the name of each tensor.
_RENAMED = (
    (r"^voice\.", ""),
    (r"^global_variance", "variance"),
    (r"\.ema\.derived", ".feature"),
    (r"\.ema\.(mean|deviation)", r".\1"),
    (r"\.gmm\.(\w+)$", r".\1"),
    (r"\.children$", ".branches"),
    (r"\.weights\.4$", ".shortcut.weight"),
    (r"\.(weight|bias)e?s\.3$", r".output.\1"),
    (r"\.(weight|bias)e?s\.(\d)$", r".hidden.\2.\1"),
)


def from_format_1(
    voice: dict[str, Any], stored: dict[str, Tensor]
) -> tuple[dict[str, Any], dict[str, Tensor]]:
    tensors = {}
    for name, tensor in stored.items():
        for pattern, replacement in _RENAMED:
            name = re.sub(pattern, replacement, name)
        if ".ema.drift." not in name:
            tensors[name] = tensor
    settings = voice["settings"] | {"matcher": "dtw"}
    settings["net"] |= {"layers": 3, "context_ms": 60, "learning_rate": 0.003}
    record = {key: voice[key] for key in ("synthetic", "trained_on", "left_out")}
    for role in "source", "target":
        old = voice[role]
        record[role] = profile = {key: old[key] for key in ("name", "pitch")}
        profile["f0_range"] = old["analyser"]["f0_range"]
        profile["bandwidth"] = voice["bandwidth"] if role == "source" else 0  # not kept
        if ema := old["ema"]:
            profile["layout"] = ema["layout"] | {"sensors": ema["sensors"]}
            profile["reach"] = _reach(settings["feature"], role, tensors)
            profile["drift"] = {
                digest: stored[offset["$tensor"]].flatten().tolist()
                for digest, offset in ema["drift"].items()
            }
    return {"settings": settings, "record": record}, tensors


def from_format_2(
    voice: dict[str, Any], tensors: dict[str, Tensor]
) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """It had no cleaner."""
    return voice | {"settings": voice["settings"] | {"room": {"steps": 0}}}, tensors


def from_format_3(
    voice: dict[str, Any], tensors: dict[str, Tensor]
) -> tuple[dict[str, Any], dict[str, Tensor]]:
    for role in "source", "target":
        profile = voice["record"][role]
        profile["ema_statistics"] = profile.pop("reach", None)
    return voice, tensors


def _reach(feature: str, role: str, tensors: dict[str, Tensor]) -> dict[str, Any] | None:
    """As much as the feature's mean and deviation tell of where the sensors were."""
    mean, deviation = tensors[f"{role}.mean"], tensors[f"{role}.deviation"]
    if feature in ("emamcep", "ema"):
        mean, deviation = mean.view(-1, 2), deviation.view(-1, 2)
    elif feature == "ema_projection":  # no sensor moves further than along its own line
        mean, deviation = tensors[f"{role}.feature.centres"], deviation[:, None].expand(-1, 2)
    else:
        return None
    return asdict(EmaStatistics.from_moments(mean.numpy(), deviation.numpy()))
