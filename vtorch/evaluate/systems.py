"""Several systems' scores against one target: their differences, and the rows of CSV files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import isnan
from typing import TYPE_CHECKING, Any

from vtorch.evaluate.ema_score import EmaScore
from vtorch.evaluate.phones import COLUMNS, phones_in
from vtorch.evaluate.statistics import DIFFERENCE_COLUMNS, Estimate, Sentences, difference

if TYPE_CHECKING:
    from vtorch.evaluate.audio import AudioScore

FIGURES = ("mcd", "mcd_std", "f0_cents", "gv_ratio")
HEADERS = {
    "systems.csv": ("system", "files", *FIGURES),
    "files.csv": ("system", "file", "group", "steps", *FIGURES, "left_out"),
    "differences.csv": ("system", "baseline", "files", "groups", *DIFFERENCE_COLUMNS),
    "mcd_by_phone.csv": ("system", "baseline", *COLUMNS),
}
EMA_FIGURES = ("r", "rmse", "rmse_of_mean", "spread")
EMA_HEADERS = {
    "systems.csv": ("system", "files", *EMA_FIGURES),
    "files.csv": ("system", "file", "group", "frames", *EMA_FIGURES, "left_out"),
    "coordinates.csv": ("system", "coordinate", *EMA_FIGURES),
}


@dataclass(frozen=True)
class Contrast:
    """Two systems, on the sentences that both have."""

    system: str
    baseline: str
    ours: Sentences
    theirs: Sentences
    difference: Estimate | None  # None if they share no sentence

    @property
    def files(self) -> int:
        return len(self.ours[0][0])


def contrasts(scores: dict[str, "AudioScore"]) -> list[Contrast]:
    """Each system against each earlier one. A sentence must have the same name in all."""
    found = []
    for baseline, system in combinations(scores, 2):
        both = scores[system].sentences, scores[baseline].sentences
        shared = set.intersection(*({each.name for each in side} for side in both))
        ours, theirs = ([[[each for each in side if each.name in shared]]] for side in both)
        found.append(Contrast(system, baseline, ours, theirs, difference(theirs, ours)))
    return found


def csv_rows(scores: dict[str, "AudioScore"]) -> dict[str, list[list[Any]]]:
    """For each file of HEADERS."""
    systems, files, differences, phones = [], [], [], []
    for name, score in scores.items():
        systems.append([name, score.files, *_figures(score)])
        files += [[name, s.name, s.group, s.steps, *_figures(s), ""] for s in score.sentences]
        files += [[name, file, *[""] * 6, why] for file, why in score.left_out.items()]
        phones += [[name, "", *phone.row()] for phone in phones_in([[score.sentences]])]
    for each in contrasts(scores):
        if found := each.difference:
            differences.append([each.system, each.baseline, each.files, found.groups, *found.row()])
        phones += [
            [each.system, each.baseline, *p.row()] for p in phones_in(each.ours, each.theirs)
        ]
    return dict(zip(HEADERS, (systems, files, differences, phones), strict=True))


def ema_csv_rows(scores: dict[str, EmaScore]) -> dict[str, list[list[Any]]]:
    """For each file of EMA_HEADERS."""
    systems, files, coordinates = [], [], []
    for name, score in scores.items():
        systems.append([name, len(score.sentences), *_figures(score, EMA_FIGURES)])
        for each in score.sentences:
            alone = _figures(replace(score, sentences=(each,)), EMA_FIGURES)
            files.append([name, each.name, each.group, each.frames, *alone, ""])
        files += [[name, file, *[""] * 6, why] for file, why in score.left_out.items()]
        for coordinate, own in score.coordinates.items():
            coordinates.append([name, coordinate, *_cells(own[key] for key in EMA_FIGURES)])
    return dict(zip(EMA_HEADERS, (systems, files, coordinates), strict=True))


def _figures(score: object, names: Sequence[str] = FIGURES) -> list[float | str]:
    return _cells(getattr(score, name) for name in names)


def _cells(figures: Iterable[float]) -> list[float | str]:
    return ["" if isnan(figure) else round(figure, 4) for figure in figures]
