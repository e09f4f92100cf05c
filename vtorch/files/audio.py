"""Audio of any common encoding, recognised by content, as mono float32."""

import io
import logging
import wave
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from vtorch.errors import DataError
from vtorch.files import decoding, matlab
from vtorch.files.atomic import atomic_path
from vtorch.files.channels import excerpt_of, speech_channel, speech_track
from vtorch.files.decoding import Blocks, Decoder, TooLong, full_scale
from vtorch.files.reading import Unreadable, read_whole, reading

log = logging.getLogger(__name__)

# Beside a file with a usual suffix, one of the same name is its original or a video of it.
USUAL_SUFFIXES = frozenset(
    {".wav", ".flac", ".sph", ".nist", ".mp3", ".ogg", ".opus", ".aif", ".aiff", ".w64"}
)
AUDIO_SUFFIXES = USUAL_SUFFIXES | {
    *(".m4a", ".aac", ".caf", ".aifc", ".au", ".snd", ".shn", ".wv1", ".wv", ".wma", ".amr"),
    *(".wave", ".bwf", ".rf64", ".oga", ".mka", ".3gp", ".webm", ".mp4", ".mov", ".mkv", ".avi"),
    *(".m4v", ".wmv", ".mpg", ".mpeg", ".vob", ".mts", ".m2ts", ".mxf", ".flv"),
}
MIN_SECONDS, MAX_SECONDS = 0.05, 3 * 3600
MIN_RATE, MAX_RATE = 4000, 384_000
MAX_CHANNELS = 64
MAX_WAV_BYTES = 2**32 - 100  # of samples, beside the header

_FULL_SCALE = 0.999
_CLIPPED_SHARE = 0.001


@dataclass
class Audio:
    """samples: (N,) float32, full scale 1; rate in Hz."""

    samples: np.ndarray
    rate: int
    cut_off: bool = False  # its file ended before its header said
    format: str = ""  # of its file, such as "WAV pcm_s16le"
    channels: int = 1  # of its file

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


def outlasts(path: Path, seconds: float) -> bool:
    """An unreadable file doesn't: whatever reads it next says what is wrong."""
    try:
        with reading(path):
            deque(_checked(path, _sound(Path(path)), seconds), maxlen=0)
    except DataError as error:
        return isinstance(error, TooLong)
    return False


def has_embedded_audio(path: Path) -> bool:
    """Whether `path` is an MVIEW file that holds its own audio."""
    try:
        with reading(path):
            return isinstance(_sound(Path(path)), _Samples)
    except DataError:
        return False


def read_audio(
    path: Path,
    channel: int | None = None,
    *,
    longest_seconds: float = MAX_SECONDS,
    if_longer: str = "Split it.",
) -> Audio:
    """One channel, counted from 1, or else the one with the speech.

    A longer file is refused early, with the remedy `if_longer`.
    """
    try:
        with reading(path):
            return _read(path, _speech_track(Path(path), longest_seconds), channel, longest_seconds)
    except TooLong:
        raise TooLong(path, longest_seconds, if_longer) from None


def audio_from_array(
    samples: np.ndarray, rate: float, channel: int | None = None, name: str = "the array"
) -> Audio:
    """As `read_audio`, from floats or integer PCM of shape (N,), (N, C) or (C, N)."""
    with reading(name):
        samples = np.asarray(samples)
        if samples.dtype.kind not in "fiu" or samples.ndim not in (1, 2):
            raise Unreadable(
                f"holds {samples.dtype.name} values of shape {samples.shape}. "
                "Give real numbers, as (samples,) or (samples, channels)."
            )
        if samples.dtype.kind == "i" and samples.itemsize > 2 and samples.size:
            # Lists and arithmetic put PCM in wider integers than it was recorded in.
            peak = max(-int(samples.min()) - 1, int(samples.max()))
            if peak < 2**31:
                samples = samples.astype(np.int16 if peak < 2**15 else np.int32, copy=False)
        return _read(name, _Samples("array", rate, samples), channel, MAX_SECONDS)


