"""One speaker's side of a model: from the streams that are measured to those that are modelled.

mcep     c1 upwards
prosody  energy, pitch and voicing, with `prosody=converted`
encoder  principal components of a pretrained encoder's features
ema      the z-scored feature; one that needs no EMA has its own name, and a task's is `tracks`
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from vtorch.analysis.analyser import Analyser
from vtorch.analysis.bandwidth import much_narrower, without_edge
from vtorch.analysis.grid import Grid
from vtorch.analysis.level import active, audible
from vtorch.analysis.mcep import log_energy
from vtorch.analysis.streams import Streams
from vtorch.batch import Batch
from vtorch.checks.ema_plausibility import EmaStatistics
from vtorch.corpus import Speaker
from vtorch.encoder.content import Content
from vtorch.encoder.encoder import Encoder
from vtorch.errors import DataError
from vtorch.features.columns import Columns
from vtorch.features.feature import Feature, TaskTracks
from vtorch.features.pitch import Pitch
from vtorch.files.ema import EmaLayout
from vtorch.part import Part
from vtorch.settings import F0Range, Role, Settings, parts
from vtorch.settings.code import code_digest
from vtorch.settings.config import require

if TYPE_CHECKING:
    from vtorch.tasks import Task

# Prosody shares a vector with mel-cepstra, so it is brought to a like size.
_PITCH_SCALE = 0.2
_VOICING_SCALE = 0.5


@dataclass(frozen=True)
class Profile:
    """What a model knows of the recordings that one speaker trained it on."""

    name: str
    pitch: Pitch
    bandwidth: float  # Hz
    f0_range: F0Range | None  # that F0 was sought in
    layout: EmaLayout | None = None  # if EMA is modelled
    ema_statistics: EmaStatistics | None = None
    drift: dict[str, list[float]] = field(default_factory=dict)  # mm, by a file's digest
    encoder_width: int = 0  # of the encoder's vectors, if there is one


def in_sensor_order(ema: Tensor, speaker: Speaker, sensors: Sequence[str]) -> Tensor:
    """(N, len(sensors), 2) from the speaker's own (N, S, 2), with NaN for any that it lacks."""
    own = speaker.layout.sensors if speaker.layout else ()
    if {*own}.isdisjoint(sensors):
        raise DataError(
            f"{speaker.name} has none of the sensors {', '.join(sensors)}. "
            "Name them with ema.sensors."
        )
    padded = torch.cat([ema, torch.full_like(ema[:, :1], torch.nan)], 1)
    return padded[:, [own.index(name) if name in own else -1 for name in sensors]]


def make_analyser(
    settings: Settings,
    role: Role,
    f0_range: F0Range | None,
    bandwidth: float | None = None,
    encoder: Encoder | None = None,
) -> Analyser:
    feature = parts.named("feature", settings.feature)
    extra = feature.extractor(own := feature.own_settings(settings))
    narrow = role == "source" and bandwidth and much_narrower(bandwidth, settings.rate / 2)
    return Analyser(
        Grid(settings.analysis, settings.rate),
        settings.f0.tracker,
        f0_range,
        strict=getattr(settings.f0, f"{role}_range") is not None,
        band=bandwidth if narrow else None,
        extra=extra,
        extra_key=f"{code_digest(feature, type(extra))} {own}" if extra else "",
        encoder=encoder,
    )


