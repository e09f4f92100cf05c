"""The page of `vtorch inspect animation=FILE.html`: sensors that move in time with the audio."""

import base64
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from vtorch.corpus import find_ema_files
from vtorch.corpus.folders import is_synthetic
from vtorch.corpus.names import some_of
from vtorch.corpus.recordings import find_ema
from vtorch.corpus.speaker import no_ema_advice, require_clear_ema
from vtorch.errors import DataError
from vtorch.evaluate.plots import draw_spectrogram
from vtorch.files.atomic import write_atomically
from vtorch.files.audio import Audio, TooLong, read_audio, wav_bytes
from vtorch.files.ema import Articulation, EmaLayout, read_ema
from vtorch.files.ema.dropouts import find_dropouts
from vtorch.files.ema.layout import OWN_SUFFIX
from vtorch.files.ema.raw import frame_step, plain
from vtorch.files.figures import png_bytes
from vtorch.gestures.palate import read_palate
from vtorch.settings.config import require

if TYPE_CHECKING:
    from vtorch.cli.inspect import InspectRequest

LONGEST_SECONDS = 120  # 15 MB of page, at 48 kHz
_SHORTEST_STEP_SECONDS = 0.004
_SLACK, _SLACK_SECONDS = 0.2, 0.5  # by which the files' durations may differ
_SILENCE_RATE, _TOP_KHZ = 8000, 8
# Midline sensors, by their `plain` names: tip, blade, body, middle, dorsum, rear, or a number.
_TONGUE = re.compile(r"t([tbmdr\d]|tip|bl|bo|mid|back|dor)|tongue(?!.*(left|right|lat|side)).*")
_REMEDY = "Animate a shorter recording."


def write_animation(request: "InspectRequest") -> str:
    """Animate the first recording that has EMA, or a prediction if given. Returns its name."""
    name, sound, files = _chosen(request)
    layouts = {"measured": request.ema, "predicted": EmaLayout()}
    tracks = {kind: read_ema(file, layouts[kind]) for kind, file in files.items()}
    first = next(iter(files))
    audio = _audio(sound, request.channel, files[first], tracks[first])
    for kind, track in tracks.items():
        if np.isnan(track.positions).any(2).all():
            raise DataError(f"{files[kind]}: has no positions. Choose another recording.")
        if abs(track.times[-1] - audio.seconds) > max(_SLACK * audio.seconds, _SLACK_SECONDS):
            raise DataError(
                f"{files[kind]}: lasts {track.times[-1]:.2f} s, but {name} {audio.seconds:.2f} s. "
                "Check that they belong together, and ema.rate."
            )
    sensors = {plain(sensor): sensor for track in tracks.values() for sensor in track.sensors}
    unknown = [sensor for sensor in request.tongue if plain(sensor) not in sensors]
    require(not unknown, f"tongue= must name sensors, from: {', '.join(sensors.values())}.")
    tongue = [*map(plain, request.tongue)] or [*filter(_TONGUE.fullmatch, sensors)]
    palate = request.palate and read_palate(request.palate, request.ema, files[first])
    template = Path(__file__).with_suffix(".html.jinja").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        name=name,
        synthetic=any(map(is_synthetic, [request.input, *files.values()])),
        files=files,
        own_suffix=OWN_SUFFIX,
        offset=_offset(*tracks.values()) if len(tracks) == 2 else None,
        dropouts={kind: find_dropouts(track) for kind, track in tracks.items()},
        seconds=audio.seconds,
        sensors=list(sensors.values()),
        tracks=[_script_values(kind, each, [*sensors], tongue) for kind, each in tracks.items()],
        palate=palate.points.round(2).tolist() if palate else [],
        audio=base64.b64encode(wav_bytes(audio)).decode(),
        spectrogram=sound and base64.b64encode(_spectrogram(audio)).decode(),
    )
    assert request.animation
    write_atomically(request.animation, page.encode(errors="replace"))
    return name


