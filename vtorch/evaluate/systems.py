"""Several systems' scores against one target: their differences, and the rows of CSV files."""

from dataclasses import dataclass
from itertools import combinations
from math import isnan
from typing import TYPE_CHECKING, Any

from vtorch.evaluate.phones import COLUMNS, phones_in
from vtorch.evaluate.statistics import DIFFERENCE_COLUMNS, Estimate, Sentences, difference

if TYPE_CHECKING:
    from vtorch.evaluate.audio import AudioScore, FileScore

FIGURES = ("mcd", "mcd_std", "f0_cents", "gv_ratio")
HEADERS = {
    "systems.csv": ("system", "files", *FIGURES),
    "files.csv": ("system", "file", "group", "steps", *FIGURES, "left_out"),
    "differences.csv": ("system", "baseline", "files", "groups", *DIFFERENCE_COLUMNS),
    "mcd_by_phone.csv": ("system", "baseline", *COLUMNS),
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


def _figures(score: "AudioScore | FileScore") -> list[float | str]:
    figures = (getattr(score, name) for name in FIGURES)
    return ["" if isnan(figure) else round(figure, 4) for figure in figures]
