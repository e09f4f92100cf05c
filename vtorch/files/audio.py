"""Audio files of any common encoding, recognised by content, as mono float32."""

import logging
import os
import wave
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from vtorch.errors import DataError
from vtorch.files import matlab
from vtorch.files.atomic import atomic_path
from vtorch.files.reading import Unreadable, read_whole, reading

log = logging.getLogger(__name__)

AUDIO_SUFFIXES = frozenset(
    {".wav", ".flac", ".sph", ".nist", ".mp3", ".ogg", ".opus", ".aif", ".aiff", ".w64"}
)
MIN_SECONDS, MAX_SECONDS = 0.05, 3 * 3600
MIN_RATE, MAX_RATE = 4000, 384_000
MAX_CHANNELS = 64

_BLOCK = 1 << 20  # samples, over all channels
_UNKNOWN_LENGTH = 2**63 - 1
_FULL_SCALE = 0.999
_CLIPPED_SHARE = 0.001


@dataclass
class Audio:
    """samples: (N,) float32, full scale 1; rate in Hz."""

    samples: np.ndarray
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


@dataclass
class AudioInfo:
    format: str
    rate: int
    frames: int
    channels: int

    @property
    def seconds(self) -> float:
        return self.frames / self.rate


def probe_audio(path: Path) -> AudioInfo:
    """What the header says, checked against the limits."""
    with reading(path), _opened(Path(path)) as (info, _):
        return info


def declared_seconds(path: Path) -> float:
    """For sizing batches. A bad file counts as 0 here, and is reported when it is read."""
    try:
        return probe_audio(path).seconds
    except DataError:
        return 0


def has_embedded_audio(path: Path) -> bool:
    """Whether `path` is an MVIEW file that holds its own audio."""
    try:
        with reading(path):
            return _is_matlab(Path(path)) and _embedded(Path(path)) is not None
    except DataError:
        return False


def read_audio(path: Path, channel: int | None = None) -> Audio:
    """One channel, counted from 1, or the mean of all of them."""
    with reading(path), _opened(Path(path)) as (info, blocks):
        if channel is not None:
            if not 1 <= channel <= info.channels:
                raise Unreadable(
                    f"has no channel {channel}, only {info.channels}. Change the channel setting."
                )
            blocks = (block[:, channel - 1 : channel] for block in blocks)
        samples = _mono(path, blocks)
        _check_length(len(samples) / info.rate)
    if channel is None and info.channels > 1:
        log.info("%s: mixed %d channels down to one", path, info.channels)
    return Audio(samples, info.rate)


def write_audio(path: Path, audio: Audio) -> None:
    """Write a 16-bit WAV file, whole or not at all."""
    # Unlike libsndfile, `wave` says why a write failed.
    with atomic_path(Path(path)) as partial, partial.open("wb") as file, wave.open(file) as out:
        out.setparams((1, 2, audio.rate, len(audio.samples), "NONE", ""))
        for start in range(0, len(audio.samples), _BLOCK):
            block = audio.samples[start : start + _BLOCK]
            if not np.isfinite(block).all():
                raise DataError(f"{path}: not written, because the audio holds NaN or infinity.")
            out.writeframes(np.rint(block * 32768).clip(-32768, 32767).astype(np.int16).tobytes())


class _Stream(soundfile.SoundFile):
    def __init__(self, path: Path) -> None:
        if path.suffix.lower() == ".raw":  # the one name that soundfile trusts over the content
            raise Unreadable("is named as raw samples, which have no rate. Save it as WAV.")
        super().__init__(os.fsencode(path))

    def seekable(self) -> bool:
        """No: soundfile would seek after every block, which upsets the MP3 decoder."""
        return False


