"""Giving each labelled token its gesture, or the reason why it has none."""

from bisect import bisect
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize

from vtorch.files.labels import Label
from vtorch.gestures.landmarks import Gesture
from vtorch.gestures.signals import Signal

Span = tuple[float, float]  # seconds
_MOVEMENT_S = 0.2  # how far a gesture's movements may reach beyond its token


class Token(NamedTuple):
    label: str
    previous_label: str  # empty after an unlabelled interval
    next_label: str
    label_start_s: float
    label_end_s: float

    @property
    def span(self) -> Span:
        return self.label_start_s, self.label_end_s


def chosen_tokens(labels: Sequence[Label], wanted: Sequence[str]) -> list[Token]:
    """The intervals whose text is exactly one of `wanted`; all of them if that is empty."""
    wanted = [normalize("NFC", text) for text in wanted]
    starting = {round(start, 4): text for start, _, text in labels}
    ending = {round(end, 4): text for _, end, text in labels}
    return [
        Token(text, ending.get(round(start, 4), ""), starting.get(round(end, 4), ""), start, end)
        for start, end, text in labels
        if not wanted or text in wanted
    ]


def nearest_gestures(
    spans: Sequence[Span], gestures: Sequence[Gesture], tolerance_s: float
) -> list[Gesture | str]:
    """For each span, the gesture whose plateau meets it and is nearest its middle, or a reason.

    A gesture goes to one span only, so that none is counted twice.
    """
    targets, claims = [gesture.target_s for gesture in gestures], []
    for index, (start, end) in enumerate(spans):
        middle, near = (start + end) / 2, []
        after = bisect(targets, middle)
        for gesture in gestures[max(after - 1, 0) : after + 1]:
            if gesture.target_s - tolerance_s <= end and start <= gesture.release_s + tolerance_s:
                away = max(gesture.target_s - middle, middle - gesture.release_s)
                near.append((away, index, gesture))
        claims += sorted(near)[:1]
    found: list[Gesture | str] = ["no gesture"] * len(spans)
    taken = set()
    for _, index, gesture in sorted(claims):
        found[index] = "shared with a neighbouring token" if gesture in taken else gesture
        taken.add(gesture)
    return found


def token_gestures(
    spans: Sequence[Span], gestures: Sequence[Gesture], signal: Signal, tolerance_s: float
) -> list[Gesture | str]:
    """As `nearest_gestures`, but the reason tells where the signal is missing."""
    first, last = signal.times[[0, -1]]
    dropouts = signal.dropouts()
    found = nearest_gestures(spans, gestures, tolerance_s)
    for index, (start, end) in enumerate(spans):
        reach = _MOVEMENT_S if found[index] == "no gesture" else 0
        if ((dropouts[:, 0] < end + reach) & (start - reach < dropouts[:, 1])).any():
            found[index] = "dropout"
        elif reach and not first + reach <= start <= end <= last - reach:
            found[index] = "edge of the recording"
    return found
