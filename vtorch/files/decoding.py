"""Decoding an audio file to its end with FFmpeg, through PyAV."""

import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vtorch.errors import DataError
from vtorch.files.headers import RepairedFile
from vtorch.files.reading import Unreadable

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream
    from av.container import InputContainer

BLOCK = 1 << 20  # samples, over all channels
Blocks = Generator[np.ndarray, None, None]  # each (frames, channels) float32

_OPTIONS = {
    # Playlists and the like would make FFmpeg open other files and addresses.
    "format_whitelist": "wav,w64,aiff,caf,au,nistsphere,shn,flac,wv,ape,tta,ircam,voc,"
    "mp3,aac,ac3,ogg,amr,asf,mov,matroska,avi,mpeg,mpegts,mxf,flv",
    "protocol_whitelist": "none",
}
# By default, probing a short WAV file takes several times as long as decoding it.
_NO_PROBING = {"analyzeduration": "1", "max_probe_packets": "1"}
_SIGNATURE = re.compile(
    rb"(?s)(RIFF|RIFX|RF64)....WAVE|FORM....AIF|riff\x2e\x91|caff\0|\.snd\0|NIST_1A|ajkg|fLaC|wvpk"
    rb"|OggS|ID3[\2-\4]|\xff[\xf1-\xf3\xf9-\xfb]|#!AMR|....ftyp(M4A|3gp|mp4|isom|qt)"
)
_RAW_SUFFIXES = (".raw", ".pcm")
_DAMAGED = "is damaged or isn't audio ({}). Copy it again, or save it as WAV or FLAC."
_DEFAULT_TRACK = 1  # FFmpeg's AV_DISPOSITION_DEFAULT
_TIMING_SLACK = 2048  # samples; Vorbis blocks overlap
_CODEC_PADDING_S = 0.1  # a lossy codec's header counts samples that its decoder drops


@dataclass(eq=False)
class TooLong(DataError):
    """Audio over a limit."""

    name: Path | str
    seconds: float
    remedy: str = "Split it."

    def __str__(self) -> str:
        limit = f"{self.seconds / 3600:g} hours" if self.seconds > 3600 else f"{self.seconds:g} s"
        return f"{self.name}: is longer than {limit}. {self.remedy}"


