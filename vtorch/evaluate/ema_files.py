"""Scoring any system's predicted EMA files against measured ones."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vtorch.analysis.ema import duration_problem, interpolated
from vtorch.analysis.grid import FRAME_SECONDS, Grid
from vtorch.corpus import Pair
from vtorch.errors import DataError, attempt, raise_together
from vtorch.evaluate.ema_score import EmaScore, SentenceErrors
from vtorch.files.ema import Articulation, EmaLayout, fill_dropouts, read_ema
from vtorch.files.ema.raw import plain

RECIPE = (
    "predictions read at the times of the measured frames that they cover; no filtering; all "
    "frames pooled, pauses too; the mean is that of the measured frames"
)
_GRID = Grid("baseline", 16000)
_ELSEWHERE = 2.0  # times the error of the mean


def evaluate_ema(pairs: Sequence[Pair], layout: EmaLayout | None = None) -> EmaScore:
    """In each pair, the source's EMA is the prediction. `layout` is that of the measured files.

    The sensors scored are those of the first pair that both files have.
    """
    read = [attempt(_read_both, pair, layout or EmaLayout()) for pair in pairs]
    raise_together([each for each in read if isinstance(each, DataError)])
    both = [each for each in read if not isinstance(each, DataError)]
    sensors = _shared_sensors(*both[0], pairs[0])
    left_out, scored = {}, {}
    for pair, (predicted, measured) in zip(pairs, both, strict=True):
        try:
            scored[pair] = _side_by_side(predicted, measured, sensors, pair)
        except DataError as error:
            left_out[pair.name] = str(error).rstrip(".")
    if 2 * len(left_out) > len(pairs):
        name, reason = next(iter(left_out.items()))
        raise DataError(
            f"{len(left_out)} of the {len(pairs)} pairs can't be scored; in {name}, {reason}. "
            "Check that the predictions are of these very recordings."
        )
    mean = np.concatenate([measured for _, measured in scored.values()]).mean(0)
    sentences = tuple(SentenceErrors.of(p.name, p.group, *own, mean) for p, own in scored.items())
    score, notes = EmaScore(sentences, sensors, RECIPE), []
    if missing := [sensor for sensor in both[0][1].sensors if sensor not in sensors]:
        notes.append(f"Not scored, having no prediction: {', '.join(missing)}.")
    if score.rmse > _ELSEWHERE * score.rmse_of_mean:
        notes.append(
            "The predictions lie far from the measurements, as another speaker's or session's "
            "positions do. Then only r can be compared."
        )
    return EmaScore(sentences, sensors, RECIPE, left_out, tuple(notes))


def _read_both(pair: Pair, layout: EmaLayout) -> tuple[Articulation, Articulation]:
    assert pair.source.ema and pair.target.ema
    return read_ema(pair.source.ema, layout), read_ema(pair.target.ema, layout)


def _shared_sensors(predicted: Articulation, measured: Articulation, pair: Pair) -> tuple[str, ...]:
    ours = set(map(plain, predicted.sensors))
    if shared := tuple(sensor for sensor in measured.sensors if plain(sensor) in ours):
        return shared
    raise DataError(
        f"{pair.source.ema}: has the sensors {', '.join(predicted.sensors)}, and {pair.target.ema} "
        f"has {', '.join(measured.sensors)}. Name them alike."
    )


def _side_by_side(
    predicted: Articulation, measured: Articulation, sensors: tuple[str, ...], pair: Pair
) -> tuple[np.ndarray, np.ndarray]:
    """(T, S, 2) mm each, at the measured frames in which every sensor was tracked."""
    predicted = fill_dropouts(
        _with(sensors, predicted, pair.source.ema), Path(f"{pair.source.ema}")
    )
    measured = _with(sensors, measured, pair.target.ema)
    ours, theirs = (each.times[-1] / FRAME_SECONDS for each in (predicted, measured))
    if duration_problem(round(theirs), ours, _GRID):
        raise DataError(
            f"{pair.source.ema} lasts {predicted.times[-1]:.2f} s "
            f"but {pair.target.ema} {measured.times[-1]:.2f} s"
        )
    reach = np.median(np.diff(predicted.times))  # a prediction holds for about its own frame
    first, last = predicted.times[0] - reach, predicted.times[-1] + reach
    kept = (first <= measured.times) & (measured.times <= last)
    kept &= ~np.isnan(measured.positions).any((1, 2))
    if not kept.any():
        raise DataError(f"{pair.target.ema} has no frame in which every sensor was tracked")
    read = interpolated(measured.times[kept], predicted.times, predicted.positions)
    return read, measured.positions[kept]


def _with(sensors: tuple[str, ...], ema: Articulation, path: Path | None) -> Articulation:
    names = list(map(plain, ema.sensors))
    if missing := [sensor for sensor in sensors if plain(sensor) not in names]:
        raise DataError(f"{path} lacks {' and '.join(missing)}")
    return Articulation(
        sensors, ema.positions[:, [names.index(plain(s)) for s in sensors]], ema.times
    )
