"""Made-up sentences, the articulators' movements in saying them, and where coils would be."""

from typing import NamedTuple

import numpy as np

from vtorch.corpus.demo.voices import DemoSpeaker

RATE = 500  # Hz, as MOCHA's EMA


class Gestures(NamedTuple):
    """Each is (T,) and, but for the last, from 0 to about 1."""

    jaw: np.ndarray  # 1 is wide open
    lips: np.ndarray  # 1 is closed
    front: np.ndarray  # place of the tongue's hump: 0 in the pharynx, 1 at the hard palate
    body: np.ndarray  # 1 touches
    tip: np.ndarray  # 1 touches
    velum: np.ndarray  # 1 is open to the nose
    voicing: np.ndarray
    pressure: np.ndarray  # 0 in pauses
    phone: np.ndarray  # the place in the sentence of the one being said


_ = np.nan  # a free articulator, which moves on from one neighbour's target to the other's
PAUSE = "."
# fmt: off
PHONES = {  # seconds, then targets in the order of Gestures
    "a":   (0.14, 1.0, 0.00, 0.05, 0.58, 0.00, 0, 1, 1),
    "e":   (0.12, 0.6, 0.05, 0.90, 0.40, 0.05, 0, 1, 1),
    "i":   (0.11, 0.2, 0.10, 1.00, 0.60, 0.10, 0, 1, 1),
    "o":   (0.13, 0.6, 0.55, 0.25, 0.55, 0.00, 0, 1, 1),
    "u":   (0.11, 0.2, 0.66, 0.50, 0.62, 0.00, 0, 1, 1),
    "@":   (0.08, 0.5, 0.15, 0.50, 0.15, 0.05, 0, 1, 1),
    "p":   (0.10, 0.2, 1.10, _,    _,    0.00, 0, 0, 1),
    "b":   (0.08, 0.2, 1.10, _,    _,    0.00, 0, 1, 1),
    "t":   (0.10, 0.2, 0.20, _,    0.30, 1.10, 0, 0, 1),
    "d":   (0.08, 0.2, 0.20, _,    0.30, 1.10, 0, 1, 1),
    "k":   (0.10, 0.3, _,    0.70, 1.10, 0.00, 0, 0, 1),
    "g":   (0.08, 0.3, _,    0.70, 1.10, 0.00, 0, 1, 1),
    "f":   (0.10, 0.2, 0.90, _,    _,    0.00, 0, 0, 1),
    "s":   (0.12, 0.1, 0.20, _,    0.30, 0.87, 0, 0, 1),
    "z":   (0.09, 0.1, 0.20, _,    0.30, 0.87, 0, 1, 1),
    "sh":  (0.12, 0.1, 0.35, 1.10, 0.87, 0.30, 0, 0, 1),
    "m":   (0.09, 0.2, 1.10, _,    _,    0.00, 1, 1, 1),
    "n":   (0.08, 0.2, 0.20, _,    0.30, 1.10, 1, 1, 1),
    "l":   (0.07, 0.4, 0.15, 0.35, 0.40, 0.65, 0, 1, 1),
    PAUSE: (0.14, 0.3, 0.30, 0.50, 0.20, 0.10, 0.3, 0, 0),
}
# fmt: on
VOWELS = ("a", "e", "i", "o", "u", "@")
CONSONANTS = tuple(phone for phone in PHONES if phone not in (*VOWELS, PAUSE))
_MOVEMENT_S = (0.11, 0.07, 0.11, 0.08, 0.06, 0.08, 0.03, 0.04)  # of each gesture
_SCATTER = (0.08, 0.025, 0.04, 0.025, 0.025, 0.02, 0, 0)  # nobody hits a target exactly


def make_sentence(rng: np.random.Generator) -> list[str]:
    """The phones of six to eight nonsense syllables, between pauses."""
    syllables = [
        [CONSONANTS[rng.integers(len(CONSONANTS))], VOWELS[rng.integers(len(VOWELS))]]
        for _syllable in range(rng.integers(6, 9))
    ]
    if rng.random() < 0.5:
        syllables[len(syllables) // 2].append(PAUSE)
    return [PAUSE, *(phone for syllable in syllables for phone in syllable), PAUSE, PAUSE]


def articulate(phones: list[str], voice: DemoSpeaker, rng: np.random.Generator) -> Gestures:
    """Smooth movements through the phones' targets, at RATE."""
    table = np.array([PHONES[phone] for phone in phones])
    seconds = table[:, 0] * voice.tempo * rng.lognormal(0, 0.12, len(phones))
    frames = np.rint(seconds * RATE).astype(int)
    targets = table[:, 1:] + rng.normal(0, _SCATTER, (len(phones), len(_SCATTER)))
    tracks = []
    for steps, movement_s in zip(targets.repeat(frames, axis=0).T, _MOVEMENT_S, strict=True):
        held = np.flatnonzero(~np.isnan(steps))
        half = round(movement_s * RATE / 2)
        window = np.hanning(2 * half + 1)
        padded = np.interp(np.arange(-half, len(steps) + half), held, steps[held])
        tracks.append(np.convolve(padded, window / window.sum(), "valid"))
    return Gestures._make([*tracks, np.arange(len(phones)).repeat(frames)])


def coil_positions(gestures: Gestures, voice: DemoSpeaker) -> dict[str, tuple[np.ndarray, ...]]:
    """Each of MOCHA's coils: (T,) mm backwards and (T,) mm up, from the upper incisor."""
    jaw, lips, front, body, tip, velum = gestures[:6]
    shift, size, still = voice.coil_shift_mm, voice.sections / 16, np.zeros_like(jaw)
    coils = {
        "ui": (still, still),
        "bn": (still + 2, still + 60),
        "li": (3 + 2 * jaw, -22 - 8 * jaw),
        "ul": (-10 - 3 * lips, 1 - 4 * lips),
        "ll": (-9 + 3 * jaw - 3 * lips, -27 - 7 * jaw + 10 * lips),
        "tt": (shift + 26 - 6 * front - 7 * tip, -13 - 5 * jaw + 13 * tip + 3 * body * front),
        "tb": (shift + 44 - 11 * front - 3 * tip, -8 - 4 * jaw + 15 * body * front + 2 * tip),
        "td": (shift + 58 - 10 * front + 2 * body, -12 - 2 * jaw + 13 * body * np.sin(2 * front)),
        "v": (66 - 3 * velum, 6 - 4 * velum),
    }
    return {name: (size * back, size * up) for name, (back, up) in coils.items()}
