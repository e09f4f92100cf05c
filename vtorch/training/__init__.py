"""From a corpus to a voice: analyse, screen, match frames, and fit each part."""
