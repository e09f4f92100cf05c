"""Writing EMA as a table, as MVIEW, as a WAV file for Praat, or as an EST Track."""

import re
import struct
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vtorch.errors import DataError
from vtorch.files.atomic import atomic_path, write_atomically
from vtorch.files.audio import MAX_WAV_BYTES, Audio
from vtorch.files.decoding import BLOCK
from vtorch.files.ema.articulation import Articulation
from vtorch.files.ema.dropouts import find_dropouts
from vtorch.files.ema.raw import column_names, frame_step
from vtorch.files.reading import MAX_BYTES
from vtorch.files.tables import write_csv

CHANNELS_SUFFIX = ".channels.txt"


def write_ema_csv(path: Path, articulation: Articulation, sd: np.ndarray | None = None) -> None:
    """Columns: time in s, then `<sensor>_x` (forwards) and `<sensor>_y` (up) in mm.

    Standard deviations `sd` (T, S, 2) follow, as `<sensor>_x_sd` and `<sensor>_y_sd`.
    """
    times, parts = articulation.times, [articulation.positions]
    header = ["time", *column_names(articulation.sensors, "xy")]
    if sd is not None:
        parts.append(sd)
        header += column_names(articulation.sensors, ["x_sd", "y_sd"])
    rows = np.column_stack([times, *(part.reshape(len(times), -1) for part in parts)]).round(6)
    write_csv(path, header, (row.tolist() for row in rows))


def mview_name(name: str) -> str:
    """The nearest that MATLAB allows a variable. MVIEW looks for one that is named as its file."""
    return re.sub(r"^(?![A-Za-z])", "x", re.sub(r"[^A-Za-z0-9]", "_", name))[:63]


def write_mview(path: Path, articulation: Articulation, audio: Audio | None = None) -> None:
    """Each sensor as (frames, 3) mm: forwards, zeros, up.

    MVIEW counts frames from the start of the audio, so each goes to the nearest of its places, with
    NaN in any left between. The added field TIMES keeps the exact times, and is NaN there too.
    """
    from scipy.io import savemat

    path, step = Path(path), frame_step(articulation.times)
    kept = articulation.times >= -step / 2
    times, positions = articulation.times[kept], articulation.positions[kept]
    # Counting steps keeps frames apart whose times jitter.
    steps = np.rint(np.diff(times) / step).clip(min=1)
    places = np.cumsum([np.rint(times[0] / step), *steps]).astype(int)
    frames, sensors = int(places[-1]) + 1, len(articulation.sensors)
    if 8 * frames * (3 * sensors + 1) + (audio.samples.nbytes if audio else 0) > MAX_BYTES:
        raise DataError(
            f"{path}: would be over {MAX_BYTES / 1e6:.0f} MB, too large to read back. "
            "Export it as CSV, or split the recording."
        )
    signals, exact = np.full((sensors, frames, 3), np.nan), np.full((frames, 1), np.nan)
    signals[:, places], exact[places, 0] = np.insert(positions, 1, 0, axis=2).swapaxes(0, 1), times
    if places[0] == 1:  # as in MOCHA; a NaN there would upset any filtering
        signals[:, 0] = signals[:, 1]
    rate, none = round(1 / step, 4), np.empty((0, 0))
    records = [("AUDIO", float(audio.rate), audio.samples[:, None], none)] if audio else []
    records += [(name, rate, signals[at], exact) for at, name in enumerate(articulation.sensors)]
    fields = [(field, object) for field in ("NAME", "SRATE", "SIGNAL", "TIMES")]
    with atomic_path(path) as partial, partial.open("wb") as file:
        savemat(file, {mview_name(path.stem): np.array([records], fields)})


def write_ema_wav(path: Path, articulation: Articulation, audio: Audio | None = None) -> None:
    """32-bit floats: the audio, then each sensor's mm forwards and up, at the audio's rate.

    WAV has no names and no missing values, so `<name>.channels.txt` lists the channels, and the
    dropouts that straight lines bridge.
    """
    path, times = Path(path), articulation.times
    rate = audio.rate if audio else round(1 / frame_step(times))
    names = [f"{s} {axis} (mm)" for s in articulation.sensors for axis in ("forwards", "up")]
    names = ["audio", *names] if audio else names
    length = max(len(audio.samples) if audio else 0, round(times[-1] * rate) + 1)
    width = 4 * len(names)
    if length * width > MAX_WAV_BYTES:
        raise DataError(
            f"{path}: would be over the 4 GB that WAV can hold. "
            "Choose fewer ema.sensors, or split the recording."
        )
    tracks = [
        (times[seen], track[seen]) if (seen := ~np.isnan(track)).any() else ([0], [0])
        for track in articulation.positions.reshape(len(times), -1).T
    ]
    with atomic_path(path) as partial, partial.open("wb") as file:
        file.write(_float_wav_header(rate, len(names), length))
        for start in range(0, length, size := BLOCK // len(names)):
            wanted = np.arange(start, min(start + size, length)) / rate
            block = [np.interp(wanted, *track) for track in tracks]
            if audio:
                sound = audio.samples[start : start + size]
                block.insert(0, np.pad(sound, (0, len(wanted) - len(sound))))
            file.write(np.stack(block, axis=1, dtype="<f4").tobytes())
        write_atomically(path.with_suffix(CHANNELS_SUFFIX), _channel_list(names, articulation))


def _float_wav_header(rate: int, channels: int, frames: int) -> bytes:
    width, ieee_float = 4 * channels, 3
    form = struct.pack("<HHIIHHH", ieee_float, channels, rate, rate * width, width, 32, 0)
    chunks = struct.pack("<4sI18s4sII", b"fmt ", len(form), form, b"fact", 4, frames)
    chunks += struct.pack("<4sI", b"data", frames * width)
    return struct.pack("<4sI4s", b"RIFF", 4 + len(chunks) + frames * width, b"WAVE") + chunks


def _channel_list(names: Sequence[str], articulation: Articulation) -> str:
    lines = [f"{number}\t{name}" for number, name in enumerate(names, 1)]
    first, last = articulation.times[[0, -1]]
    lines += ["", f"The EMA lasts from {first:.3f} to {last:.3f} s, and is held beyond that."]
    lines += [
        f"{gap.sensor} is missing from {gap.start_s:.3f} to {gap.start_s + gap.seconds:.3f} s."
        for gap in find_dropouts(articulation)
    ]
    return "\n".join(lines) + "\n"


def write_est(
    path: Path, channel_names: Sequence[str], times: np.ndarray, values: np.ndarray
) -> None:
    """A little-endian binary EST Track. times: (T,) s; values: (T, C)."""
    header = [
        "EST_File Track",
        "DataType binary",
        "ByteOrder 01",
        f"NumFrames {len(times)}",
        f"NumChannels {len(channel_names)}",
        "BreaksPresent true",
        *(f"Channel_{at} {name}" for at, name in enumerate(channel_names)),
        "EST_Header_End\n",
    ]
    frames = np.column_stack([times, np.ones(len(times)), values]).astype("<f4")
    write_atomically(Path(path), "\n".join(header).encode() + frames.tobytes())
