"""Each listener's trials, in terms that give no system away."""

import secrets
from collections import defaultdict
from itertools import cycle, islice, permutations
from pathlib import Path
from typing import Any

from vtorch.corpus.names import groups_of
from vtorch.listening.design import POINTS, SOURCE, TARGET, ListeningSettings, latin_lists
from vtorch.listening.stimuli import REFERENCE

# Not seeded: anyone could run the same seed, and so learn which file is whose.
_secret = secrets.SystemRandom()


class Plan:
    """Trials as lists of random names, and what each name stands for.

    Each use of a recording has a copy of its own. Otherwise the plan would give away the hidden
    recordings, as the sounds that are also references, or that are never in a preference trial.
    """

    def __init__(self, files: dict[str, dict[str, Path]], settings: ListeningSettings) -> None:
        self.files, self.settings = files, settings
        self.tested, self.practised = list(files)[: settings.sentences], list(files)[-1]
        texts = groups_of(list(files), settings.group or ".+", "group")
        self.texts = dict(zip(files, texts, strict=True))
        self.sounds: dict[str, dict[str, Any]] = {}
        self._names: dict[tuple, str] = defaultdict(lambda: secrets.token_hex(6))

    def part(self, question: str, rated: list[str], checks: int) -> dict[str, Any]:
        """One question's practice trials, example of a check, and list for each number."""
        # A condition says whose sounds a trial plays, in their order.
        conditions = [(REFERENCE, each) if question == "similarity" else (each,) for each in rated]
        if question == "preference":
            conditions = list(permutations([s for s in rated if s not in (TARGET, SOURCE)], 2))
        _secret.shuffle(conditions)
        # The checks' right answers differ, so that no one passes by always giving the same.
        counts = _secret.sample(range(1, POINTS[question] + 1), POINTS[question])
        example, *hidden = (
            [self._name((question, at, side), beeps=count) for side in range(len(conditions[0]))]
            for at, count in enumerate(islice(cycle(counts), checks + 1))
        )
        # Practice shows the range of quality, so it includes a recording.
        shown = sorted(conditions, key=lambda each: TARGET not in each)[:3]
        practice = [self._trial(f"{question} practice", self.practised, each) for each in shown]
        lists = [
            [
                self._trial(question, self.tested[at], conditions[condition])
                for at, condition in pairs
            ]
            for pairs in latin_lists(len(self.tested), len(conditions), self.settings.trials)
        ]
        # Sorted by random name, which hides the square. The page shuffles them for each listener.
        lists = [sorted(trials + hidden) for trials in lists]
        part = {"question": question, "practice": sorted(practice), "lists": lists}
        return part | {"example": example, "beeps": counts[0]}

    def _trial(self, use: str, sentence: str, condition: tuple[str, ...]) -> list[str]:
        about = {"sentence": sentence, "text": self.texts[sentence]}
        files = self.files[sentence]
        return [
            self._name((use, sentence, system), system=system, file=str(files[system]), **about)
            for system in condition
        ]

    def _name(self, identity: tuple, **facts: Any) -> str:
        self.sounds[name := self._names[identity]] = facts
        return name
