"""A corpus: two speakers and the sentences that both say, or any number of speakers alone."""

import hashlib
import json
import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from itertools import product
from pathlib import Path

from vtorch.corpus import splits
from vtorch.corpus.names import name_key
from vtorch.corpus.pairing import Pair, in_order
from vtorch.corpus.recordings import Recording
from vtorch.corpus.speaker import Speaker
from vtorch.errors import DataError
from vtorch.files.atomic import write_atomically
from vtorch.files.reading import file_digest

log = logging.getLogger(__name__)

CUTS = "cuts"


@dataclass(frozen=True)
class Corpus:
    """`notes` says what was left out and why. `test` and `train` are `split`'s defaults.

    `speakers` are a source and a target, unless the corpus is `alone`. Then they are one or more
    targets, and each of `pairs` holds one recording on both sides.
    """

    name: str
    synthetic: bool
    speakers: tuple[Speaker, ...] = field(repr=False)
    alone: bool
    pairs: tuple[Pair, ...] = field(default=(), repr=False)
    notes: tuple[str, ...] = ()
    test: int | Path | None = None
    train: int | None = None
    group: str | None = None  # the setting `corpus.group`
    # The pairs on the other side of its split, which are screened together with its own.
    others: tuple[Pair, ...] = field(default=(), repr=False, compare=False)
    textgrids: tuple[Path, ...] = field(default=(), repr=False)  # of the cuts, if takes were cut
    singles: tuple[Pair, ...] = field(default=(), repr=False)  # each recording without a partner
    # The recordings of a source who shares no sentence with the target, for `live=true` to learn.
    non_parallel: tuple[Recording, ...] = field(default=(), repr=False)
    held_out: bool = field(default=False, repr=False)  # it is the test side of a split
    # Merges the groups that repeat a text. It reads the audio, so it waits until a split needs it.
    merge_repeats: Callable[["Corpus"], "Corpus"] | None = field(
        default=None, repr=False, compare=False
    )

    @property
    def source(self) -> Speaker:
        return self.target if self.alone else self.speakers[0]

    @cached_property
    def target(self) -> Speaker:
        """Several targets are pooled as `ann+bob`. Read their EMA through `by_speaker`."""
        if not self.alone or len(self.speakers) == 1:
            return self.speakers[-1]
        example = next((each for each in self.speakers if not each.layout), self.speakers[0])
        recordings = tuple(each for speaker in self.speakers for each in speaker.recordings)
        return replace(example, name="+".join(s.name for s in self.speakers), recordings=recordings)

    def by_speaker(self) -> list["Corpus"]:
        """A corpus for each of several targets, on the same side of the same split."""
        many = self.alone and len(self.speakers) > 1
        return [self.of_speakers([each.name]) for each in self.speakers] if many else [self]

    def of_speakers(self, names: Collection[str]) -> "Corpus":
        """Some of several targets, on the same side of the same split."""
        pairs, others = (
            tuple(pair for pair in side if pair.target.speaker in names)
            for side in (self.pairs, self.others)
        )
        speakers = tuple(speaker for speaker in self.speakers if speaker.name in names)
        return replace(self, speakers=speakers, pairs=pairs, others=others)

    def target_alone(self) -> "Corpus":
        """The target's recordings, paired or not, on its side of any split.

        Those without a partner train, unless their group is tested or `train` sets a limit.
        """
        if self.alone:
            return self
        sides = [[replace(p, source=p.target) for p in side] for side in (self.pairs, self.others)]
        sides[self.held_out] += [p for p in self.singles if p.target.speaker == self.target.name]
        pairs, others = map(in_order, sides)
        speakers = (self.target,)
        return replace(self, speakers=speakers, alone=True, pairs=pairs, others=others, singles=())

    def split(
        self, test: int | Path | None = None, train: int | None = None
    ) -> tuple["Corpus", "Corpus"]:
        """The training set and the test set, which share no group.

        `test` is a number of sentences, rounded up to whole groups, or a file that lists them.
        `train` limits the training set. Without settings, a tenth is tested and the rest trains.
        Numbers count for each speaker. Without a list or a `group`, repeated texts form groups.
        """
        test, train = self.test if test is None else test, self.train if train is None else train
        if test == 0:
            return self._divided([], train)
        if isinstance(test, str | Path):
            listed = splits.listed(Path(test), self.pairs, bool(self.group))
            return self._splits(lambda _: [listed], train, regroup=False)[0]
        return self._splits(lambda pairs: [splits.held_out(pairs, test)], train, not self.group)[0]

    def folds(self, count: int) -> list[tuple["Corpus", "Corpus"]]:
        """Training and test sets for cross-validation: every group is tested once."""
        return self._splits(partial(splits.fold_tests, count=count), self.train, not self.group)

    def reversed(self) -> "Corpus":
        """The other direction of conversion. It splits in the same way."""
        if self.alone:
            return self
        pairs, others = (
            tuple(replace(pair, source=pair.target, target=pair.source) for pair in side)
            for side in (self.pairs, self.others)
        )
        return replace(self, speakers=self.speakers[::-1], pairs=pairs, others=others)

    def whole(self) -> list[Pair]:
        """The pairs on both sides of its split, in the same order from either side."""
        return list(in_order({pair.name: pair for pair in (*self.others, *self.pairs)}.values()))

    def with_pairs(self, pairs: Iterable[Pair]) -> "Corpus":
        return replace(self, pairs=tuple(pairs))

    def paired(self, pairs: Iterable[Pair]) -> "Corpus":
        """With these pairs, grouped by `group`, and with the other recordings as `singles`."""
        found = splits.grouped(list(pairs), self.group) if self.group else list(pairs)
        used = {recording for pair in found for recording in (pair.source, pair.target)}
        rest = [
            each for speaker in self.speakers for each in speaker.recordings if each not in used
        ]
        return replace(self, pairs=tuple(found), singles=splits.singles(rest, found, self.group))

    def noting(self, *notes: str) -> "Corpus":
        return replace(self, notes=(*self.notes, *(new for new in notes if new not in self.notes)))

    def save_cuts(self, folder: Path | str) -> None:
        """If its pairs were cut from takes, write a TextGrid for each take in `folder/cuts`."""
        for textgrid in self.textgrids:
            write_atomically(Path(folder, CUTS, textgrid.name), textgrid.read_bytes())

    def digest(self) -> str:
        """A hash of all that results depend on. Moving the folders doesn't change it."""
        facts: list[object] = [(pair.name, pair.group) for pair in self.pairs]
        for part, role in product(self.by_speaker(), ("source", "target")):
            speaker, paired = getattr(part, role), [getattr(pair, role) for pair in part.pairs]
            facts += [(r.name, r.channel, _file_digest(r.audio)) for r in paired]
            if speaker.layout:  # drift correction reads the EMA of unpaired recordings too
                layout = asdict(speaker.layout).items()
                facts.append({k: v for k, v in layout if (k, v) != ("offset", None)})
                facts += [(r.name, _file_digest(r.ema)) for r in speaker.recordings if r.ema]
        facts += [(pair.name, pair.group, _file_digest(pair.target.audio)) for pair in self.singles]
        facts += [(r.name, r.channel, _file_digest(r.audio)) for r in self.non_parallel]
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()

    def _splits(
        self, choose: Callable[[Sequence[Pair]], list[list[Pair]]], train: int | None, regroup: bool
    ) -> list[tuple["Corpus", "Corpus"]]:
        """One for each chosen test set. Repeated texts are regrouped, or else warned of."""
        by_text = self.merge_repeats(self) if self.merge_repeats else self
        corpus, found = by_text if regroup else self, []
        for test in choose(corpus.pairs):
            first, second = corpus._divided(test, train)
            notes = splits.texts_on_both_sides(first.pairs, second.pairs, by_text.pairs)
            found.append((first.noting(*notes), second.noting(*notes)))
        for note in found[0][0].notes[len(self.notes) :]:
            log.warning("%s", note)
        return found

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


def _file_digest(path: Path) -> str | None:
    try:
        return file_digest(path)
    except DataError:  # analysis reports such a file, together with the other bad ones
        return None
