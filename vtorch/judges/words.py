"""Lists of texts, and the words that a word error rate counts."""

import re
import unicodedata
from pathlib import Path

from vtorch.errors import DataError
from vtorch.files.audio import AUDIO_SUFFIXES
from vtorch.files.tables import is_comment, read_rows

# Thai, Lao, Burmese, Khmer, kana and Han have no spaces, so each character counts as a word.
_UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"


def words(text: str) -> list[str]:
    """In lower case, and without punctuation but for apostrophes within a word."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    text = "".join(c if c == "'" or unicodedata.category(c)[0] in "LMN" else " " for c in text)
    return [
        word for each in re.sub(_UNSPACED, r" \g<0> ", text).split() if (word := each.strip("'"))
    ]


def read_texts(path: Path) -> dict[str, str]:
    """By name, from two columns, or from lines of `name text` or FestVox's `( name "text" )`."""
    texts: dict[str, str] = {}
    for row in (row for row in read_rows(path) if not is_comment(row[0])):
        cells = row[0].lstrip("( ").split(maxsplit=1) if len(row) == 1 else row
        if any(cells[2:]):
            raise DataError(
                f"{path}: has {len(row)} columns at {row[0]}. Give a name, a tab and a text."
            )
        name, text, *_ = *cells, "", ""
        if (suffix := Path(name).suffix).lower() in AUDIO_SUFFIXES:
            name = name.removesuffix(suffix)
        if words(text) and words(texts.setdefault(name, text)) != words(text):
            raise DataError(f"{path}: gives two texts for {name}. Keep one.")
    if not texts:
        raise DataError(f"{path}: holds no texts. On each line give a name, a tab and a text.")
    return texts
