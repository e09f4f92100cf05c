"""The report's sounds and their spectrograms, as data URIs, so that the page is one file."""

import io
import wave
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vtorch.errors import DataError
from vtorch.evaluate.plots import draw_spectrogram
from vtorch.files.audio import Audio
from vtorch.reports.figures import data_uri, new_figure, saved
from vtorch.reports.findings import Findings, lowest
from vtorch.results.cells import Experiment, group_by

# These two keep the page to a few MB.
LONGEST_CLIP_S = 5.0
MOST_SAMPLES = 4


@dataclass(frozen=True)
class Clip:
    title: str
    detail: str
    sound: str
    picture: str


def samples(experiment: Experiment, findings: Findings) -> dict[str, list[Clip]]:
    """For each direction and analysis, one test sentence: recorded, and from the best runs."""
    audible = [cell for cell in experiment.finished if cell.first.sample]
    groups = group_by(audible, lambda cell: (cell.direction, cell.measure))
    shown, top_hz = {}, 0
    for cells in list(groups.values())[:MOST_SAMPLES]:
        compared = [cell for cell in cells if cell in findings.comparisons]
        best = lowest(compared or cells)
        by = best.ranked_by
        chosen = {f"Lowest {by.name}" + (f" with {findings.subject}" if compared else ""): best}
        if compared and (match := findings.comparisons[best].match) in cells:
            chosen["Its match, with MCEPs alone"] = match
        files = best.first.sample
        recorded = (
            {"Source": "source", "Target": "target"}
            if "source" in files
            else {"Recorded": "target"}
        )
        clips = [(title, getattr(best, role), files[role], "") for title, role in recorded.items()]
        for title, cell in chosen.items():
            own, detail = cell.first.sample, f"{cell.name}, {cell.mean():.2f} {by.unit}"
            if "plot" in own:  # predicted EMA has no sound but the recording's
                clips = [(title, detail, own["target"], own["plot"])]
            else:
                clips.append((title, detail, own["converted"], ""))
        synthetic = ", synthetic" if best.synthetic else ""
        try:
            shown[f"{best.direction}, sentence {files['name']} ({best.measure}{synthetic})"] = [
                (title, detail, plot and _plot(Path(plot)), *_sound(Path(file)))
                for title, detail, file, plot in clips
            ]
            top_hz = max(top_hz, best.settings["rate"] / 2)  # the band that was converted
        except DataError as error:  # the figures don't depend on the sounds
            experiment.notes.append(f"A sample is not shown. {error}")
    seconds = max((audio.seconds for clips in shown.values() for *_, audio in clips), default=0)
    return {
        heading: [
            Clip(title, detail, sound, plot or _picture(audio, seconds, top_hz))
            for title, detail, plot, sound, audio in clips
        ]
        for heading, clips in shown.items()
    }


def _sound(path: Path) -> tuple[str, Audio]:
    import av

    try:  # not read_audio, which would repeat its warnings about the original recording
        with wave.open(str(path)) as file:
            rate = file.getframerate()
            pcm = np.frombuffer(file.readframes(round(LONGEST_CLIP_S * rate)), np.int16)
        frame = av.AudioFrame.from_ndarray(pcm[None], format="s16", layout="mono")
        frame.rate, audio = rate, Audio(pcm / np.float32(32768), rate)
        with av.open(sound := io.BytesIO(), "w", format="flac") as flac:
            stream = flac.add_stream("flac", rate=rate, layout="mono")
            flac.mux([*stream.encode(frame), *stream.encode(None)])
    except (OSError, EOFError, ValueError, wave.Error, av.FFmpegError) as error:
        raise DataError(f"{path.name} is missing or damaged.") from error
    return data_uri("audio/flac", sound.getvalue()), audio


def _plot(path: Path) -> str:
    try:
        return data_uri("image/png", path.read_bytes())
    except OSError as error:
        raise DataError(f"{path.name} is missing.") from error


def _picture(audio: Audio, seconds: float, top_hz: float) -> str:
    with new_figure(5.2, 1.9) as figure:
        draw_spectrogram(axes := figure.subplots(), audio)
        axes.set(xlim=(0, seconds), ylim=(0, top_hz / 1000), facecolor="0.9")
        return data_uri("image/jpeg", saved(figure, "jpeg", dpi=140, pil_kwargs={"quality": 80}))
