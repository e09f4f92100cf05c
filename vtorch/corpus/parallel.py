"""A corpus: two speakers and the sentences that both say, or one speaker alone."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from vtorch.corpus import splits
from vtorch.corpus.names import name_key, natural_order
from vtorch.corpus.pairing import Pair
from vtorch.corpus.speaker import Speaker
from vtorch.errors import DataError
from vtorch.files.atomic import write_atomically
from vtorch.files.reading import file_digest

CUTS = "cuts"


@dataclass(frozen=True)
class Corpus:
    """`notes` says what was left out and why. `test` and `train` are `split`'s defaults."""

    name: str
    synthetic: bool
    source: Speaker = field(repr=False)
    target: Speaker = field(repr=False)
    pairs: tuple[Pair, ...] = field(repr=False)
    notes: tuple[str, ...] = ()
    test: int | Path | None = None
    train: int | None = None
    # The pairs on the other side of its split, with which its own are judged.
    others: tuple[Pair, ...] = field(default=(), repr=False, compare=False)
    textgrids: tuple[Path, ...] = field(default=(), repr=False)  # of the cuts, if takes were cut
    singles: tuple[Pair, ...] = field(default=(), repr=False)  # each recording without a partner
    held_out: bool = field(default=False, repr=False)  # it is the test side of a split

    @property
    def alone(self) -> bool:
        """Whether it has one speaker, whose recordings are their own partners."""
        return self.source == self.target

    def target_alone(self) -> "Corpus":
        """The target's recordings, paired or not, on its side of any split.

        Those without a partner train, unless their group is tested or `train` sets a limit.
        """
        own = set(self.target.recordings)
        singles = [pair for pair in self.singles if pair.target in own]
        sides = [[replace(p, source=p.target) for p in side] for side in (self.pairs, self.others)]
        sides[self.held_out] += singles
        pairs, others = (tuple(sorted(s, key=lambda p: natural_order(p.name))) for s in sides)
        return replace(self, source=self.target, pairs=pairs, others=others, singles=())

    def split(
        self, test: int | Path | None = None, train: int | None = None
    ) -> tuple["Corpus", "Corpus"]:
        """The training set and the test set, which share no group.

        `test` is a number of sentences, rounded up to whole groups, or a file that lists them.
        `train` limits the training set. Without settings, a tenth is tested and the rest trains.
        """
        tested = splits.held_out(self.pairs, self.test if test is None else test)
        return self._divided(tested, self.train if train is None else train)

    def folds(self, count: int) -> list[tuple["Corpus", "Corpus"]]:
        """Training and test sets for cross-validation: every group is tested once."""
        return [self._divided(test, self.train) for test in splits.fold_tests(self.pairs, count)]

    def reversed(self) -> "Corpus":
        """The other direction of conversion. It splits in the same way."""
        pairs, others = (
            tuple(replace(pair, source=pair.target, target=pair.source) for pair in side)
            for side in (self.pairs, self.others)
        )
        return replace(self, source=self.target, target=self.source, pairs=pairs, others=others)

    def whole(self) -> list[Pair]:
        """The pairs on both sides of its split, in the same order from either side."""
        pairs = {pair.name: pair for pair in (*self.others, *self.pairs)}
        return [pairs[name] for name in sorted(pairs, key=natural_order)]

    def with_pairs(self, pairs: Iterable[Pair]) -> "Corpus":
        return replace(self, pairs=tuple(pairs))

    def save_cuts(self, folder: Path | str) -> None:
        """If its pairs were cut from takes, write a TextGrid for each take in `folder/cuts`."""
        for textgrid in self.textgrids:
            write_atomically(Path(folder, CUTS, textgrid.name), textgrid.read_bytes())

    def digest(self) -> str:
        """A hash of all that results depend on. Moving the folders doesn't change it."""
        facts: list[object] = [(pair.name, pair.group) for pair in self.pairs]
        for speaker, recordings in (
            (self.source, [pair.source for pair in self.pairs]),
            (self.target, [pair.target for pair in self.pairs]),
        ):
            facts += [(r.name, r.channel, _file_digest(r.audio)) for r in recordings]
            if speaker.layout:  # drift correction reads the EMA of unpaired recordings too
                facts.append(asdict(speaker.layout))
                facts += [(r.name, _file_digest(r.ema)) for r in speaker.recordings if r.ema]
        facts += [(pair.name, pair.group, _file_digest(pair.target.audio)) for pair in self.singles]
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()

    def _divided(self, test: Sequence[Pair], train: int | None) -> tuple["Corpus", "Corpus"]:
        sides = set(splits.for_training(self.pairs, test, train)), set(test)
        first, second = (tuple(pair for pair in self.pairs if pair in side) for side in sides)
        tested = {name_key(pair.group) for pair in test}
        singles = tuple(p for p in self.singles if not train and name_key(p.group) not in tested)
        part = replace(self, singles=singles, test=None, train=None)
        return (
            replace(part, pairs=first, others=second, held_out=False),
            replace(part, pairs=second, others=first, held_out=True),
        )


def file_sizes(pair: Pair) -> list[int]:
    """The bytes of the source's and the target's audio; 0 for a file that isn't there."""
    files = pair.source.audio, pair.target.audio
    return [file.stat().st_size if file.exists() else 0 for file in files]


def _file_digest(path: Path) -> str | None:
    try:
        return file_digest(path)
    except DataError:  # analysis reports such a file, together with the other bad ones
        return None
