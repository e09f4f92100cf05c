"""From EMA files, with any labels and palate traces, to their gestures."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from vtorch.checks.loose_sensors import faulty_in_session
from vtorch.corpus.ema_search import is_kind
from vtorch.corpus.folders import is_synthetic, speaker_names
from vtorch.corpus.names import some_of
from vtorch.corpus.recordings import base_folder, find_ema_files
from vtorch.errors import DataError, attempt, raise_together
from vtorch.files.ema import Articulation, EmaLayout, read_ema
from vtorch.files.ema.articulation import lips_among
from vtorch.files.labels import LabelSettings, find_labels, read_tier
from vtorch.files.reading import reading
from vtorch.gestures.landmarks import GestureSettings, find_gestures
from vtorch.gestures.measured import Measured, Measurement, Row
from vtorch.gestures.palate import read_palate
from vtorch.gestures.signals import make_signal, usual_signals
from vtorch.gestures.tokens import chosen_tokens, token_gestures
from vtorch.settings.config import build, require

logger = logging.getLogger(__name__)

_OVERRUN, _OVERRUN_S = 1.2, 0.5  # EMA may end this much before the audio that was labelled


@dataclass(frozen=True)
class LabelFiles(LabelSettings):
    files: Path | None = None  # their folder, or one recording's file


@dataclass(frozen=True)
class MeasureSettings(GestureSettings):
    """The values of `conf/measure.yaml`."""

    ema: EmaLayout = field(default_factory=EmaLayout)
    signals: tuple[str, ...] = ()
    tokens: tuple[str, ...] = ()
    labels: LabelFiles = LabelFiles()
    palate: Path | None = None
    speaker: str | None = None

    @property
    def labelled(self) -> bool:
        return bool(self.tokens or self.labels.tier or self.labels.files)


@dataclass
class Source:
    """One recording's EMA, and the files that go with it."""

    name: str
    speaker: str
    ema: Path | Articulation
    labels: Path | None = None
    palate: Path | None = None


def measure(
    input: Path | str | Articulation, ema: EmaLayout | str = "auto", **settings: Any
) -> Measurement:
    """The gestures in a file, a folder, a pattern, or positions such as `conversion.ema`.

    Keywords are the settings of `vtorch measure`: `tokens=["p", "b"], labels={"tier": "phones"}`.
    """
    layout = ema if isinstance(ema, EmaLayout) else EmaLayout.named(ema)
    chosen = build(MeasureSettings, {"ema": layout, **settings})
    measurement, problems = measure_sources(find_sources(input, chosen), chosen)
    raise_together(problems)
    return measurement


def find_sources(input: Path | str | Articulation, settings: MeasureSettings) -> list[Source]:
    """If labels are asked for, those that have them. No EMA is read."""
    if isinstance(input, Articulation):
        sources, beside = [Source("input", settings.speaker or "", input)], []
    else:
        path, palate = Path(input).expanduser(), settings.palate
        found = find_ema_files(path, settings.ema.files)
        if palate:  # a trace may lie among the recordings
            pattern = str(palate.resolve()).replace("{speaker}", "*")
            found = [m for m in found if m.audio or not m.ema.resolve().match(pattern)]
        sources = [Source(m.name, settings.speaker or _speaker(path, m.name), m.ema) for m in found]
        beside = [each.audio or each.ema.with_name(f"{Path(each.name).name}.wav") for each in found]
    if settings.palate:
        speakers = list(dict.fromkeys(source.speaker for source in sources))
        require(
            len(speakers) == 1 or "{speaker}" in str(settings.palate),
            f"One palate can't serve {some_of(speakers, 3)}. Give each a file, as in "
            "palate='palates/{speaker}.csv', or name the one speaker with speaker=.",
        )
        for source in sources:
            source.palate = Path(str(settings.palate).replace("{speaker}", source.speaker))
    return _with_labels(sources, beside, settings.labels.files) if settings.labelled else sources


def _speaker(input: Path, name: str) -> str:
    """The first folder within the input that isn't named for a kind of file, or else the input."""
    folders = [folder for folder in Path(name).parts[:-1] if not is_kind(folder)]
    by_prefix = not input.exists() and input.name[0].isalnum()  # a pattern such as ann*
    return folders[0] if folders else speaker_names(input if by_prefix else base_folder(input))[0]


