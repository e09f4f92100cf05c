"""A trained voice on a device: convert, score, look inside, save and load."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from vtorch.analysis.workspace import Workspace
from vtorch.conversion.inputs import articulation_of, as_array
from vtorch.conversion.live import open_stream
from vtorch.conversion.output import OutputSettings
from vtorch.conversion.pipeline import Pipeline
from vtorch.conversion.result import Conversion
from vtorch.conversion.scoring import score_voice
from vtorch.corpus import Corpus, Recording
from vtorch.errors import DataError, SettingsError
from vtorch.evaluate import EmaScore, Score
from vtorch.files.audio import audio_from_array
from vtorch.files.ema import Articulation, EmaLayout
from vtorch.live.stream import Stream
from vtorch.rendering.settings import ConversionSettings
from vtorch.runtime import full_precision, resolve_device, seeded
from vtorch.settings import Generation, Settings
from vtorch.settings.config import build, require
from vtorch.voice.header import model_file
from vtorch.voice.insight import Alignment, Mixture
from vtorch.voice.storage import load_voice, save_voice
from vtorch.voice.voice import Voice


@dataclass(frozen=True)
class Converter:
    """Made by `vtorch.train` or `Converter.load`."""

    voice: Voice = field(repr=False)
    device: torch.device

    @classmethod
    @full_precision()
    def load(cls, path: Path | str, device: str | torch.device = "auto") -> "Converter":
        """From a model file or a run's folder."""
        chosen = resolve_device(device)
        return cls(load_voice(model_file(path), chosen), chosen)

    def save(self, path: Path | str) -> None:
        save_voice(self.voice, Path(path))

    @property
    def settings(self) -> Settings:
        return self.voice.settings

    @property
    def trained_on(self) -> tuple[str, ...]:
        return self.voice.record.trained_on

    @property
    def left_out(self) -> dict[str, str]:
        return self.voice.record.left_out

    @property
    def notes(self) -> tuple[str, ...]:
        return self.voice.record.notes

    def alignment(self, name: str) -> Alignment:
        """How training matched the frames of one of the sentences in `trained_on`."""
        return Alignment.of(self.voice, name)

    def mixture(self) -> Mixture:
        """The mapper's Gaussian mixture, with the names of its columns."""
        return Mixture.of(self.voice)

    def convert(
        self,
        path: Any = None,
        ema: Any = None,
        *,
        rate: int | None = None,
        ema_rate: float | None = None,
        **options: Any,
    ) -> Conversion:
        """One recording: a file, or an array or tensor of samples at `rate` Hz.

        `ema` is a file, or (frames, sensors, 2) mm at `ema_rate` Hz; a file's is found beside it.
        For `ema_to_speech`, `path` may be the EMA file, or be left out beside an array.
        The other keywords are `ConversionSettings`.
        """
        chosen = _options(options)
        pipeline = Pipeline(self.voice, chosen, self.device)
        if isinstance(ema, str | Path):
            ema = Path(ema)
        elif ema is not None and self.settings.uses_ema and not isinstance(ema, Articulation):
            ema = articulation_of(ema, ema_rate, self.voice)
        if isinstance(path, str | Path):
            require(rate is None, "rate= is for an array of samples. A file tells its own.")
            if Path(path).is_dir():
                raise DataError(f"{path}: is a folder. Give one recording, or use convert_all.")
            recording, *others = self.voice.task.find_inputs(path, chosen)
            require(not others, f"{path}: matches several recordings. Use convert_all.")
            pipeline.reader.pair([recording])
            given = pipeline.reader.recording(recording, ema)
        elif path is None:
            require(ema is not None, "There is nothing to convert. Give a file, or an array.")
            given = pipeline.reader.input(
                str(ema) if isinstance(ema, Path) else "the EMA array", None, ema
            )
        else:
            require(rate is not None, "An array of samples needs its rate in Hz: rate=16000.")
            audio = audio_from_array(as_array(path), rate or 0, chosen.channel)
            given = pipeline.reader.input("the array", audio, ema)
        [result] = pipeline.convert([given])
        if isinstance(result, DataError):
            raise result
        return result

    def convert_all(
        self,
        recordings: Sequence[Recording] | Path | str,
        options: ConversionSettings | None = None,
        **keywords: Any,
    ) -> Iterator[tuple[Recording, Conversion | DataError]]:
        """A folder or many recordings, in batches. A bad one yields its error; the rest go on."""
        require(not (options and keywords), "Give options or keywords, not both.")
        pipeline = Pipeline(self.voice, options or _options(keywords), self.device)
        if isinstance(recordings, Path | str):
            recordings = self.voice.task.find_inputs(recordings, pipeline.options)
        return zip(recordings, pipeline.files(recordings), strict=True)

    def stream(self, rate: int, pitch_shift: float = 0.0) -> Stream:
        """A new stream for live conversion at `rate` Hz. The model needs `live=true`."""
        return open_stream(self.voice, rate, pitch_shift)

    @full_precision()
    def score(
        self,
        corpus: Corpus,
        workspace: Workspace | None = None,
        generation: Generation | None = None,
        tier: str | None = None,
    ) -> Score | EmaScore:
        """The task's measure on held-out sentences. `tier` names the phones' in TextGrids."""
        workspace = workspace or Workspace(self.device)
        require(
            workspace.device == self.device,
            f"The voice is on {self.device}. Score it with Workspace('{self.device}').",
        )
        with workspace.timing("scoring"), seeded(self.settings.seed, self.device):
            generation = generation or self.settings.generation
            return score_voice(self.voice, corpus, workspace, generation, tier)


def _options(keywords: dict[str, Any]) -> ConversionSettings:
    for key in keywords.keys() & OutputSettings.__annotations__.keys():
        raise SettingsError(f"{key}= is for the result: conversion.save(path, {key}=...).")
    if isinstance(layout := keywords.get("layout"), str | Path):
        keywords = keywords | {"layout": EmaLayout.named(layout)}
    return build(ConversionSettings, keywords)
