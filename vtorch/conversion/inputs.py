"""What is to be converted, from files or from arrays. This step alone takes one at a time."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from vtorch.analysis.grid import Grid
from vtorch.conversion.references import References, read_reference
from vtorch.corpus import Recording
from vtorch.errors import DataError
from vtorch.features.tracks import Track, audio_only_warning
from vtorch.files.audio import MAX_SECONDS, MIN_SECONDS, Audio, has_embedded_audio, read_audio
from vtorch.files.ema import Articulation, read_ema
from vtorch.files.ema.layout import OWN_SUFFIX
from vtorch.files.ema.raw import plain
from vtorch.files.reading import file_digest
from vtorch.rendering.settings import ConversionSettings
from vtorch.settings.config import require
from vtorch.voice.voice import Voice

logger = logging.getLogger(__name__)

LONGEST_ALIGNED_SECONDS = 300  # such a recording is converted in one piece
_SAME_LENGTH_SECONDS = 0.1  # between EMA and its own audio


@dataclass
class Input:
    name: str  # for messages
    audio: Audio  # silence, for a voice that reads EMA alone
    track: Track | None = None
    unedited: Track | None = None  # the EMA whose predicted prosody is kept
    timing: tuple[str, Audio] | None = None  # the name and the sound of its reference


class Reader:
    """Makes a voice's inputs, with their EMA checked against what the voice was trained on."""

    def __init__(self, voice: Voice, options: ConversionSettings) -> None:
        self.voice, self.options = voice, options
        self.layout = None if options.ignores_ema else voice.source.profile.layout
        self.prosody, self.has_audio = None, voice.task.reads_audio
        if options.prosody_from:
            self.prosody = References.of_prosody(options.prosody_from, options, self.has_audio)
            self.has_audio = self.prosody.use_audio
        self.timing = References.of_timing(options.reference) if options.reference else None

    def pair(self, recordings: Sequence[Recording]) -> None:
        """Find the references of all that will be read."""
        if self.timing:
            self.timing.pair(recordings)

    def recording(self, recording: Recording, ema: Path | Articulation | None = None) -> Input:
        """From files. `ema` takes the place of the recording's own."""
        if recording.ema_problem and self.layout and ema is None:
            raise DataError(recording.ema_problem)
        path, audio = recording.audio, None
        wanted = self.has_audio and not self.prosody
        if wanted and (path != recording.ema or has_embedded_audio(path)):
            audio = read_audio(path, self.options.channel or recording.channel)
        try:
            return self.input(
                str(path), audio, recording.ema if ema is None else ema, recording.name
            )
        except DataError as error:
            name = recording.ema.name.lower() if recording.ema else ""
            if audio or not name.endswith(".csv") or name.endswith(OWN_SUFFIX):
                raise
            # Under another name, an edited copy is read in the axes and units of training.
            hint = f"If it is a copy of a table that vtorch wrote, end its name in {OWN_SUFFIX}."
            raise DataError(f"{error} {hint}") from error

    def input(
        self, name: str, audio: Audio | None, ema: Path | Articulation | None, stem: str = ""
    ) -> Input:
        """`stem` is the name by which its references are found."""
        given = self._input(name, audio, ema, stem)
        if self.timing:
            reference = self.timing.of(stem, name)
            file = reference.audio
            given.timing = str(file), read_reference(reference, self.options.channel)
            if max(given.audio.seconds, given.timing[1].seconds) > LONGEST_ALIGNED_SECONDS:
                raise DataError(
                    f"{name}: it or {file} lasts over {LONGEST_ALIGNED_SECONDS // 60} minutes, "
                    "which is too long for timing=reference. Cut both into shorter passages."
                )
        return given

    def _input(
        self, name: str, audio: Audio | None, ema: Path | Articulation | None, stem: str
    ) -> Input:
        voice, reference = self.voice, self.prosody.of(stem, name) if self.prosody else None
        if not self.has_audio:
            audio = None
        elif reference:
            audio = read_reference(reference, self.options.channel)
        elif audio is None:
            raise DataError(
                f"{name}: has no audio, from which this model takes pitch and loudness. Put it "
                "beside the EMA under the same name, or name it with prosody_from=."
            )
        if self.layout is None:
            assert audio
            return Input(name, audio)
        if ema is None:
            other = "" if voice.needs_ema else ", or set without_ema=true to do without"
            raise DataError(
                f"{name}: has no EMA, which this model (feature={voice.settings.feature}) reads. "
                f"Put its file beside the audio under the same name, or set ema.files{other}."
            )
        track, audio = self._track(ema, audio)
        if not reference:
            return Input(name, audio, track)
        # An edit is as long as its original. Audio alone tells that only roughly.
        unedited = self._track(reference.ema, audio)[0] if reference.ema else None
        if unedited:
            fits = abs(len(unedited.positions) - len(track.positions)) <= 1
        else:
            fits = (
                abs(audio.seconds - len(track.positions) * voice.grid.frame_seconds)
                < _SAME_LENGTH_SECONDS
            )
        if not fits:
            raise DataError(f"{name}: is not as long as {reference.audio}. Check prosody_from=.")
        return Input(name, audio, track, None if self.has_audio else unedited)

    def _track(self, ema: Path | Articulation, audio: Audio | None) -> tuple[Track, Audio]:
        """Also the audio that it goes with, or else silence."""
        voice, profile, grid = self.voice, self.voice.source.profile, self.voice.grid
        assert self.layout
        place, digest = Path("the EMA array"), ""
        if isinstance(ema, Path):
            place, digest = ema, file_digest(ema)
            ema = read_ema(ema, self.options.layout.filled_from(self.layout.for_file(ema)))
        ema = _in_order(ema, self.layout.sensors, place)
        audio = audio or _silence(ema, place, grid)
        cleanup, edited = voice.settings.cleanup, voice.task.edited_ema
        track = Track.for_conversion(
            ema, place, audio.seconds, digest, profile, cleanup, grid, edited
        )
        if track.warning and voice.needs_ema:
            raise DataError(
                f"{place}: {track.warning}. {voice.needs_ema}. "
                "Mend the file, or train on its session."
            )
        if track.warning:
            logger.warning("%s", audio_only_warning(place, track))
        return track, audio


