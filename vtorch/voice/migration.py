"""Models of earlier formats, rewritten as the current one. `header` completes their settings."""

import re
from dataclasses import asdict
from typing import Any

from torch import Tensor

from vtorch.checks.ema_plausibility import EmaStatistics

Stored = tuple[dict[str, Any], dict[str, Tensor]]  # the header's "voice", and the tensors

# Each is applied in turn to the name of each tensor.
_RENAMED_AFTER_1 = (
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
_RENAMED_AFTER_3 = (
    (r"^cleaner\.", "enhancer."),
    (r"^familiarity\.", "domain."),
    (r"^ema_calibration$", "calibration"),
)
_NET = (
    (r"^(mapper(?:\.net)?)\.(hidden|output)\.", r"\1.network.\2."),
    (r"^(mapper.*\.network)\.hidden\.0\.", r"\1.input."),
    (r"^(mapper.*\.network\.hidden)\.(\d+)", lambda found: f"{found[1]}.{int(found[2]) - 1}"),
)
_CONV = ((r"^(mapper.*)\.manner\.", r"\1.pooled."),)
_BLEND = ((r"^mapper\.(net|conv)\.", "mapper.neural."),)
_MAPPERS_AFTER_3 = {
    "net": _NET,
    "conv": _CONV,
    "gmm_net": _NET + _BLEND,
    "gmm_conv": _CONV + _BLEND,
}


def migrated(version: int, stored: Stored) -> Stored:
    stored = _from_format_1(*stored) if version == 1 else stored
    return _from_format_3(*stored) if version <= 3 else stored


def _from_format_1(voice: dict[str, Any], stored: dict[str, Tensor]) -> Stored:
    tensors = {k: v for k, v in _renamed(stored, _RENAMED_AFTER_1).items() if ".drift." not in k}
    record = {key: voice[key] for key in ("synthetic", "trained_on", "left_out")}
    for role in "source", "target":
        old = voice[role]
        record[role] = profile = {key: old[key] for key in ("name", "pitch")}
        profile["f0_range"] = old["analyser"]["f0_range"]
        profile["bandwidth"] = voice["bandwidth"] if role == "source" else 0  # not kept
        if ema := old["ema"]:
            profile["layout"] = ema["layout"] | {"sensors": ema["sensors"]}
            profile["reach"] = _statistics(voice["settings"]["feature"], role, tensors)
            profile["drift"] = {
                digest: stored[offset["$tensor"]].flatten().tolist()
                for digest, offset in ema["drift"].items()
            }
    return {"settings": voice["settings"], "record": record}, tensors


def _from_format_3(voice: dict[str, Any], tensors: dict[str, Tensor]) -> Stored:
    for role in "source", "target":
        profile = voice["record"][role]
        profile["ema_statistics"] = profile.pop("reach", None)
    own = _MAPPERS_AFTER_3.get(voice["settings"]["mapper"], ())
    return voice, _renamed(tensors, _RENAMED_AFTER_3 + own)


def _renamed(tensors: dict[str, Tensor], rules: tuple[tuple[str, Any], ...]) -> dict[str, Tensor]:
    for pattern, replacement in rules:
        tensors = {re.sub(pattern, replacement, name): each for name, each in tensors.items()}
    return tensors


def _statistics(feature: str, role: str, tensors: dict[str, Tensor]) -> dict[str, Any] | None:
    """As much as the feature's mean and deviation tell of where the sensors were."""
    mean, deviation = tensors[f"{role}.mean"], tensors[f"{role}.deviation"]
    if feature in ("emamcep", "ema"):
        mean, deviation = mean.view(-1, 2), deviation.view(-1, 2)
    elif feature == "ema_projection":  # no sensor moves further than along its own line
        mean, deviation = tensors[f"{role}.feature.centres"], deviation[:, None].expand(-1, 2)
    else:
        return None
    return asdict(EmaStatistics.from_moments(mean.numpy(), deviation.numpy()))
