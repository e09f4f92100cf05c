"""From mel-cepstra and F0 to a waveform."""
