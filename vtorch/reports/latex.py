"""Escaping text for LaTeX, the IPA included, so that a table compiles whatever it holds."""

import re
import unicodedata
from pathlib import Path
from string import ascii_lowercase

import yaml

_SIGNS = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
_TEXT, _IPA, _ACCENTS = _SIGNS["text"], _SIGNS["ipa"], _SIGNS["accents"]
# tipa's numbers for the accents that go above, with which it can stack one on another.
_UPPER = ["`", "'", "^", "~", '"', "H", "r", "v", "u", "=", "."]


def escaped(text: str) -> str:
    """Characters that pdfLaTeX lacks show there as [U+5F20]; Unicode engines typeset them."""
    clusters = re.findall(r"(?s).\u0361.|.[\u0300-\u0360]*", unicodedata.normalize("NFC", text))
    return re.sub(r"-(?=-)", "-{}", "".join(map(_cluster, clusters)))


def _cluster(cluster: str) -> str:
    """A character with its accents, or two under a tie."""
    parts = unicodedata.normalize("NFD", cluster)
    accents = [_ACCENTS[part] for part in parts if part in _ACCENTS]
    letters = [part for part in parts if part not in _ACCENTS]
    phonetic = any(each in _IPA for each in letters) or any("text" in each for each in accents)
    phonetic |= len(accents) > 1
    written = [_phonetic(each) if phonetic else _letter(each) for each in letters]
    if None in written:
        kept = "".join(each for each in cluster if not each.isascii() and each.isprintable())
        codes = "".join(f"[U+{ord(each):04X}]" for each in kept)
        plain = escaped(cluster.encode("ascii", "ignore").decode())
        return rf"{plain}{{\ifdefined\Umathchar {kept}\else{codes}\fi}}"
    text = "".join(map(str, written))
    for at, accent in enumerate(accents):
        if at and accent in _UPPER:
            accent = rf"protect\tipaupperaccent{{{_UPPER.index(accent)}}}"
        text = rf"\{accent}{{{text}}}"
    return rf"\textipa{{{text}}}" if phonetic else text


def _phonetic(letter: str) -> str | None:
    """Within \\textipa, where capitals, digits and signs would stand for other things."""
    if letter in _IPA or letter in ascii_lowercase:
        return _IPA.get(letter, letter)
    return (text := _letter(letter)) and rf"\textnormal{{{text}}}"


def _letter(letter: str) -> str | None:
    if letter in _TEXT:
        return _TEXT[letter]
    if not letter.isprintable():
        return " "
    if unicodedata.decomposition(letter).startswith("<super>"):
        return rf"\textsuperscript{{{escaped(unicodedata.normalize('NFKC', letter))}}}"
    return letter if letter.isascii() else None
