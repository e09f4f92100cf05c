"""A listening test's sounds: the sentences that all systems have, at one rate and one loudness."""

import math
import random
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from vtorch.conversion.peaks import HIGHEST
from vtorch.corpus import find_recordings, pair_recordings
from vtorch.corpus.names import some_of
from vtorch.corpus.pairing import NotParallel
from vtorch.errors import DataError, attempt, raise_together
from vtorch.files.audio import Audio, read_audio
from vtorch.listening.design import SOURCE, TARGET, ListeningSettings

REFERENCE = "target (reference)"
LONGEST_SECONDS = 30
_PROBE_LUFS = -50  # low enough for any speech not to clip


def choose_sentences(
    folders: Mapping[str, Path], settings: ListeningSettings
) -> tuple[dict[str, dict[str, Path]], list[str]]:
    """Each sentence's file for each folder and for REFERENCE, in random order, and notes on them.

    The first folder is a system's. There is one sentence more than asked for, if possible.
    """
    found = {name: find_recordings(folder) for name, folder in folders.items()}
    first, *others = found
    sentences = {each.name: {first: each.audio} for each in found[first]}
    rng, notes = random.Random(settings.seed), []
    for name in others:
        try:
            pairs, _ = pair_recordings(found[first], found[name])
        except NotParallel as error:
            if name not in (TARGET, SOURCE):
                raise DataError(
                    f"{folders[first]} and {folders[name]}: {error.args[0]} Convert the same "
                    "recordings with each system, and keep their names."
                ) from error
            pairs = []
        for pair in pairs:
            sentences[pair.source.name][name] = pair.target.audio
        paired = {pair.target for pair in pairs}
        unpaired = [each for each in found[name] if each not in paired]
        lacking = [sentence for sentence, files in sentences.items() if name not in files]
        if name in (TARGET, SOURCE):  # a speaker need not have said the converted sentences
            for sentence, other in zip(lacking, rng.sample(unpaired, len(unpaired)), strict=False):
                sentences[sentence][name] = other.audio
            if stand_ins := lacking[: len(unpaired)]:
                notes.append(f"{folders[name]} has other sentences for {some_of(stand_ins, 5)}.")
            lacking = lacking[len(unpaired) :]
        elif unpaired:
            listed = some_of([each.name for each in unpaired], 5)
            notes.append(f"Left out, as {folders[first]} lacks them: {listed}.")
        if lacking:
            notes.append(f"Left out, as {folders[name]} lacks them: {some_of(lacking, 5)}.")
    complete = [name for name, files in sentences.items() if len(files) == len(folders)]
    if len(complete) < 2:
        raise DataError(" ".join(["A test needs 2 or more sentences in every folder.", *notes]))
    names = rng.sample(complete, min(len(complete), settings.sentences + 1))
    rated = [sentences[name][TARGET] for name in names]
    # A reference is never the sentence that it is compared with, and if possible is never rated.
    spare = [each.audio for each in found[TARGET] if each.audio not in rated]
    references = rng.sample(spare, min(len(spare), len(names)))
    references += [*rated[1:], rated[0]][len(references) :]
    chosen = zip(names, references, strict=True)
    return {name: sentences[name] | {REFERENCE: path} for name, path in chosen}, notes


def equalise(
    paths: Collection[Path], settings: ListeningSettings
) -> tuple[dict[Path, Audio], int, float]:
    """The sounds, their rate in Hz and their loudness in LUFS, lowered if any would clip."""
    read = {p: attempt(lambda p: read_audio(p, longest_seconds=LONGEST_SECONDS), p) for p in paths}
    raise_together([each for each in read.values() if isinstance(each, DataError)])
    sounds = {path: each for path, each in read.items() if isinstance(each, Audio)}
    # At a higher rate than the lowest, bandwidth would tell the systems apart.
    rate = settings.rate or min(max(min(each.rate for each in sounds.values()), 8000), 48_000)

    import torch

    from vtorch.analysis.waveform import resample
    from vtorch.conversion.loudness import levelled

    peaks, silent = [], []
    for path, each in sounds.items():
        wave = resample(torch.from_numpy(each.samples - each.samples.mean()), each.rate, rate)
        sounds[path] = Audio(wave.numpy(), rate)
        if isinstance(probe := attempt(levelled, sounds[path], _PROBE_LUFS, path), DataError):
            silent.append(DataError(f"{path}: is silent. Replace it or remove it."))
        else:
            peaks.append(abs(probe.samples).max())
    raise_together(silent)
    # 1 dB to spare, since the meter's gate makes loudness not quite follow the gain.
    most = math.floor(_PROBE_LUFS + 20 * math.log10(HIGHEST / max(peaks))) - 1
    loudness = min(settings.loudness, most)
    return {path: levelled(each, loudness, path) for path, each in sounds.items()}, rate, loudness


def beeps(count: int, rate: int, loudness: float) -> Audio:
    """An attention check: `count` short tones, a little quieter than speech at `loudness` LUFS."""
    seconds = np.arange(rate // 2) / rate
    envelope = np.sin(np.pi * (5 * seconds - 1).clip(0, 1)) ** 2
    beep = 10 ** (loudness / 20) * envelope * np.sin(2 * np.pi * 660 * seconds)
    return Audio(np.tile(beep, count).astype(np.float32), rate)
