"""The rows of `vtorch evaluate`'s CSV files. Each says how many files are missing."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from math import isnan
from typing import TYPE_CHECKING, Any

from vtorch.evaluate.phones import COLUMNS, phones_in
from vtorch.evaluate.statistics import DIFFERENCE_COLUMNS, Estimate, difference

if TYPE_CHECKING:
    from vtorch.evaluate.audio import AudioScore
    from vtorch.evaluate.ema_files import EmaFileScore

    SystemScore = AudioScore | EmaFileScore

TABLES = (
    "systems.csv",
    "files.csv",
    "differences.csv",
    "mcd_by_phone.csv",
    "coordinates.csv",
    "gesture_errors.csv",
)
_FIGURES = ("mcd", "mcd_std", "f0_cents", "gv_ratio", "vuv_error")
_EMA_FIGURES = ("r", "rmse", "rmse_of_mean", "spread")
Row = dict[str, Any]


def contrasts(scores: Mapping[str, "AudioScore"]) -> Iterator[tuple[str, str, Estimate]]:
    """Each system, each earlier one, and the first's MCD minus the second's."""
    for baseline, system in combinations(scores, 2):
        if found := difference([[scores[baseline].sentences]], [[scores[system].sentences]]):
            yield system, baseline, found


def audio_tables(scores: Mapping[str, "AudioScore"]) -> dict[str, list[Row]]:
    def named(system: str, baseline: str, row: Row) -> Row:
        theirs = len(scores[baseline].missing) if baseline else ""
        missing = {"missing": len(scores[system].missing), "baseline_missing": theirs}
        return {"system": system, "baseline": baseline} | row | missing

    tables = defaultdict(list)
    for system, score in scores.items():
        tables["systems.csv"].append(_system_row(system, score, _figures(score, _FIGURES)))
        files = {s.name: {"steps": s.steps} | _figures(s, _FIGURES) for s in score.sentences}
        for row in _file_rows(system, score, files):
            tables["files.csv"].append(row | {"failed": score.failed.get(row["file"], "")})
    for system, baseline, found in contrasts(scores):
        row = {"files": len(scores[system].sentences), "groups": found.groups}
        row |= zip(DIFFERENCE_COLUMNS, found.row(), strict=True)
        tables["differences.csv"].append(named(system, baseline, row))
    for baseline, system in [*(("", system) for system in scores), *combinations(scores, 2)]:
        theirs = [[scores[baseline].sentences]] if baseline else []
        for phone in phones_in([[scores[system].sentences]], theirs):
            row = dict(zip(COLUMNS, phone.row(), strict=True))
            tables["mcd_by_phone.csv"].append(named(system, baseline, row))
    return tables


def ema_tables(scores: Mapping[str, "EmaFileScore"]) -> dict[str, list[Row]]:
    tables = defaultdict(list)
    for system, score in scores.items():
        agreement, missing = score.agreement, {"missing": len(score.missing)}
        figures = _figures(score, _EMA_FIGURES) | _figures(agreement, ("r_velocity",))
        tables["systems.csv"].append(_system_row(system, score, figures))
        files = {
            s.name: {"frames": s.frames} | _figures(replace(score, sentences=(s,)), _EMA_FIGURES)
            for s in score.sentences
        }
        tables["files.csv"] += _file_rows(system, score, files)
        for coordinate, own in score.coordinates.items():
            figures = own | {"r_velocity": agreement.velocities[coordinate]}
            row = {"coordinate": coordinate} | _figures(figures, (*_EMA_FIGURES, "r_velocity"))
            tables["coordinates.csv"].append({"system": system} | row | missing)
        for signal, own in agreement.gestures.items():
            row = {"system": system, "signal": signal} | _figures(own, tuple(own))
            tables["gesture_errors.csv"].append(row | missing)
    return tables


def _system_row(system: str, score: "SystemScore", figures: Row) -> Row:
    scored = len(score.missing.keys() - score.left_out.keys())
    missing = {"missing": len(score.missing), "missing_scored": scored}
    return {"system": system, "files": len(score.sentences)} | figures | missing


def _file_rows(system: str, score: "SystemScore", files: dict[str, Row]) -> list[Row]:
    groups = {each.name: each.group for each in score.sentences}
    return [
        {"system": system, "file": name, "group": groups.get(name, "")}
        | files.get(name, {})
        | {"left_out": score.left_out.get(name, ""), "missing": score.missing.get(name, "")}
        for name in [*files, *score.left_out]
    ]


def _figures(score: object, names: tuple[str, ...]) -> Row:
    figures = {n: score[n] if isinstance(score, dict) else getattr(score, n) for n in names}
    return {name: "" if isnan(value) else round(value, 4) for name, value in figures.items()}
