"""Writing the synthetic speakers' files in MOCHA's formats, and opening them."""

import logging
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from vtorch.corpus.demo import acoustics, gestures
from vtorch.corpus.demo.voices import VOICES, DemoSpeaker
from vtorch.corpus.folders import SYNTHETIC_NOTE, Layouts, load_folders
from vtorch.corpus.parallel import Corpus
from vtorch.corpus.settings import CorpusSettings
from vtorch.corpus.staging import cached_folder
from vtorch.files.atomic import write_atomically
from vtorch.files.ema import write_est
from vtorch.settings.config import require

log = logging.getLogger(__name__)

VERSION = 3  # raise it when the files change, so that caches are written afresh
NOTE = (
    "These files are synthetic. vtorch computed them from a model of the vocal tract;\n"
    "nobody spoke them, and results on them say nothing about real speech.\n"
)
# MOCHA's channels, with its two unused ones and the spaces after the velum's names.
CHANNELS = (
    *("ui_x", "li_x", "ul_x", "ll_x", "tt_x", "ui_y", "li_y", "ul_y", "ll_y", "tt_y"),
    *("tb_x", "td_x", "v_x ", "****", "bn_x", "tb_y", "td_y", "v_y ", "****", "bn_y"),
)
_UNITS_PER_MM = 100
_COIL_NOISE_MM = 0.1
_EMA_ENDS_EARLY_S = 0.1


def load_demo(settings: CorpusSettings, layouts: Layouts, cache: Path) -> Corpus:
    require(
        set(map(str, settings.speakers)) <= VOICES.keys(),
        f"The demo's speakers are {' and '.join(VOICES)}. For your own, add corpus=folders.",
    )
    folder = cached_folder(cache, f"demo-{VERSION}", write_demo_corpus)
    source = settings.source and folder / settings.source
    target = tuple(folder / name for name in settings.targets)
    return load_folders(replace(settings, source=source, target=target), layouts, cache)


def write_demo_corpus(folder: Path | str, sentences: int = 60, seed: int = 0) -> None:
    """Write `folder/<speaker>/<speaker>_001.wav`, `.ema` and `.lab`, and so on, for both."""
    log.info("Writing a synthetic corpus of %d sentences", sentences)
    for speaker, (name, voice) in enumerate(VOICES.items(), 1):
        place = Path(folder, name)
        write_atomically(place / SYNTHETIC_NOTE, NOTE)
        for number in range(1, sentences + 1):
            phones = gestures.make_sentence(np.random.default_rng([seed, number, 0]))
            rng = np.random.default_rng([seed, number, speaker])
            said = gestures.articulate(phones, voice, rng)
            _write_sphere(place / f"{name}_{number:03}.wav", acoustics.speak(said, voice, rng))
            _write_coils(place / f"{name}_{number:03}.ema", said, voice, rng)
            _write_labels(place / f"{name}_{number:03}.lab", [phones[at] for at in said.phone])


def _write_labels(path: Path, frames: list[str]) -> None:
    lines, end = [], 0
    for phone, held in groupby(frames):
        start, end = end, end + len(list(held))
        name = "sil" if phone == gestures.PAUSE else phone
        lines.append(f"{start / gestures.RATE:g} {end / gestures.RATE:g} {name}\n")
    write_atomically(path, "".join(lines))


def _write_sphere(path: Path, samples: np.ndarray) -> None:
    header = (
        f"NIST_1A\n   1024\nchannel_count -i 1\nsample_rate -i {acoustics.RATE}\n"
        "sample_n_bytes -i 2\nsample_sig_bits -i 16\nsample_coding -s3 pcm\n"
        f"sample_byte_format -s2 01\nsample_count -i {len(samples)}\nend_head\n"
    )
    pcm = np.rint(samples * 2.0**31).astype(np.int64) >> 16
    write_atomically(path, header.encode().ljust(1024, b"\0") + pcm.astype("<i2").tobytes())


def _write_coils(
    path: Path, said: gestures.Gestures, voice: DemoSpeaker, rng: np.random.Generator
) -> None:
    tracks = {"****": np.zeros_like(said.jaw)}
    for coil, (back, up) in gestures.coil_positions(said, voice).items():
        tracks |= {f"{coil}_x": back, f"{coil}_y": up}
    mm = np.stack([tracks[channel.strip()] for channel in CHANNELS], axis=1)
    mm = mm[: -round(_EMA_ENDS_EARLY_S * gestures.RATE)]
    mm += rng.normal(0, _COIL_NOISE_MM, mm.shape)
    write_est(path, CHANNELS, np.arange(len(mm)) / gestures.RATE, mm * _UNITS_PER_MM)
