"""The report's clips: one test sentence in each direction, as recorded and from each system."""

import io
import wave
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import numpy as np

from vtorch.files.audio import Audio
from vtorch.reports.figures import data_uri, spectrogram_picture
from vtorch.results.cells import Cell, Experiment, group_by

# These two keep the page to a few MB. Further clips play from their files beside it.
LONGEST_CLIP_S = 5.0
MOST_EMBEDDED = 32
TITLES = {"source": "Source", "target": "Target", "converted": "Converted", "plot": "Predicted"}


@dataclass
class Clip:
    title: str
    detail: str
    file: Path  # a WAV file, or a PNG of a prediction that has no sound
    link: str  # to the file, from the page
    sound: str = ""  # these two are data URIs, if the page holds the clip
    picture: str = ""


def samples(experiment: Experiment) -> dict[str, list[Clip]]:
    """Under each heading, the recordings and then the systems, from the lowest score up."""
    cells = [cell for cell in experiment.finished if cell.first.sample]
    groups = group_by(cells, lambda c: f"{c.heading}, sentence {c.first.sample['name']}, {c.basis}")
    clips = {name: _clips(own, experiment.folder) for name, own in groups.items()}
    sounds = []
    for clip in (clip for own in clips.values() for clip in own[: MOST_EMBEDDED // len(clips)]):
        try:
            if clip.file.suffix == ".png":
                clip.picture = data_uri("image/png", clip.file.read_bytes())
            else:
                clip.sound, audio = _flac(clip.file)
                sounds.append((clip, audio))
        except (OSError, EOFError, ValueError, wave.Error):
            clip.link = ""  # the page says so; the figures don't depend on it
    seconds = max((audio.seconds for _, audio in sounds), default=0)
    top_hz = max((cell.settings["rate"] / 2 for cell in cells), default=0)  # the band converted
    for clip, audio in sounds:
        clip.picture = data_uri("image/jpeg", spectrogram_picture(audio, seconds, top_hz))
    return clips


def _clips(cells: list[Cell], folder: Path) -> list[Clip]:
    shown = [(cells[0], role, getattr(cells[0], role)) for role in ("source", "target")]
    for cell in sorted(cells, key=Cell.mean):
        detail = f"{cell.name}, {cell.mean():.2f} {cell.measure.unit}"
        shown += [(cell, role, detail) for role in ("converted", "plot")]
    return [
        Clip(TITLES[role], detail, Path(file), quote(Path(file).relative_to(folder).as_posix()))
        for cell, role, detail in shown
        if (file := cell.first.sample.get(role))
    ]


def _flac(path: Path) -> tuple[str, Audio]:
    """The start of a sample, as a data URI and as audio."""
    import av

    with wave.open(str(path)) as file:  # read_audio would repeat its warnings about the recording
        rate = file.getframerate()
        pcm = np.frombuffer(file.readframes(round(LONGEST_CLIP_S * rate)), np.int16)
    frame = av.AudioFrame.from_ndarray(pcm[None], format="s16", layout="mono")
    frame.rate = rate
    with av.open(sound := io.BytesIO(), "w", format="flac") as flac:
        stream = flac.add_stream("flac", rate=rate, layout="mono")
        flac.mux([*stream.encode(frame), *stream.encode(None)])
    return data_uri("audio/flac", sound.getvalue()), Audio(pcm / np.float32(32768), rate)
