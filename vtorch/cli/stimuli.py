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
        return cls(
            {_folder(point): take(ConversionSettings, merged(values, point)) for point in points}
        )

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
        strengths = {
            f"{k}_strength": options.strength_of(k) for k in ("pitch", "spectrum", "timing")
        }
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


def _folder(point: dict[str, float]) -> str:
    return "_".join(f"{key}-{value:g}" for key, value in point.items())
