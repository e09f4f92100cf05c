"""The held-out figure by which a task's runs are ranked, its baseline, and the words for both."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from vtorch.evaluate.ema_score import EmaScore
from vtorch.evaluate.score import Score


@dataclass(frozen=True)
class Measure:
    name: str
    unit: str
    title: str
    # Attributes of the task's score, and keys of metrics.json:
    figure: str  # lower is better
    beside: str  # stands in brackets after it
    baseline: str
    entry: str  # what the first two are
    baseline_name: str
    figure_name: str
    basis: str  # figures are comparable if this is the same; formatted with `analysis` and `khz`
    read: Callable[[Mapping[str, Any]], Score | EmaScore]  # the score, from metrics.json

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})"

    @property
    def caption(self) -> str:
        return f"Held-out {self.name} in {self.unit}, {self.entry}."

    def shortfall(self, score: Score | EmaScore) -> str | None:
        """A sentence, if the score doesn't beat its baseline."""
        figure, baseline = getattr(score, self.figure), getattr(score, self.baseline)
        if figure < baseline:
            return None
        return (
            f"This model does not beat its baseline: its held-out {self.name} is {figure:.2f} "
            f"{self.unit}, against {baseline:.2f} ({self.baseline_name}). Check the recordings "
            "with `vtorch inspect`, or train on more."
        )


MCD = Measure(
    name="MCD",
    unit="dB",
    title="Mel-cepstral distortion",
    figure="mcd",
    beside="mcd_std",
    baseline="mcd_unconverted",
    entry="as mean (std) over frames",
    baseline_name="before conversion",
    figure_name="after conversion",
    basis="{analysis} analysis at {khz:g} kHz",
    read=Score.from_metrics,
)
MCD_FROM_EMA = replace(
    MCD, baseline_name="each sentence's mean spectrum", figure_name="predicted from EMA"
)


def track_measure(predicted: str, unit: str) -> Measure:
    """For a task that predicts tracks, such as `track_measure("EMA", "mm")`."""
    return Measure(
        name="RMSE",
        unit=unit,
        title=f"Error of the predicted {predicted}",
        figure="rmse",
        beside="r",
        baseline="rmse_of_mean",
        entry="with the correlation in brackets, as means over the coordinates",
        baseline_name="predicting the mean",
        figure_name=f"Predicted {predicted}",
        basis=f"unfiltered {predicted}",
        read=EmaScore.from_metrics,
    )
