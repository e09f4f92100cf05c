"""What is to be converted, from files or from arrays. This step alone takes one at a time."""

import logging
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from vtorch.analysis.ema import duration_problem, on_grid
from vtorch.analysis.grid import Grid
from vtorch.checks.gross_faults import gross_fault
from vtorch.conversion.settings import ConversionSettings
from vtorch.corpus import Recording
from vtorch.errors import DataError
from vtorch.features.speaker import Profile
from vtorch.features.tracks import Track, doing_without
from vtorch.files.audio import MAX_SECONDS, MIN_SECONDS, Audio, has_embedded_audio, read_audio
from vtorch.files.ema import Articulation, Dropout, EmaLayout, long_dropouts, read_ema
from vtorch.files.ema.layout import OWN_SUFFIX
from vtorch.files.ema.raw import plain
from vtorch.files.reading import file_digest
from vtorch.settings.config import require
from vtorch.voice.voice import Voice

logger = logging.getLogger(__name__)

_LONGEST_HELD_SECONDS = 0.8  # MOCHA's EMA ends in the silence after the sentence


@dataclass
class Input:
    name: str  # for messages
    audio: Audio  # silence, for a voice that reads EMA alone
    track: Track | None


def read_input(voice: Voice, recording: Recording, options: ConversionSettings) -> Input:
    require_ema_chosen(voice, recording, options)
    audio = read_sound(voice, recording, options)
    try:
        return make_input(voice, str(recording.audio), audio, recording.ema, options)
    except DataError as error:
        name = recording.ema.name.lower() if recording.ema else ""
        if audio or not name.endswith(".csv") or name.endswith(OWN_SUFFIX):
            raise
        # Under another name, an edited copy is read in the axes and units of training.
        hint = f"If it is a copy of a table that vtorch wrote, end its name in {OWN_SUFFIX}."
        raise DataError(f"{error} {hint}") from error


def read_sound(voice: Voice, recording: Recording, options: ConversionSettings) -> Audio | None:
    """The audio, unless the voice needs none or an EMA file stands in its place."""
    path = recording.audio
    if voice.settings.needs_no_audio or (path == recording.ema and not has_embedded_audio(path)):
        return None
    return read_audio(path, options.channel or recording.channel)


def require_ema_chosen(voice: Voice, recording: Recording, options: ConversionSettings) -> None:
    if recording.ema_problem and voice.source.profile.layout and not options.ignores_ema:
        raise DataError(recording.ema_problem)


def make_input(
    voice: Voice,
    name: str,
    audio: Audio | None,
    ema: Path | Articulation | None,
    options: ConversionSettings,
) -> Input:
    """With its EMA if the voice reads it, judged against what the voice was trained on."""
    profile, grid = voice.source.profile, voice.grid
    if voice.settings.needs_no_audio:
        audio = None
    elif audio is None:
        raise DataError(
            f"{name}: has no audio, from which this model takes pitch and loudness. Put it beside "
            "the EMA under the same name, or train with task=ema_to_speech and not prosody=source."
        )
    if profile.layout is None or options.ignores_ema:
        assert audio
        return Input(name, audio, None)
    if ema is None:
        other = "" if voice.needs_ema else ", or set without_ema=true to do without"
        raise DataError(
            f"{name}: has no EMA, which this model (feature={voice.settings.feature}) reads. "
            f"Put its file beside the audio under the same name, or set ema.files{other}."
        )
    place, digest = Path("the EMA array"), ""
    if isinstance(ema, Path):
        place, digest = ema, file_digest(ema)
        ema = read_ema(ema, _layout_for(ema, profile.layout, options.layout))
    ema = _in_order(ema, profile.layout.sensors, place)
    audio = audio or _silence(ema, place, grid)
    positions, gaps = _with_gaps(ema, place, audio, grid)
    if voice.settings.task == "ema_to_speech":
        if not gaps:
            _require_sound(positions, profile, place)
        profile = replace(
            profile, ema_statistics=None
        )  # edits and predictions are taken as they are
    track = Track.prepared(positions, digest, profile, voice.settings.cleanup, grid, gaps)
    if track.warning and voice.needs_ema:
        raise DataError(
            f"{place}: {track.warning}. {voice.needs_ema}. Mend the file, or train on its session."
        )
    if track.warning:
        logger.warning("%s", doing_without(place, track))
    return Input(name, audio, track)


def _silence(ema: Articulation, place: Path, grid: Grid) -> Audio:
    """As long as the EMA."""
    seconds = ema.times[-1] + grid.frame_seconds
    if not MIN_SECONDS <= seconds <= MAX_SECONDS:
        raise DataError(
            f"{place}: lasts {seconds:.4g} s, and from {MIN_SECONDS} s to {MAX_SECONDS / 3600:g} "
            "hours can be converted. Check its times and its rate."
        )
    return Audio(np.zeros(round(seconds * grid.rate), np.float32), grid.rate)


def _require_sound(positions: np.ndarray, profile: Profile, place: Path) -> None:
    assert profile.ema_statistics and profile.layout
    if fault := gross_fault(positions, profile.ema_statistics, profile.layout.sensors):
        raise DataError(f"{place}: {fault}. Mend the file, or train on its session.")
    if cause := profile.ema_statistics.judge(positions, profile.layout.sensors).cause:
        logger.warning("%s: %s. It is synthesised as given.", place, cause.partition(", as ")[0])


def _with_gaps(
    ema: Articulation, place: Path, audio: Audio, grid: Grid
) -> tuple[np.ndarray, list[Dropout]]:
    """(T, S, 2) on the grid, and the stretches that are too long to be bridged or held."""
    gaps = long_dropouts(ema)
    never_seen = np.isnan(ema.positions).all(0)
    positions = on_grid(
        replace(ema, positions=np.where(never_seen, 0, ema.positions)), place, grid, np.inf
    )
    if problem := duration_problem(len(positions), audio.seconds / grid.frame_seconds, grid):
        raise DataError(f"{place}: {problem}. Check that they belong together, and the rate.")
    if (lacking := audio.seconds - ema.times[-1]) > _LONGEST_HELD_SECONDS:
        gaps.append(Dropout("every sensor", ema.times[-1], lacking))
        positions = np.pad(
            positions, [(0, round(lacking / grid.frame_seconds)), (0, 0), (0, 0)], "edge"
        )
    return positions, gaps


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


def _layout_for(path: Path, own: EmaLayout, given: EmaLayout) -> EmaLayout:
    """The layout that is named, or else the model's own with any values that are given."""
    if given.name != "auto":
        return given
    changes = {key: value for key, value in asdict(given).items() if value and key != "name"}
    return replace(replace(own.for_file(path), lips=None), **changes)


def _in_order(found: Articulation, sensors: tuple[str, ...], place: Path) -> Articulation:
    """With the model's sensors: by name or, if they are named otherwise, in the order given."""
    names, wanted = list(map(plain, found.sensors)), list(map(plain, sensors))
    if set(wanted) <= set(names):
        positions = found.positions[:, [names.index(name) for name in wanted]]
        return Articulation(sensors, positions, found.times)
    if len(names) != len(wanted):
        raise DataError(
            f"{place}: has the sensors {', '.join(found.sensors)}, and this model reads "
            f"{', '.join(sensors)}. List the same ones, in that order, as ema.sensors."
        )
    return found
