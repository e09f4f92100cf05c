"""Finding the speech among a recording's channels, or a video's audio tracks.

The shape of a speech spectrum changes from phone to phone. That of a laryngograph, an EMA track,
sync pulses or noise hardly does, and two microphones on one speaker change together.
"""

import heapq
from collections.abc import Iterable, Sequence

import numpy as np

from vtorch.files.reading import Unreadable

_BAND_EDGES_HZ = np.array([100, 300, 500, 750, 1000, 1400, 1900, 2500, 3200, 4000])
_FRAME_S = 0.032
_EXCERPT_BLOCKS = 4
_COPIES = 0.99  # correlation of waveforms that mix without colouring the sound
_SPEECH_CHANGE_DB = 3.3  # STEM-E2VA's speech has 4 or more, and its laryngograph 1 to 3
_NOISE_CHANGE_DB = 2
_CANDIDATE_CHANGE = 0.7  # as a share of the greatest change
_SAME_SPEECH = 0.4  # correlation of the changes
_SAME_SHAPE_DB = 3
_STEADY_DB, _FAINT_DB = 1, 30


def excerpt_of(blocks: Iterable[np.ndarray]) -> np.ndarray:
    """(frames, channels) the most active of some such blocks."""
    finite = (np.where(np.abs(block) < 1e12, block, 0) for block in blocks)  # EMA may hold NaN
    return np.concatenate(heapq.nlargest(_EXCERPT_BLOCKS, finite, key=_activity))


def speech_track(tracks: Sequence[tuple[np.ndarray, float]]) -> int:
    """The index of the first that seems to hold speech, from each one's excerpt and rate."""
    change = np.array([_spectral_change(*track, trim=True)[-1].max() for track in tracks])
    return int(np.argmax(change >= _CANDIDATE_CHANGE * change.max()))


def speech_channel(excerpt: np.ndarray, rate: float) -> int | None:
    """The channel to use, from 1, or None to mix them all."""
    if _are_copies(excerpt):
        return None
    bands, shapes, change = _spectral_change(excerpt, rate)
    power = bands.sum(axis=2)  # (channels, frames)
    low, level = _decibels(np.quantile(power, [0.1, 0.95], axis=1))

    has_speech = change.max() >= _SPEECH_CHANGE_DB
    if has_speech:
        candidates = change >= _CANDIDATE_CHANGE * change.max()
    else:  # a held vowel, say: only time code and digital silence can be ruled out
        steady = level - low < _STEADY_DB
        candidates = ~steady | steady.all()
    loud = candidates & (level > level[candidates].max() - _FAINT_DB)
    best = int(np.where(loud, change, -1).argmax())  # room and noise lessen the change
    for other in np.flatnonzero(
        loud | (candidates & (change > max(change[best], _NOISE_CHANGE_DB)))
    ):
        pair = [best, int(other)]
        same = _correlation(shapes[pair], power[pair]) > _SAME_SPEECH
        if not has_speech:
            unlike = np.std(np.subtract(*_decibels(bands[pair].sum(axis=1))))
            same = bool(unlike < _SAME_SHAPE_DB or (same and change[pair].min() > _STEADY_DB))
        if not same:
            first, second = sorted(at + 1 for at in pair)
            raise Unreadable(
                f"has different sounds in channels {first} and {second}. Choose the speech, "
                f"as with channel={first} (corpus.channel={first} in training)."
            )
    return best + 1


def _activity(block: np.ndarray) -> float:
    """Greatest where every channel is active, whatever their gains."""
    return float(np.log(np.abs(np.diff(block, axis=0)).sum(axis=0, dtype=float) + 1e-6).sum())


def _are_copies(excerpt: np.ndarray) -> bool:
    slopes = np.diff(excerpt, axis=0).astype(float)  # without the offset and hum that they share
    products = slopes.T @ slopes
    norms = np.sqrt(products.diagonal())
    if norms.min() < 0.1 * norms.max():  # a silent channel, or one that the other leaks into
        return False
    return bool((products >= _COPIES * np.outer(norms, norms)).all())


def _band_powers(samples: np.ndarray, rate: float) -> np.ndarray:
    """(frames, bands), floored 60 dB under the loudest frame."""
    size = round(_FRAME_S * rate)
    frames = samples[: len(samples) // size * size].reshape(-1, size).astype(float)
    frames -= frames.mean(axis=1, keepdims=True)
    spectra = np.abs(np.fft.rfft(frames * np.hanning(size))) ** 2
    edges = np.rint(_BAND_EDGES_HZ[rate >= 2 * _BAND_EDGES_HZ] * size / rate).astype(int)
    bands = np.add.reduceat(spectra, edges.clip(max=size // 2), axis=1)[:, :-1]
    return bands + 1e-6 * spectra.sum(axis=1).max() + 1e-30


def _spectral_change(
    excerpt: np.ndarray, rate: float, trim: bool = False
) -> tuple[np.ndarray, ...]:
    """Powers and shapes in dB, (channels, frames, bands); loud shapes' median deviation in dB.

    `trim` ignores the first and last frame of each sound, where beeps and pulses spread.
    """
    bands = np.array([_band_powers(samples, rate) for samples in excerpt.T])
    shapes, change = _decibels(bands), []
    shapes -= shapes.mean(axis=2, keepdims=True)
    for own, power in zip(shapes, bands.sum(axis=2), strict=True):
        lasting = np.minimum(np.roll(power, 1), np.roll(power, -1)).clip(max=power)
        loud = own[(lasting if trim else power) >= 0.03 * np.quantile(power, 0.99)]
        change.append(np.median(np.abs(loud - np.median(loud, 0)).mean(1)) if len(loud) else 0)
    return bands, shapes, np.array(change)


def _correlation(shapes: np.ndarray, power: np.ndarray) -> float:
    """Of two channels' changes of shape, (2, frames, bands), where both are loud."""
    weights = np.sqrt(power / power.max(axis=1, keepdims=True)).min(axis=0)
    changes = shapes - np.average(shapes, axis=1, weights=weights)[:, None]
    one, other = changes * np.sqrt(weights)[:, None]
    return float(np.vdot(one, other) / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-6))


def _decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(power)
