"""From a corpus to a voice: analyse, judge, match frames, and fit each part."""