def _silence(ema: Articulation, place: Path, grid: Grid) -> Audio:
    """As long as the EMA."""
    seconds = ema.times[-1] + grid.frame_seconds
    if not MIN_SECONDS <= seconds <= MAX_SECONDS:
        raise DataError(
            f"{place}: lasts {seconds:.4g} s, and from {MIN_SECONDS} s to {MAX_SECONDS / 3600:g} "
            "hours can be converted. Check its times and its rate."
        )
    return Audio(np.zeros(round(seconds * grid.rate), np.float32), grid.rate)


def as_array(values: Any) -> np.ndarray:
    if isinstance(values, torch.Tensor):
        values = values.detach().cpu()
        return (values.float() if values.is_floating_point() else values).numpy()
    return np.asarray(values)


def articulation_of(positions: Any, rate: float | None, voice: Voice) -> Articulation:
    """From (T, S, 2) or (T, 2S) mm at `rate` Hz, with the model's sensors in its order."""
    sensors = voice.source.profile.layout.sensors if voice.source.profile.layout else ()
    require(rate is not None and rate > 0, "An array of EMA needs its rate in Hz: ema_rate=200.")
    array = as_array(positions).astype(float)
    require(
        array.shape[1:] in ((len(sensors), 2), (2 * len(sensors),)) and len(array) > 1,
        f"ema= has the shape {array.shape}. Give (frames, {len(sensors)}, 2): mm forwards and up, "
        f"for {', '.join(sensors)}.",
    )
    array = np.where(np.isfinite(array), array, np.nan).reshape(len(array), -1, 2)
    return Articulation(sensors, array, np.arange(len(array)) / (rate or 1))


def _in_order(found: Articulation, sensors: tuple[str, ...], place: Path) -> Articulation:
    """With the model's sensors: by name or, if they are named otherwise, in the order given."""
    names, wanted = list(map(plain, found.sensors)), list(map(plain, sensors))
    if set(wanted) <= set(names):
        positions = found.positions[:, [names.index(name) for name in wanted]]
        return replace(found, sensors=sensors, positions=positions)
    if len(names) != len(wanted):
        raise DataError(
            f"{place}: has the sensors {', '.join(found.sensors)}, and this model reads "
            f"{', '.join(sensors)}. List the same ones, in that order, as ema.sensors."
        )
    return found
