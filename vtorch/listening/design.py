"""What a listening test asks, and who hears what: a cyclic Latin square."""

import math
from dataclasses import dataclass
from pathlib import Path

from vtorch.settings.config import require, require_choice, require_within

# Each question's number of answers: ITU-T P.800's absolute category rating, the Voice Conversion
# Challenge's same/different scale, and a forced choice between A and B.
POINTS = {"naturalness": 5, "similarity": 4, "preference": 2}
TARGET, SOURCE = "target (recordings)", "source (recordings)"
KEY, SITE = "key.json", "site"
FORMAT = 1  # of the key and of the answers
CHECKS = 6  # attention checks in a sitting; it divides evenly among one to three questions
MOST_TRIALS = 400  # of one question for one listener
MOST_LISTS = 600  # of one question, which keeps the page's plan small


@dataclass(frozen=True)
class ListeningSettings:
    """conf/listen.yaml explains each."""

    questions: tuple[str, ...] | None = None
    sentences: int = 40
    trials: int = 30
    group: str | None = None
    instructions: Path | None = None
    loudness: float = -26
    rate: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for question in self.questions or ():
            require_choice("questions", question, POINTS)
        require_within("sentences", self.sentences, 2, 1000)
        require_within("trials", self.trials, 1, MOST_TRIALS)
        require_within("loudness", self.loudness, -40, -10)
        require_within("rate", self.rate, 8000, 48_000)


def latin_lists(sentences: int, conditions: int, trials: int) -> list[list[tuple[int, int]]]:
    """For each listener's number in turn, about `trials` different (sentence, condition) pairs.

    A list has every condition equally often, and repeats no sentence while another is unused.
    Each `conditions` lists in a row share their sentences, and rotate the conditions over them.
    The lists after those go on to the next sentences, until all have been heard equally often.
    """
    require(
        conditions <= MOST_TRIALS,
        f"A listener would have {conditions} trials of one question; the limit is {MOST_TRIALS}. "
        "Give fewer systems, or leave preference out of questions=.",
    )
    length = conditions * min(max(trials // conditions, 1), sentences)
    squares = min(sentences // math.gcd(sentences, length), MOST_LISTS // conditions)
    # Counting through sentences and conditions together repeats after `period`. Shifting the
    # conditions then, in `shifts` ways, reaches every pair before any recurs.
    period, shifts = math.lcm(sentences, conditions), math.gcd(sentences, conditions)
    return [
        [
            (at % sentences, (at + at // period % shifts + rotation) % conditions)
            for at in range(square * length, (square + 1) * length)
        ]
        for square in range(squares)
        for rotation in range(conditions)
    ]