def write_audio(path: Path, audio: Audio, bits: int = 16) -> None:
    """Write 16 or 24 bits, whole or not at all: as FLAC if `path` ends so, or else as WAV."""
    write = _write_flac if Path(path).suffix.lower() == ".flac" else _write_wav
    with atomic_path(Path(path)) as partial, partial.open("wb") as file:
        write(path, file, audio, bits)


def wav_bytes(audio: Audio) -> bytes:
    """What `write_audio` would write."""
    file = io.BytesIO()
    _write_wav("the WAV data", file, audio, 16)
    return file.getvalue()


def _write_wav(name: Path | str, file: IO[bytes], audio: Audio, bits: int) -> None:
    if len(audio.samples) * bits // 8 > MAX_WAV_BYTES:
        raise DataError(f"{name}: would be over the 4 GB that WAV can hold. Write it as FLAC.")
    with wave.open(file, "wb") as out:
        out.setparams((1, bits // 8, audio.rate, len(audio.samples), "NONE", ""))
        for block in _quantised(name, audio, bits):
            out.writeframes(block.view(np.uint8).reshape(-1, 4)[:, : bits // 8].tobytes())


def _write_flac(name: Path | str, file: IO[bytes], audio: Audio, bits: int) -> None:
    import av

    kind = "s16" if bits == 16 else "s32"  # FFmpeg keeps 24 bits at the top of 32
    with av.open(file, "w", format="flac") as out:
        stream = out.add_stream("flac", rate=audio.rate, layout="mono", format=kind)
        for block in _quantised(name, audio, bits):
            samples = block.astype(np.int16) if bits == 16 else block << 8
            frame = av.AudioFrame.from_ndarray(samples[None], kind, "mono")
            frame.sample_rate = audio.rate
            out.mux(stream.encode(frame))
        out.mux(stream.encode(None))


def _quantised(name: Path | str, audio: Audio, bits: int) -> Iterator[np.ndarray]:
    """Blocks of int32, with full scale at `bits` bits."""
    scale = 2 ** (bits - 1)
    for start in range(0, len(audio.samples), decoding.BLOCK):
        block = audio.samples[start : start + decoding.BLOCK]
        if not np.isfinite(block).all():
            raise DataError(f"{name}: not written, because the audio holds NaN or infinity.")
        yield np.rint(block * scale).clip(-scale, scale - 1).astype("<i4")


@dataclass
class _Samples:
    """Samples in memory, served as a `Decoder` serves a file's."""

    format: str
    rate: float
    samples: np.ndarray
    cut_off = False

    def blocks(self, longest_seconds: float) -> Blocks:
        samples = np.atleast_2d(self.samples)
        if len(samples) < samples.shape[1]:
            samples = samples.T
        if samples.size:
            size = max(1, decoding.BLOCK // samples.shape[1])
            for start in range(0, len(samples), size):
                yield full_scale(samples[start : start + size])


def _sound(path: Path) -> Decoder | _Samples:
    with path.open("rb") as file:
        head = file.read(128)
    if not head:
        raise Unreadable("is empty. Copy it again or remove it.")
    if not matlab.is_matlab(head):
        return Decoder(path)
    signals = matlab.mview_signals(matlab.read_variables(read_whole(path)))
    for name, (rate, signal) in signals.items():
        if name.upper() == "AUDIO":
            # MATLAB stores whole numbers in the smallest type that fits, so they aren't PCM.
            return _Samples("MVIEW", rate, signal if signal.dtype.kind == "f" else 1.0 * signal)
    raise Unreadable("is a MATLAB file with no AUDIO signal. Give the audio file instead.")


def _speech_track(path: Path, longest_seconds: float) -> Decoder | _Samples:
    """Of a video's audio tracks, the default one, unless only another seems to hold speech."""
    sound = _sound(path)
    if isinstance(sound, _Samples) or path.suffix.lower() in USUAL_SUFFIXES:
        return sound
    tracks, found = sound.tracks(), {}
    for track in tracks if len(tracks) > 1 else []:
        with suppress(Unreadable):
            own = Decoder(path, track)
            found[track] = excerpt_of(_checked(path, own, longest_seconds)), own.rate
    if found:
        sound.track = list(found)[speech_track(list(found.values()))]
        log.info("%s: using audio track %d of %d", path, sound.track + 1, len(tracks))
    return sound


def _read(
    name: Path | str, sound: Decoder | _Samples, channel: int | None, longest_seconds: float
) -> Audio:
    with closing(_checked(name, sound, longest_seconds)) as rest:
        first = next(rest)
        channels = first.shape[1]
        blocks: Iterable[np.ndarray] = chain([first], rest)
        if channel is None and channels > 1:
            channel = speech_channel(excerpt_of(blocks), sound.rate)
            if channel is None:
                log.info("%s: mixed %d channels down to one", name, channels)
            else:
                log.info("%s: using channel %d of %d as the speech", name, channel, channels)
            blocks = sound.blocks(longest_seconds)  # again, so that only one channel is ever held
        if channel is None:
            weights = np.full(channels, 1 / channels, np.float32)
            samples = _joined(name, (b.dot(weights) if channels > 1 else b[:, 0] for b in blocks))
        elif 1 <= channel <= channels:
            samples = _joined(name, (block[:, channel - 1] for block in blocks))
        else:
            raise Unreadable(
                f"has no channel {channel}, only {channels}. "
                "Change channel= (corpus.channel= in training)."
            )
    audio = Audio(samples, round(sound.rate), sound.cut_off, sound.format, channels)
    if sound.cut_off:
        log.warning(
            "%s: is cut off; using the %.2f s that are there. Copy it again if there was more.",
            name,
            audio.seconds,
        )
    return audio


def _checked(name: Path | str, sound: Decoder | _Samples, longest_seconds: float) -> Blocks:
    """The blocks, for as long as they keep to the limits."""
    frames, seconds = 0, 0.0
    with closing(sound.blocks(longest_seconds)) as blocks:
        for block in blocks:
            if not MIN_RATE <= sound.rate <= MAX_RATE:
                raise Unreadable(
                    f"has a rate of {sound.rate:g} Hz, outside {MIN_RATE:,} to {MAX_RATE:,} Hz. "
                    "Resample it."
                )
            if block.shape[1] > MAX_CHANNELS:
                raise Unreadable(
                    f"has {block.shape[1]} channels; the limit is {MAX_CHANNELS}. Keep the speech."
                )
            frames += len(block)
            seconds = frames / sound.rate
            if seconds > longest_seconds:
                raise TooLong(name, longest_seconds)
            yield block
    if seconds < MIN_SECONDS:
        raise Unreadable(
            f"is too short: {seconds * 1000:.0f} ms of audio, under {MIN_SECONDS * 1000:.0f} ms. "
            "Record it again or remove it."
        )


def _joined(name: Path | str, blocks: Iterable[np.ndarray]) -> np.ndarray:
    """Mono blocks as one array, with its level checked."""
    samples = np.empty(0, np.float32)
    peak, clipped = 0.0, 0
    for block in blocks:
        top = float(max(block.max(), -block.min()))
        if not top < 1e12:
            raise Unreadable("holds NaN or infinite samples. Export it again.")
        peak = max(peak, top)
        if top >= _FULL_SCALE:
            level = np.abs(block)
            clipped += int(np.count_nonzero((level >= _FULL_SCALE) & (level <= 1)))
        # Growing in place trusts no declared length and never holds two copies.
        start = len(samples)
        samples.resize(start + len(block), refcheck=False)
        samples[start:] = block
    if peak > 4:  # floats on the scale of integers
        log.warning("%s: peaks at %.0f times full scale; scaled down", name, peak)
        samples /= peak
    elif clipped > _CLIPPED_SHARE * len(samples):
        share = 100 * clipped / len(samples)
        log.warning("%s: %.1f%% of samples are clipped; record at a lower level", name, share)
    return samples