def _with_labels(sources: list[Source], beside: list[Path], given: Path | None) -> list[Source]:
    if given and given.is_file():
        require(len(sources) == 1, f"labels.files={given} is one file. Name their folder instead.")
        sources[0].labels = given
        return sources
    places = [given / f"{source.name}.wav" for source in sources] if given else beside
    for source, file in zip(sources, find_labels(places), strict=False):
        source.labels = file
    remedy = "Put NAME.TextGrid or NAME.lab beside each, or name their folder: labels.files=DIR."
    bare = [source.name for source in sources if not source.labels]
    if len(bare) == len(sources):
        raise DataError(f"No labels were found for {some_of(bare, 3)}. {remedy}")
    if bare:
        logger.warning("Not measured, having no labels: %s. %s", some_of(bare), remedy)
    return [source for source in sources if source.labels]


def measure_sources(
    sources: Iterable[Source], settings: MeasureSettings
) -> tuple[Measurement, list[DataError]]:
    """Also gives the problems of the files that couldn't be measured."""
    labels: Counter[str] = Counter()
    results = [attempt(_measured, source, settings, labels) for source in sources]
    files = [each for each in results if isinstance(each, Measured)]
    problems = [each for each in results if isinstance(each, DataError)]
    absent = [token for token in settings.tokens if normalize("NFC", token) not in labels]
    if files and absent:
        known = some_of([label for label, _ in labels.most_common()], 60) or "none"
        message = f"No interval is labelled {' or '.join(absent)}. The tier's labels are: {known}."
        require(len(absent) < len(settings.tokens), f"{message} Check tokens= and labels.tier=.")
        logger.warning("%s", message)
    _warn_of_tracking(files)
    return Measurement(files), problems


def _measured(source: Source, settings: MeasureSettings, labels: Counter[str]) -> Measured:
    """Adds the labels that it reads to `labels`."""
    if isinstance(source.ema, Articulation):
        file, ema = None, source.ema
    else:
        file, ema = source.ema, read_ema(source.ema, settings.ema)
    palate = read_palate(source.palate, settings.ema, file) if source.palate else None
    lips = settings.ema.lips or lips_among(ema.sensors)
    with reading(file or source.name):
        names = dict.fromkeys(settings.signals or usual_signals(ema.sensors, lips))
        signals = [make_signal(name, ema, lips, palate) for name in names]
    tier, tokens = "", []
    if source.labels:
        tier, intervals = read_tier(source.labels, settings.labels.tier)
        end = max((each.end for each in intervals), default=0)
        if end > _OVERRUN * ema.times[-1] + _OVERRUN_S:
            raise DataError(
                f"{source.labels}: runs to {end:g} s, but the EMA to {ema.times[-1]:.2f} s. "
                "Check that it is this recording's and in seconds, and check ema.rate."
            )
        labels.update(each.phone for each in intervals)
        tokens = chosen_tokens(intervals, settings.tokens)
    rows = []
    for signal in signals:
        gestures = find_gestures(signal, settings)
        if source.labels:
            spans = [token.span for token in tokens]
            own = token_gestures(spans, gestures, signal, settings.tolerance_ms / 1000)
            rows += [Row(signal.name, *each) for each in zip(tokens, own, strict=True)]
        else:
            rows += [Row(signal.name, None, gesture) for gesture in gestures]
    synthetic = bool(file and is_synthetic(file))
    return Measured(
        source.name, source.speaker, synthetic, settings, ema, signals, tier, tokens, rows
    )


def _warn_of_tracking(files: Sequence[Measured]) -> None:
    gaps = [f"{f.name} ({s.name})" for f in files for s in f.signals if len(s.dropouts())]
    if gaps:
        logger.warning("No gesture is measured across the dropouts in %s.", some_of(gaps, 5))
    sessions: dict[tuple[str, tuple[str, ...]], dict[str, np.ndarray]] = defaultdict(dict)
    for file in files:
        positions = file.ema.positions[::5]  # enough to tell where a sensor lies
        if len(seen := positions[~np.isnan(positions).any((1, 2))]):
            sessions[file.speaker, file.ema.sensors][file.name] = seen
    for (_, sensors), tracks in sessions.items():
        if faults := faulty_in_session(list(tracks.values()), sensors):
            named = [f"{list(tracks)[index]}: {cause}" for index, cause in faults.items()]
            logger.warning("Measured, but check %s.", some_of(named, 3))
