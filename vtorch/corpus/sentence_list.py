"""Reading a file that names sentences, one to a row."""

from collections import defaultdict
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
    if unknown := [cell for cell in cells if len(named(cell)) != 1]:
        raise DataError(
            f"{path}: no single pair of recordings is called {some_of(unknown)}. {example}"
        )
    return [pair for pair in pairs if pair.name in chosen]


def _index(pairs: Sequence[Pair]) -> dict[Key, set[str]]:
    """From everything that a pair may be called to the names of the pairs so called."""
    index = defaultdict(set)
    for pair in pairs:
        for recording in (pair.source, pair.target):
            index[name_key(recording.name)].add(pair.name)
            index[name_key(recording.audio.stem)].add(pair.name)
    endings = defaultdict(set)  # one speaker's names keep the speaker's mark, which a list may lack
    for pair in pairs:
        key = name_key(pair.name)
        for start in range(len(key) if pair.source == pair.target else 0):
            endings[key[start:]].add(pair.name)
    return endings | index | {name_key(pair.name): {pair.name} for pair in pairs}
