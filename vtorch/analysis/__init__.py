"""From recordings to frames: mel-cepstra, power, F0 and EMA, with their cache."""
