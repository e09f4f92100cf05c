"""Reading a file that names sentences, one to a row."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import dropwhile, zip_longest
from pathlib import Path, PureWindowsPath

from vtorch.corpus.names import Key, has_number, name_key, some_of
from vtorch.corpus.pairing import Pair
from vtorch.errors import DataError
from vtorch.files.audio import AUDIO_SUFFIXES
from vtorch.files.ema import EMA_SUFFIXES
from vtorch.files.tables import is_comment, read_rows


def read_sentence_list(path: Path, pairs: Sequence[Pair]) -> list[Pair]:
    """The pairs that `path` names, by their own name or by either speaker's file."""
    if not path.is_file():
        raise DataError(f"{path}: there is no such file. corpus.test takes a number or a list.")
    index = _index(pairs)

    def named(cell: str) -> set[str]:
        file = PureWindowsPath(cell)  # takes both kinds of slash
        stem = file.stem if file.suffix.lower() in AUDIO_SUFFIXES | EMA_SUFFIXES else file.name
        parts = (*file.parent.parts, stem)
        keys = (name_key("/".join(parts[start:])) for start in range(len(parts)))
        return next((index[key] for key in keys if key in index), set())

    rows = [row for row in read_rows(path) if not is_comment(row[0]) or named(row[0])]
    columns = [[cell for cell in column if cell] for column in zip_longest(*rows)]
    found = [{name for cell in column for name in named(cell)} for column in columns]
    chosen = max(found, key=len, default=set())
    example = f"List one sentence to a row, such as {pairs[0].name}."
    if not chosen:
        raise DataError(f"{path}: names none of the corpus's sentences. {example}")
    if any(names != chosen and len(names) == len(chosen) for names in found):
        raise DataError(f"{path}: several columns name different sentences. {example}")
    cells = columns[found.index(chosen)]
    if all(has_number(name_key(pair.name)) for pair in pairs):  # then a heading is no mistyped name
        cells = list(dropwhile(lambda cell: not has_number(name_key(cell)), cells))
    speakers = {pair.name: pair.target.speaker for pair in pairs}
    owners = {cell: Counter(speakers[name] for name in named(cell)) for cell in cells}
    if unknown := [cell for cell, counts in owners.items() if set(counts.values()) != {1}]:
        raise DataError(
            f"{path}: no single pair of recordings is called {some_of(unknown)}. {example}"
        )
    return [pair for pair in pairs if pair.name in chosen]


def _index(pairs: Sequence[Pair]) -> dict[Key, set[str]]:
    """From everything that a pair may be called to the names of the pairs so called."""
    files, endings = defaultdict(set), defaultdict(set)
    for pair in pairs:
        speaker, key = pair.target.speaker, name_key(pair.name)
        for recording in (pair.source, pair.target):
            files[speaker, name_key(recording.name)].add(pair.name)
            files[speaker, name_key(recording.audio.stem)].add(pair.name)
        # An unpaired name still holds the part that names its speaker, which a list may lack.
        for start in range(len(key) if pair.source == pair.target else 0):
            endings[speaker, key[start:]].add(pair.name)
    index: dict[Key, set[str]] = defaultdict(set)
    for (_, key), names in (endings | files).items():
        index[key] |= names
    return index | {name_key(pair.name): {pair.name} for pair in pairs}
