"""Escaping text for LaTeX, the IPA included, so that a table compiles whatever it holds."""

# ruff: noqa: RUF001
import re
import unicodedata
from string import ascii_lowercase

# fmt: off
_TEXT = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    **{sign: f"{{{sign}}}" for sign in "[*"},  # the end of the row before would take these
    "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}", "'": r"\textquotesingle{}", "−": "$-$",
    "–": r"\textendash{}", "—": r"\textemdash{}",
    "’": "'", "‘": "`", "“": "``", "”": "''", "ß": r"\ss{}", "ı": r"\i{}", "æ": r"\ae{}",
    "Æ": r"\AE{}", "ø": r"\o{}", "Ø": r"\O{}", "œ": r"\oe{}", "Œ": r"\OE{}", "ł": r"\l{}",
    "Ł": r"\L{}",
    **{tone: rf"\textsuperscript{{{number}}}" for number, tone in enumerate("˩˨˧˦˥", 1)},
}
# What stands for each letter of the IPA within the package tipa's \textipa.
_IPA = dict(zip(
    "ʉɨʌɜɥɐɒɤɵɘəɑβɕðɛɸɣɦɪʝʁʎɱŋɔʔʕɾʃθʊʋɯχʏʒɡː",
    "0123456789@ABCDEFGHIJKLMNOPQRSTUVWXYZg:", strict=True,
)) | {letter: rf"\text{name} " for letter, name in {
    "ɹ": "turnr", "ɻ": "turnrrtail", "ɺ": "turnlonglegr", "ɽ": "rtailr", "ʈ": "rtailt",
    "ɖ": "rtaild", "ɳ": "rtailn", "ʂ": "rtails", "ʐ": "rtailz", "ɭ": "rtaill", "ɲ": "ltailn",
    "ɟ": "bardotlessj", "ɢ": "scg", "ɴ": "scn", "ʀ": "scr", "ʙ": "scb", "ʜ": "sch", "ʟ": "scl",
    "ɶ": "scoelig", "ɬ": "beltl", "ɮ": "lyoghlig", "ɫ": "ltilde", "ɰ": "turnmrleg", "ʍ": "turnw",
    "ʑ": "ctz", "ħ": "crh", "ɧ": "htheng", "ɚ": "rhookschwa", "ɝ": "rhookrevepsilon",
    "ɞ": "closerevepsilon", "ɓ": "htb", "ɗ": "htd", "ʄ": "htbardotlessj", "ɠ": "htg", "ʛ": "htscg",
    "ʡ": "barglotstop", "ʢ": "barrevglotstop", "ʘ": "bullseye", "ǀ": "pipe", "ǁ": "doublepipe",
    "ǂ": "doublebarpipe", "ʧ": "teshlig", "ʤ": "dyoghlig", "ʦ": "tslig", "ʣ": "dzlig",
    "ˑ": "halflength", "ˈ": "primstress", "ˌ": "secstress", "˞": "rhoticity", "\u031a": "corner",
}.items()} | {"ʼ": "'"}
_ACCENTS = {
    "\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u",
    "\u0307": ".", "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0323": "d",
    "\u0327": "c", "\u0328": "textpolhook", "\u0329": "textsyllabic", "\u032a": "textsubbridge",
    "\u0325": "textsubring", "\u032f": "textsubarch", "\u0330": "textsubtilde",
    "\u0324": "textsubumlaut", "\u031d": "textraising", "\u031e": "textlowering",
    "\u031f": "textsubplus", "\u0320": "textsubbar", "\u0361": "texttoptiebar",
}
# tipa's numbers for the accents that go above, with which it can stack one on another.
_UPPER = ["`", "'", "^", "~", '"', "H", "r", "v", "u", "=", "."]
# fmt: on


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
