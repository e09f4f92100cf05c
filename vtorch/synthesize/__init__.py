"""From mel-cepstra and F0 to a waveform: the values of `synthesis=`."""

from vtorch.synthesize.vocoder import Vocoder

__all__ = ["Vocoder"]
