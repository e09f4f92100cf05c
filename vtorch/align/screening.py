"""Noticing pairs that are not the same sentence."""

from vtorch.analysis.acoustics import Utterance


def not_parallel(source: list[Utterance], target: list[Utterance]) -> dict[int, str]:
    """The index of each pair that is not one sentence said twice, and why."""
    return {
        index: "a recording has no voiced speech"
        for index, pair in enumerate(zip(source, target, strict=True))
        if not all(utterance.f0.any() for utterance in pair)
    }