class SpeakerModel(Part):
    """A speaker's normalisers: of pitch, of the feature, and of an encoder's features."""

    mean: Tensor  # (K,) of the feature
    deviation: Tensor

    def __init__(
        self, task: "Task", role: Role, profile: Profile, encoder: Encoder | None = None
    ) -> None:
        super().__init__()
        settings, modelled = task.settings, task.streams(role)
        self.profile, self.pitch = profile, profile.pitch
        self.analyser = make_analyser(settings, role, profile.f0_range, profile.bandwidth, encoder)
        # Resamplers and codecs differ at the edge of the spectrum.
        self._ignores_edge = role == "source" and settings.analysis == "world"
        # An encoder's voice changes the predicted spectrum a lot, which would change what c0 means.
        self._whole_energy = task.any_speaker
        kind = parts.named("feature", settings.feature)
        self.feature: Feature = kind(kind.own_settings(settings), profile.layout)
        name = "ema" if kind.uses_ema else settings.feature
        if "tracks" in modelled:
            self.feature, name = TaskTracks(task, None), "tracks"
        self.feature_stream = ""  # its name, if this speaker has one
        streams = {}
        if "acoustics" in modelled:
            streams["mcep"] = [f"c{index + 1}" for index in range(self.analyser.grid.order)]
            if settings.prosody != "source":
                streams["prosody"] = ["energy", "pitch", "voicing"]
        self.content = None
        if "encoder" in modelled and encoder:
            wanted = parts.named("mapper", settings.mapper).encoder_dimensions
            count = min(settings.encoder.dimensions or wanted, profile.encoder_width)
            self.content = Content(count, task.any_speaker)
            streams["encoder"] = [f"p{index + 1}" for index in range(count)]
        available = profile.layout or not self.feature.uses_ema
        if modelled & {"feature", "tracks"} and available and (names := self.feature.columns()):
            self.feature_stream, streams[name] = name, list(names)
        self.columns = Columns(streams)

    @property
    def track_names(self) -> list[str]:
        """Of the columns that `tracks` gives."""
        if layout := self.profile.layout:
            return [f"{sensor}_{axis}" for sensor in layout.sensors for axis in "xy"]
        return self.feature.columns()

    def fit(self, measured: Streams) -> None:
        if self.feature_stream:
            self.feature.learn(measured)
            deviation, self.mean = torch.std_mean(self._feature(measured), 0, correction=0)
            self.deviation = deviation.where(deviation > 1e-6, 1)

    def forward(self, measured: Streams) -> Batch:
        """(N, D) statics. Where EMA is lacking, they have its mean."""
        streams = self._acoustics(measured) if "mcep" in self.columns.streams else {}
        if self.content:
            streams["encoder"] = self.content(measured)
        if self.feature_stream:
            lacking = self.feature.uses_ema and "ema" not in measured
            frames = sum(measured.lengths)
            values = self.mean.expand(frames, -1) if lacking else self._feature(measured)
            streams[self.feature_stream] = (values - self.mean) / self.deviation
        return self.columns.pack(Streams(streams, measured.lengths))

    def spectrum(self, measured: Streams) -> Streams | None:
        """`mcep` (N, order) as it is modelled, if it is.

        Beside it, (N,) each from 0 to 1, are the room's `degradation` and the `active` frames.
        """
        if "mcep" not in self.columns.streams:
            return None
        mcep = self._mcep(measured)[_nearest_audible(measured), 1:]
        degradation = measured.get("degradation", mcep.new_zeros(len(mcep)))
        streams = {"mcep": mcep, "degradation": degradation, "active": active(measured).float()}
        return Streams(streams, measured.lengths)

    def _mcep(self, measured: Streams) -> Tensor:
        mcep = measured["mcep"]
        return without_edge(mcep, self.analyser.grid) if self._ignores_edge else mcep

    def _acoustics(self, measured: Streams) -> dict[str, Tensor]:
        mcep, nearest = self._mcep(measured), _nearest_audible(measured)
        streams = {"mcep": mcep[nearest, 1:]}
        if "prosody" in self.columns.streams:
            energy = log_energy(mcep, self.analyser.grid) if self._whole_energy else mcep[:, 0]
            energy = energy - 0.5 * measured["level"].log()
            pitch = _PITCH_SCALE * self.pitch.contour(measured.batch("f0"))
            voicing = _VOICING_SCALE * (measured["periodicity"] + (measured["f0"] > 0)) / 2
            streams["prosody"] = torch.stack([energy, pitch, voicing], 1)[nearest]
        return streams

    def prosody(self, predicted: Streams, level: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(N,) each: c0 (or `log_energy`) in speech of that level, the pitch contour, voicing."""
        energy, pitch, voicing = predicted["prosody"].unbind(1)
        return energy + 0.5 * level.log(), pitch / _PITCH_SCALE, voicing / _VOICING_SCALE

    def positions(self, predicted: Streams) -> Tensor | None:
        """(N, S, 2) mm, if the predicted streams tell them."""
        if "ema" not in predicted:
            return None
        return self.feature.positions(self.mean + self.deviation * predicted["ema"])

    def tracks(self, predicted: Streams) -> Tensor:
        """(N, K) the predicted feature in its own units: as positions, if it tells them."""
        if (positions := self.positions(predicted)) is not None:
            return positions.flatten(1)
        return self.mean + self.deviation * predicted[self.feature_stream]

    def _feature(self, measured: Streams) -> Tensor:
        values = self.feature(measured)
        shape = sum(measured.lengths), len(self.columns.streams[self.feature_stream])
        require(
            values.shape == shape and bool(values.isfinite().all()),
            f"{type(self.feature).__name__}.forward must give finite values of shape {shape}, "
            f"a column for each name. It gave {tuple(values.shape)}.",
        )
        return values.float()


def _nearest_audible(measured: Streams) -> Tensor:
    """(N,) rows. Digital silence is like nothing in training, and would upset its neighbours."""
    before, after = Batch(audible(measured), measured.lengths).true_on_either_side()
    row = torch.arange(len(before), device=before.device)
    return torch.where(row - before <= after - row, before, after)
