"""The test set on which several systems' files are scored, which is the same for all of them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from vtorch.corpus import Pair, Recording, pair_recordings
from vtorch.corpus.names import natural_order
from vtorch.corpus.pairing import NotParallel
from vtorch.corpus.splits import grouped
from vtorch.errors import DataError, SettingsError

NO_FILE = "the system has no such file"
UNTESTED = "no system has it"


@dataclass(frozen=True)
class EvaluationSet:
    """In each pair, the source is a system's output, and the name is that of the reference."""

    systems: Mapping[str, Sequence[Pair]]
    references: Sequence[str] = ()  # names, with those that no system has

    @cached_property
    def tested(self) -> dict[str, Pair]:
        """A pair for each reference that any system has."""
        found = {pair.name: pair for pairs in self.systems.values() for pair in pairs}
        return {name: found[name] for name in sorted(found, key=natural_order)}

    @cached_property
    def untested(self) -> dict[str, str]:
        return {name: UNTESTED for name in self.references if name not in self.tested}

    def usable(self, faults: Mapping[str, object]) -> list[str]:
        """The names of the tested references, less those with `faults`."""
        if 2 * len(faults) > len(self.tested):
            listed = "".join(f"\n  {fault}" for fault in [*faults.values()][:10])
            count = f"{len(faults)} of the {len(self.tested)}"
            raise DataError(f"{count} references can't be used. Check target=.{listed}")
        return [name for name in self.tested if name not in faults]

    def missing(
        self, system: str, names: Sequence[str], usable: Mapping[str, object], why: dict[str, str]
    ) -> dict[str, str]:
        """The reason for each reference that lacks a `usable` output of that system."""
        if why and not usable:
            raise DataError(f"{system}: none of its files can be scored. {min(why.values())}")
        lacking = {name: why.get(name, NO_FILE) for name in names if name not in usable}
        return lacking | self.untested


def matched(names: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """Each of `names` that pairs with one of `others`, as files of those names would."""
    try:
        pairs, _ = pair_recordings(_as_files(names), _as_files(others))
    except NotParallel:
        return {}
    return {pair.source.name: pair.target.name for pair in pairs}


def groups_of(names: Mapping[str, str], pattern: str | None) -> dict[str, str]:
    """Each name replaced by its part that the setting `group` matches."""
    pairs = list(map(Pair.alone, _as_files(names.values())))
    try:
        found = [pair.group for pair in grouped(pairs, pattern)] if pattern else names.values()
    except re.error as error:
        raise SettingsError(f"group={pattern} is not a regular expression ({error}).") from error
    except SettingsError as error:
        raise SettingsError(str(error).removeprefix("corpus.")) from error
    return dict(zip(names, found, strict=True))


def _as_files(names: Iterable[str]) -> list[Recording]:
    return [Recording(name, Path(f"{name}.wav")) for name in names]