def looks_like_audio(path: Path) -> bool:
    """By its first bytes, or by a name that is given to bare samples."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return bool(_SIGNATURE.match(file.read(16))) or path.suffix.lower() in _RAW_SUFFIXES
    return False


def _options(file: RepairedFile) -> dict[str, str]:
    """MPEG and FLV streams have no header, so they must be probed. WAV gets small packets."""
    head = file.read_at(0, 16)
    file.seek(0)
    options = _OPTIONS | (_NO_PROBING if _SIGNATURE.match(head) else {})
    return options | ({"max_size": "8192"} if head[8:12] == b"WAVE" else {})


def _tracks(container: "InputContainer") -> list[int]:
    audio = container.streams.audio
    known = [track for track, stream in enumerate(audio) if stream.codec_context]
    return sorted(known, key=lambda track: not audio[track].disposition.value & _DEFAULT_TRACK)


def full_scale(samples: np.ndarray) -> np.ndarray:
    """Floats or integer PCM as float32, with full scale 1."""
    with np.errstate(all="ignore"):  # what overflows is refused later, as infinite
        scaled = samples.astype(np.float32)
    if samples.dtype.kind != "f":
        scaled /= 2.0 ** (8 * samples.itemsize - 1)
    if samples.dtype.kind == "u":
        scaled -= 1
    return scaled


class Decoder:
    """`format` and `rate` are known from the first block on, and `cut_off` after the last."""

    def __init__(self, path: Path, track: int | None = None) -> None:
        self.path, self.track = path, track
        self.format, self.rate, self.cut_off = "", 0.0, False

    def tracks(self) -> list[int]:
        """The audio tracks that can be decoded, from 0, with the default one first."""
        with self._opened() as (_, container, _):
            return _tracks(container)

    def blocks(self, longest_seconds: float) -> Blocks:
        """The samples, unless the header rightly says that they outlast `longest_seconds`."""
        with self._opened() as (file, container, stream):
            stated = float((stream.duration or 0) * (stream.time_base or 0))
            if stated > longest_seconds and self._outlasts(longest_seconds):
                raise TooLong(self.path, longest_seconds)
            kind = container.format.name.split(",")[0].upper()
            self.format = f"{kind} {stream.codec_context.codec.canonical_name}"
            self.cut_off, frames = file.cut_off, 0
            for block in self._joined(self._frames(container, stream)):
                frames += len(block)
                yield block
            # For want of a length in the header, FFmpeg guesses one from the size and bit rate.
            needed = stated * (stream.codec_context.bit_rate or 0) / 8
            guessed = kind == "AAC" or (kind == "MP3" and needed < 1.01 * file.size)
            slack = 0.001 if re.search("pcm|flac", self.format) else _CODEC_PADDING_S
            if frames and not guessed and frames / self.rate < stated - slack:
                self.cut_off = True

    @contextmanager
    def _opened(self) -> Iterator[tuple[RepairedFile, "InputContainer", "AudioStream"]]:
        import av

        # Before version 19, PyAV refuses a file whose tags aren't UTF-8.
        tags: Any = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
        try:
            with (
                RepairedFile(self.path) as file,
                av.open(file, "r", container_options=_options(file), **tags) as opened,
            ):
                if not (tracks := _tracks(opened)):
                    raise Unreadable(_DAMAGED.format("no sound that can be decoded"))
                stream = opened.streams.audio[tracks[0] if self.track is None else self.track]
                stream.codec_context.thread_count = 1  # starting threads costs more than it saves
                if stream.codec_context.name == "alac":  # FFmpeg would trim its last block twice
                    stream.codec_context.options = {"flags2": "+skip_manual"}
                yield file, opened, stream
        except av.FFmpegError as error:
            if self.path.suffix.lower() in _RAW_SUFFIXES:
                raise Unreadable("holds raw samples, with no rate. Save it as WAV.") from error
            raise Unreadable(_DAMAGED.format(error.strerror)) from error

    def _outlasts(self, seconds: float) -> bool:
        """By the packets, which is much quicker than decoding them and trusts no header."""
        with self._opened() as (_, container, stream):
            left = seconds + _CODEC_PADDING_S
            tick = float(stream.time_base or 0)
            for packet in container.demux(stream):
                left -= (packet.duration or 0) * tick
                if left < 0:
                    return True
        return False

    def _frames(self, container: "InputContainer", stream: "AudioStream") -> Iterator["AudioFrame"]:
        """Damage at the end cuts the sound short. Within it, it would shift what follows."""
        import av

        damage, due = None, None
        for packet in container.demux(stream):
            try:
                frames = stream.decode(packet)
            except av.FFmpegError as error:
                if not self.format.startswith("MP3"):  # which may have tags between its frames
                    damage = error
                continue
            if frames and damage:
                raise damage
            for frame in frames:
                # These two drop damaged frames silently, but number their samples.
                if self.format.startswith(("FLAC", "OGG")) and frame.pts is not None:
                    if due is not None and frame.pts - due > _TIMING_SLACK:
                        raise Unreadable(_DAMAGED.format(f"a gap before {frame.time:.2f} s"))
                    due = frame.pts + frame.samples
                yield frame
        self.cut_off |= damage is not None

    def _joined(self, frames: Iterator["AudioFrame"]) -> Iterator[np.ndarray]:
        pieces: list[np.ndarray] = []
        first, size = None, 0
        for frame in frames:
            samples = frame.to_ndarray().T.reshape(frame.samples, -1)
            self.rate = frame.sample_rate
            form = self.rate, samples.shape[1], samples.dtype
            if form != (first := first or form):
                raise Unreadable("changes its rate or channels midway. Save it as WAV or FLAC.")
            pieces.append(samples)
            size += samples.size
            if size >= BLOCK:
                yield full_scale(np.concatenate(pieces))
                pieces, size = [], 0
        if pieces:
            yield full_scale(np.concatenate(pieces))
