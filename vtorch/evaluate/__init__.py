"""How far converted speech, or predicted EMA, is from the target speaker's."""

from vtorch.evaluate.ema_score import EmaScore
from vtorch.evaluate.score import Score, SentenceScore

__all__ = ["EmaScore", "Score", "SentenceScore"]
