"""A trained voice on a device: convert, score, save and load."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, get_args

import torch
from torch import Tensor

from vtorch.analysis.acoustics import Utterance
from vtorch.batch import Batch
from vtorch.conversion import Conversion, convert_all
from vtorch.corpus import Corpus, Recording, find_recordings
from vtorch.errors import DataError
from vtorch.evaluate import Score, SentenceScore
from vtorch.evaluate.distortion import distortion
from vtorch.runtime import full_precision, resolve_device
from vtorch.sentences import load_sentences
from vtorch.settings import ConversionSettings, Generation, Settings
from vtorch.settings.config import build, require, require_choice
from vtorch.storage import load_voice, save_voice
from vtorch.voice import Voice
from vtorch.workspace import Workspace


@dataclass(frozen=True)
class Converter:
    """Made by `vtorch.train` or `Converter.load`."""

    voice: Voice = field(repr=False)
    device: torch.device

    @classmethod
    def load(cls, path: Path | str, device: str | torch.device = "auto") -> "Converter":
        """From a model file or a run's folder."""
        path, chosen = Path(path), resolve_device(device)
        return cls(
            load_voice(path / "model.safetensors" if path.is_dir() else path, chosen), chosen
        )

    def save(self, path: Path | str) -> None:
        save_voice(self.voice, Path(path))

    @property
    def settings(self) -> Settings:
        return self.voice.settings

    @property
    def synthetic(self) -> bool:
        return self.voice.synthetic

    @property
    def target_name(self) -> str:
        return self.voice.target.name

    @property
    def trained_on(self) -> tuple[str, ...]:
        return self.voice.trained_on

    @property
    def left_out(self) -> dict[str, str]:
        return self.voice.left_out

    def convert(
        self, path: Path | str, ema: Path | str | None = None, **options: Any
    ) -> Conversion:
        """One recording, with `ConversionSettings` as keywords. EMA is looked for beside it."""
        if Path(path).is_dir():
            raise DataError(f"{path}: is a folder. Give one recording, or use convert_all.")
        [recording] = find_recordings(path)
        if ema is not None:
            recording = replace(recording, ema=Path(ema))
        [(_, result)] = self.convert_all([recording], build(ConversionSettings, options))
        if isinstance(result, DataError):
            raise result
        return result

    def convert_all(
        self,
        recordings: Sequence[Recording] | Path | str,
        options: ConversionSettings | None = None,
    ) -> Iterator[tuple[Recording, Conversion | DataError]]:
        """A folder or many recordings, in batches. A bad one yields its error; the rest go on."""
        if isinstance(recordings, Path | str):
            recordings = find_recordings(recordings)
        return convert_all(self.voice, recordings, options or ConversionSettings(), self.device)

    @full_precision()
    def score(
        self,
        corpus: Corpus,
        workspace: Workspace | None = None,
        generation: Generation | None = None,
    ) -> Score:
        """The distortion of the predicted mel-cepstra on held-out pairs (paper, section 3.3)."""
        voice, workspace = self.voice, workspace or Workspace(self.device)
        if not corpus.pairs:
            raise DataError("There are no sentences to score. Hold some out.")
        require(
            workspace.device.type == self.device.type,
            f"The voice is on {self.device}. Score it with Workspace('{self.device}').",
        )
        if voice.source.ema:
            require(
                any(pair.source.ema for pair in corpus.pairs),
                f"Scoring this model needs the source's EMA. {corpus.source.no_ema_reason}",
            )
            corpus = replace(corpus, source=replace(corpus.source, layout=voice.source.ema.layout))
        grid, generation = voice.source.analyser.grid, generation or voice.settings.generation
        require_choice("generation", generation, get_args(Generation))
        with workspace.timing("scoring"):
            analysers = voice.source.analyser, voice.target.analyser
            sentences = load_sentences(corpus, voice.settings, analysers, workspace)
            sources, targets = sentences.source.utterances, sentences.target.utterances
            predicted = voice.predict(sources, generation).split()
            target = _audible([each.mcep[:, 1:] for each in targets], targets)
            after, _ = distortion(
                _audible([p[:, : grid.order] for p in predicted], sources), target
            )
            before, _ = distortion(
                _audible([each.mcep[:, 1:] for each in sources], sources), target
            )
        scores = (
            SentenceScore(pair.name, pair.group, steps, mcd, std, *unconverted)
            for pair, (mcd, std, steps), unconverted in zip(
                sentences.corpus.pairs, _summaries(after), _summaries(before), strict=True
            )
        )
        covered = " that the EMA covers" if corpus.source.layout or corpus.target.layout else ""
        recipe = (
            f"{grid}; predicted c1 to c{grid.order}, without c0; generation={generation}; all "
            f"frames{covered}, pauses too, but no digital silence; DTW on those coefficients; "
            "mean over all steps, each counted once"
        )
        return Score(tuple(scores), recipe, sentences.left_out)


def _audible(frames: Sequence[Tensor], utterances: list[Utterance]) -> Batch:
    return Batch.of([rows[each.audible()] for rows, each in zip(frames, utterances, strict=True)])


def _summaries(steps: Batch) -> Iterator[tuple[float, float, int]]:
    """Each path's mean, deviation and length."""
    means, deviations = steps.mean()[:, 0].tolist(), steps.variance()[:, 0].sqrt().tolist()
    return zip(means, deviations, steps.lengths, strict=True)
