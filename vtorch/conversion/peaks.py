"""Keeping converted audio from clipping."""

import numpy as np

HIGHEST = 0.98
_BLOCK_SECONDS = 0.02
_BRIEF_BLOCKS = 10  # a peak that lasts no longer doesn't set the level of a whole recording
_HEADROOM = 2.0  # of ordinary peaks over lasting ones


def limit_peaks(samples: np.ndarray, rate: int) -> float:
    """Lower the samples in place, and any brief peak by itself. Returns the gain in dB."""
    if max(samples.max(), -samples.min()) <= HIGHEST:
        return 0.0
    starts = np.arange(0, len(samples), size := round(_BLOCK_SECONDS * rate))
    peaks = np.maximum(np.maximum.reduceat(samples, starts), -np.minimum.reduceat(samples, starts))
    lasting = np.sort(peaks)[-min(_BRIEF_BLOCKS + 1, len(peaks) // 4 + 1)]
    ceiling = max(HIGHEST, min(peaks.max(), _HEADROOM * lasting))
    samples *= HIGHEST / ceiling
    gains = np.pad(ceiling / np.maximum(peaks, ceiling), 1, "edge")
    edges = np.minimum(gains[:-1], gains[1:])  # so that a ramp never exceeds its block's gain
    for at in np.flatnonzero(np.minimum(edges[:-1], edges[1:]) < 1):
        block = samples[starts[at] :][:size]
        block *= np.linspace(edges[at], edges[at + 1], size, dtype=np.float32)[: len(block)]
    return float(20 * np.log10(HIGHEST / ceiling))
