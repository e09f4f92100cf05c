"""How far converted speech is from the target speaker's."""

from vtorch.evaluate.score import Score, SentenceScore

__all__ = ["Score", "SentenceScore"]
