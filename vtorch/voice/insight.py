"""What a voice learned, as NumPy arrays to look at."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from vtorch.corpus.names import some_of
from vtorch.errors import DataError, SettingsError
from vtorch.files.figures import notebook_figure
from vtorch.model.gmm import FullGMM
from vtorch.model.mappers.gmm import GMMMapper
from vtorch.voice.voice import Voice

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Alignment:
    """The last path along which training matched one sentence's frames."""

    name: str
    source_times: np.ndarray  # (K,) s
    target_times: np.ndarray  # (K,) s

    @classmethod
    def of(cls, voice: Voice, name: str) -> "Alignment":
        names = voice.record.trained_on
        if not hasattr(voice, "steps"):
            raise DataError("Models of vtorch 0.1.0 hold no alignments. Train this one again.")
        if name not in names:
            raise DataError(f"{name} was not trained on. Choose one of: {some_of(names, 5)}.")
        steps = voice.steps.cpu().split(voice.step_counts.tolist())[names.index(name)]
        return cls(name, *(steps.numpy().T * voice.grid.frame_seconds))

    def plot(self) -> "Figure":
        axes = (figure := notebook_figure(4.5, 4.5)).subplots()
        axes.plot(self.source_times, self.target_times)
        axes.set(xlabel="Source (s)", ylabel="Target (s)", aspect="equal")
        axes.set_title(self.name, parse_math=False)
        return figure


@dataclass(frozen=True)
class Mixture:
    """A joint Gaussian mixture over D columns: the source's, and then the target's."""

    columns: list[str]  # such as source.mcep.c1 and target.delta.ema.tt_x
    weights: np.ndarray  # (M,)
    means: np.ndarray  # (M, D)
    covariances: np.ndarray  # (M, D, D)

    @classmethod
    def of(cls, voice: Voice) -> "Mixture":
        found = [each.gmm for each in voice.mapper.modules() if isinstance(each, GMMMapper)]
        if not found:
            raise SettingsError(f"mapper={voice.settings.mapper} has no mixture. Use mapper=gmm.")
        stored = {k: v.cpu().numpy() for k, v in vars(found[0]).items() if not k.startswith("_")}
        if isinstance(found[0], FullGMM):
            means, covariances = stored["means"], stored["covariances"]
        else:
            means, covariances = _joint(stored)
        names = [f"source.{name}" for name in voice.source.columns.names]
        names += [f"target.{name}" for name in voice.target.columns.names]
        centre = np.concatenate([stored["source_centre"], stored["target_centre"]])
        return cls(names, stored["weights"].copy(), means + centre, covariances.copy())


def _joint(stored: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The moments of a diagonal mixture, which is stored as a regression of y on x."""
    components, width = stored["source_means"].shape
    identity = np.broadcast_to(np.eye(width), (components, width, width))
    from_x = np.concatenate(
        [identity, stored["slopes"][..., None] * identity[:, stored["partner"]]], 1
    )
    intercepts, noise = (
        np.pad(stored[key], [(0, 0), (width, 0)]) for key in ("intercepts", "noise")
    )
    means = np.einsum("mdx,mx->md", from_x, stored["source_means"]) + intercepts
    covariances = from_x * stored["source_variances"][:, None] @ from_x.transpose(0, 2, 1)
    return means, covariances + noise[..., None] * np.eye(means.shape[1])