@contextmanager
def _opened(path: Path) -> Iterator[tuple[AudioInfo, Iterator[np.ndarray]]]:
    """The checked header, and the samples in float32 blocks of (frames, channels)."""
    if _is_matlab(path):
        embedded = _embedded(path)
        if embedded is None:
            raise Unreadable("is a MATLAB file with no AUDIO signal. Give the audio file instead.")
        rate, signal = embedded
        yield _checked("MVIEW", rate, *signal.shape), iter([signal])
        return
    try:
        with _Stream(path) as sound:
            name = f"{sound.format} {sound.subtype}"
            frames = _count_frames(path) if sound.frames == _UNKNOWN_LENGTH else sound.frames
            yield _checked(name, sound.samplerate, frames, sound.channels), _blocks(sound)
    except soundfile.LibsndfileError as error:
        raise Unreadable(
            f"is damaged or isn't audio ({error.error_string.rstrip('.')}). "
            "Copy it again, or save it as WAV or FLAC."
        ) from error


def _is_matlab(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(128)
    if not head:
        raise Unreadable("is empty. Copy it again or remove it.")
    return matlab.is_matlab(head)


def _embedded(path: Path) -> tuple[float, np.ndarray] | None:
    for name, (rate, signal) in matlab.mview_signals(
        matlab.read_variables(read_whole(path))
    ).items():
        if name.upper() == "AUDIO":
            with np.errstate(all="ignore"):  # what overflows is refused as infinite
                samples = signal.astype(np.float32)
            return rate, samples.T if len(samples) == 1 else samples
    return None


def _blocks(sound: soundfile.SoundFile) -> Iterator[np.ndarray]:
    size, left = _BLOCK // sound.channels, sound.frames
    while left and len(block := sound.read(min(size, left), "float32", always_2d=True)):
        left -= len(block)
        yield block


def _count_frames(path: Path) -> int:
    """The length of a file that declares none, as when it was encoded into a pipe."""
    frames = 0
    with _Stream(path) as sound:
        for block in _blocks(sound):
            frames += len(block)
            if frames > MAX_SECONDS * sound.samplerate:
                break
    return frames


def _checked(name: str, rate: float, frames: int, channels: int) -> AudioInfo:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise Unreadable(
            f"has a rate of {rate:g} Hz, outside {MIN_RATE:,} to {MAX_RATE:,} Hz. Resample it."
        )
    if not 1 <= channels <= MAX_CHANNELS:
        raise Unreadable(f"has {channels} channels; the limit is {MAX_CHANNELS}. Keep the speech.")
    _check_length(frames / rate)
    return AudioInfo(name, round(rate), frames, channels)


def _check_length(seconds: float) -> None:
    if seconds < MIN_SECONDS:
        raise Unreadable(
            f"is too short: {seconds * 1000:.0f} ms of audio, under {MIN_SECONDS * 1000:.0f} ms. "
            "Record it again or remove it."
        )
    if seconds > MAX_SECONDS:
        raise Unreadable(
            f"is longer than {MAX_SECONDS // 3600} hours by its header. Split it or save it again."
        )


def _mono(path: Path, blocks: Iterator[np.ndarray]) -> np.ndarray:
    samples = np.empty(0, np.float32)
    peak = clipped_frames = mixed_energy = unrelated_energy = 0.0
    for block in blocks:
        top = float(max(block.max(), -block.min()))
        if not top < 1e12:
            raise Unreadable("holds NaN or infinite samples. Export it again.")
        peak, channels = max(peak, top), block.shape[1]
        if top >= _FULL_SCALE:
            level = np.abs(block)
            clipped_frames += np.count_nonzero((level >= _FULL_SCALE) & (level <= 1)) / channels
        mixed = block[:, 0]
        if channels > 1:
            mixed = block @ np.full(channels, 1 / channels, np.float32)
            mixed_energy += float(np.vdot(mixed, mixed))
            unrelated_energy += float(np.vdot(block, block)) / channels**2
        # Growing in place trusts no declared length and never holds two copies.
        start = len(samples)
        samples.resize(start + len(mixed), refcheck=False)
        samples[start:] = mixed
    if mixed_energy < 0.1 * unrelated_energy:
        raise Unreadable(
            "has channels that cancel when mixed. Choose one with the channel setting."
        )
    if peak > 4:  # floats on the scale of integers
        log.warning("%s: peaks at %.0f times full scale; scaled down", path, peak)
        samples /= peak
    elif clipped_frames > _CLIPPED_SHARE * len(samples):
        share = 100 * clipped_frames / len(samples)
        log.warning("%s: %.1f%% of samples are clipped; record at a lower level", path, share)
    return samples
