"""The values of `feature=` that come with vtorch."""

import torch
from torch import Tensor

from vtorch.analysis.streams import Streams
from vtorch.errors import SettingsError
from vtorch.features.feature import Feature


class Mcep(Feature):
    """Mel-cepstra alone."""

    def columns(self) -> list[str]:
        return []


class Coordinates(Feature):
    """Mel-cepstra and each sensor's two coordinates (paper, section 5.1)."""

    uses_ema = True

    def columns(self) -> list[str]:
        return [f"{sensor}_{axis}" for sensor in self.sensors for axis in "xy"]

    def forward(self, streams: Streams) -> Tensor:
        return streams["ema"].flatten(1)

    def positions(self, values: Tensor) -> Tensor:
        return values.unflatten(1, (-1, 2))


class CoordinatesAlone(Coordinates):
    """Sensor coordinates alone: speech is predicted from articulation (paper, section 4)."""

    uses_mcep = False


class LipDistance(Feature):
    """Mel-cepstra and the distance between the lips (paper, table 7)."""

    uses_ema = True

    def columns(self) -> list[str]:
        return ["lip_distance"]

    def forward(self, streams: Streams) -> Tensor:
        if self.lips is None:
            raise SettingsError(
                "feature=lip_distance needs to know the lips' sensors. "
                f"Set ema.lips=[UPPER,LOWER] to two of: {', '.join(self.sensors)}."
            )
        upper, lower = (streams["ema"][:, self.sensors.index(lip)] for lip in self.lips)
        return (upper - lower).norm(dim=1, keepdim=True)


class Movement(Feature):
    """Mel-cepstra and how far each sensor moves from frame to frame (paper, table 8)."""

    uses_ema = True

    def columns(self) -> list[str]:
        return [f"{sensor}_movement" for sensor in self.sensors]

    def forward(self, streams: Streams) -> Tensor:
        before = streams.batch("ema").neighbours([-1])[:, 0]
        return (streams["ema"] - streams["ema"][before]).norm(dim=2)


def fit_lines(positions: Tensor) -> Tensor:
    """(S, 2) the unit direction of each sensor's line through its mean, from (N, S, 2).

    The paper says "linear regression". We regress orthogonally, since y on x can't follow a
    sensor that moves straight up and down, as the jaw nearly does.
    """
    x, y = (positions - positions.mean(0)).double().unbind(2)
    angle = 0.5 * torch.atan2(2 * (x * y).mean(0), (x * x - y * y).mean(0))
    directions = torch.stack([angle.cos(), angle.sin()], 1).to(positions.dtype)
    # Point every line forwards-and-up, so that two speakers' features mostly share a sign.
    return directions * torch.where(directions.sum(1, keepdim=True) < 0, -1, 1)


class Projection(Feature):
    """Mel-cepstra and each sensor's place along its own best-fit line (paper, table 9)."""

    uses_ema = True
    centres: Tensor  # (S, 2) mm
    directions: Tensor  # (S, 2)

    def columns(self) -> list[str]:
        return [f"{sensor}_projection" for sensor in self.sensors]

    def fit(self, streams: Streams) -> None:
        self.centres, self.directions = streams["ema"].mean(0), fit_lines(streams["ema"])

    def forward(self, streams: Streams) -> Tensor:
        return ((streams["ema"] - self.centres) * self.directions).sum(2)

    def positions(self, values: Tensor) -> Tensor:
        return self.centres + values[:, :, None] * self.directions
