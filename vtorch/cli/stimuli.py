"""Grids of stimuli: a conversion for each combination of listed settings, and their table."""

import math
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from vtorch.files.tables import write_csv
from vtorch.rendering.settings import ConversionSettings
from vtorch.settings.config import merged, require
from vtorch.study.values import take

LISTED = (
    "strength",
    "pitch_strength",
    "spectrum_strength",
    "timing_strength",
    "pitch_shift",
    "speed",
)
TABLE = "stimuli.csv"
_MOST_CONDITIONS, _MOST_FILES = 1000, 100_000


@dataclass
class Grid:
    """`conditions` are by the name of their subfolder, which is empty if nothing is listed."""

    conditions: dict[str, ConversionSettings]
    rows: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def of(cls, values: dict[str, Any]) -> "Grid":
        shifts = values["shift"] or {}
        require(isinstance(shifts, dict), "shift= needs a coordinate, as in shift.tongue_tip_y=-3.")
        given = {key: values[key] for key in LISTED} | {f"shift.{k}": v for k, v in shifts.items()}
        lists = {key: each for key, each in given.items() if isinstance(each, list)}
        for key, each in lists.items():
            numbers = all(type(one) in (int, float) for one in each)
            distinct = numbers and 0 < len(each) == len({f"{one:g}" for one in each})
            require(distinct, f"{key}= must list different values, such as 0,0.5,1.")
        count = math.prod(map(len, lists.values()))
        require(
            count <= _MOST_CONDITIONS,
            f"The lists make {count:,} conditions, and a grid may have {_MOST_CONDITIONS:,}. "
            "Shorten them.",
        )
        points = [dict(zip(lists, point, strict=True)) for point in product(*lists.values())]
        values = values | {"layout": values["ema"]}
        conditions = {_folder(p): take(ConversionSettings, merged(values, p)) for p in points}
        # strength= is the only one that others can leave with nothing to change.
        effects = {str(_strengths(each)) for each in conditions.values()}
        idle = "strength" in lists and len(effects) < math.prod(
            len(v) for k, v in lists.items() if "strength" in k
        )
        require(not idle, "strength= changes nothing beside the other strengths. Leave it out.")
        return cls(conditions)

    @property
    def is_listed(self) -> bool:
        return "" not in self.conditions

    def require_within_limit(self, inputs: int) -> None:
        count = inputs * len(self.conditions)
        require(
            not self.is_listed or count <= _MOST_FILES,
            f"The grid would have {count:,} files, and may have {_MOST_FILES:,}. "
            "Convert fewer at once.",
        )

    def add(
        self, file: Path, source: Path, options: ConversionSettings, seconds: float, lufs: float
    ) -> None:
        strengths = {f"{aspect}_strength": each for aspect, each in _strengths(options).items()}
        others = {key: getattr(options, key) for key in ("timing", "pitch_shift", "speed")}
        shifts = {f"shift_{key}_mm": each for key, each in (options.shift or {}).items()}
        level = {
            "duration_s": round(seconds, 4),
            "loudness_lufs": round(lufs, 2) if math.isfinite(lufs) else "",
        }
        self.rows.append(
            {"file": file.as_posix(), "source": source, **strengths, **others, **shifts, **level}
        )

    def write(self, folder: Path) -> None:
        write_csv(folder / TABLE, list(self.rows[0]), (row.values() for row in self.rows))


def _strengths(options: ConversionSettings) -> dict[str, float | str]:
    """Blank for what doesn't change."""
    return {
        "pitch": "" if options.pitch == "melody" else options.strength_of("pitch"),
        "spectrum": options.strength_of("spectrum"),
        "timing": "" if options.timing == "source" else options.strength_of("timing"),
    }


def _folder(point: dict[str, float]) -> str:
    return "_".join(f"{key}-{value:g}" for key, value in point.items())