def _chosen(request: "InspectRequest") -> tuple[str, Path | None, dict[str, Path]]:
    """A recording's name, its audio, and its EMA files by kind."""
    recordings, alone = find_ema(request.input, request.channel, request.ema.files)
    sounds = {each.name: each.audio for each in recordings}
    names, measured = [*sounds, *alone], {}
    if request.ema.name != "none":
        require_clear_ema(recordings)
        measured = {each.name: each.ema for each in recordings if each.ema} | alone
    predicted = {}
    if request.predicted and request.predicted.is_file() and len(names) == 1:
        predicted = {names[0]: request.predicted}
    elif request.predicted:
        predicted = {each.name: each.ema for each in find_ema_files(request.predicted)}
        if not predicted.keys() & names:
            raise DataError(
                f"{request.predicted}: has no prediction for {some_of(names, 3)}. "
                "Give one recording as input=, and its file as predicted=."
            )
    name = next((each for each in names if each in (predicted or measured)), None)
    if name is None:
        raise DataError(f"{request.input}: has no EMA files{no_ema_advice(request.ema)}")
    files = {"measured": measured.get(name), "predicted": predicted.get(name)}
    if files["measured"] and name in predicted and files["measured"].samefile(predicted[name]):
        del files["measured"]  # a prediction that lies beside its audio
    return name, sounds.get(name), {kind: file for kind, file in files.items() if file}


def _audio(sound: Path | None, channel: int | None, file: Path, track: Articulation) -> Audio:
    """Without a `sound`, silence keeps the time."""
    if sound:
        return read_audio(sound, channel, longest_seconds=LONGEST_SECONDS, if_longer=_REMEDY)
    if track.times[-1] > LONGEST_SECONDS:
        raise TooLong(file, LONGEST_SECONDS, _REMEDY)
    return Audio(np.zeros(round(track.times[-1] * _SILENCE_RATE), np.float32), _SILENCE_RATE)


def _offset(*tracks: Articulation) -> float | None:
    """The mean distance in mm between two tracks' mean positions, over the sensors they share."""
    ours, theirs = (
        {
            plain(sensor): np.nanmean(path, 0)
            for sensor, path in zip(track.sensors, track.positions.swapaxes(0, 1), strict=True)
            if np.isfinite(path).all(1).any()
        }
        for track in tracks
    )
    distances = [np.linalg.norm(ours[name] - theirs[name]) for name in ours.keys() & theirs.keys()]
    return float(np.mean(distances)) if distances else None


def _script_values(
    kind: str, track: Articulation, sensors: list[str], tongue: list[str]
) -> dict[str, Any]:
    """For the page's script. A missing position is null."""
    step = frame_step(track.times)
    stride = max(1, round(_SHORTEST_STEP_SECONDS / step))
    paths = track.positions[::stride].round(2).swapaxes(0, 1)
    seen = np.isfinite(paths).all(2).any(1)
    joined = [at for at, name in enumerate(track.sensors) if plain(name) in tongue and seen[at]]
    return {
        "kind": kind,
        "tongue": sorted(joined, key=lambda at: np.nanmean(paths[at, :, 0])),
        "step": step * stride,
        "times": track.times[::stride].round(4).tolist(),
        "sensors": [sensors.index(plain(sensor)) for sensor in track.sensors],
        "paths": [[None if np.isnan(at).any() else at.tolist() for at in path] for path in paths],
    }


def _spectrogram(audio: Audio) -> bytes:
    """A PNG with no margins, so that its width is the audio's duration."""
    figure = Figure((12, 1.6))
    draw_spectrogram(axes := figure.add_axes((0, 0, 1, 1)), audio)
    axes.set(xlim=(0, audio.seconds), ylim=(0, min(_TOP_KHZ, audio.rate / 2000)))
    axes.set_axis_off()
    return png_bytes(figure)
