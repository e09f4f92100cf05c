"""The figure by which each task's runs are ranked, and the words that go with it."""

from dataclasses import dataclass, replace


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

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})"

    @property
    def caption(self) -> str:
        return f"Held-out {self.name} in {self.unit}, {self.entry}."


_MCD = Measure(
    *("MCD", "dB", "Mel-cepstral distortion", "mcd", "mcd_std", "mcd_unconverted"),
    entry="as mean (std) over frames",
    baseline_name="before conversion",
)
MEASURES = {
    "voice": _MCD,
    "ema_to_speech": replace(_MCD, baseline_name="each sentence's mean spectrum"),
    "speech_to_ema": Measure(
        *("RMSE", "mm", "Error of the predicted EMA", "rmse", "r", "rmse_of_mean"),
        entry="with the correlation in brackets, as means over the coordinates",
        baseline_name="predicting the mean",
    ),
}


def direction_of(task: str, source: str, target: str) -> str:
    """Such as `ann to bob`, or `bob's speech to EMA`."""
    if task == "voice":
        return f"{source} to {target}"
    return f"{target}'s {task.replace('_', ' ').replace('ema', 'EMA')}"
