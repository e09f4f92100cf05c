"""Writing a listening test: the site that listeners open, and the key that they never see."""

import json
import logging
import os
import re
import secrets
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from vtorch.corpus.folders import is_synthetic
from vtorch.files.atomic import write_atomically
from vtorch.files.audio import Audio, wav_bytes
from vtorch.files.reading import read_whole, reading
from vtorch.files.tables import decode
from vtorch.listening.design import (
    CHECKS,
    FORMAT,
    KEY,
    POINTS,
    SITE,
    SOURCE,
    TARGET,
    ListeningSettings,
)
from vtorch.listening.pages import TEMPLATES, render
from vtorch.listening.plan import Plan
from vtorch.listening.stimuli import REFERENCE, beeps, choose_sentences, equalise
from vtorch.settings.config import require

logger = logging.getLogger(__name__)

ANSWER_SECONDS = 2.5  # allowed for each answer in the estimate of a sitting's length
LONG_MINUTES = 30


def write_listening_test(
    systems: Sequence[Path | str] | Mapping[str, Path | str],
    target: Path | str,
    out: Path | str,
    source: Path | str | None = None,
    settings: ListeningSettings | None = None,
) -> str:
    """Write `out/site/` and `out/key.json`, and return a summary. A mapping names the systems."""
    out, settings, named = Path(out), settings or ListeningSettings(), _named(systems)
    folders = named | {TARGET: Path(target)} | ({SOURCE: Path(source)} if source else {})
    usual = [question for question in POINTS if question != "preference" or len(named) > 1]
    questions = list(dict.fromkeys(settings.questions or usual))
    require(set(questions) <= set(usual), "Preference needs two or more folders in systems=.")
    require(
        not (out / KEY).exists() and not (out / SITE).exists(),
        f"{out}: already holds a test, whose answers can't be read without its {KEY}. "
        "Choose another out=, or delete it if no one has listened yet.",
    )
    inside = [each for each in folders.values() if out.resolve().is_relative_to(each.resolve())]
    require(not inside, f"{out}: lies among the recordings. Choose another out=.")
    instructions = []
    if settings.instructions:
        path = Path(settings.instructions)
        require(path.suffix.lower() in ("", ".txt", ".md"), f"{path}: save it as plain text, .txt.")
        with reading(path):
            instructions = re.split(r"\n\s*\n", decode(read_whole(path)).strip())

    files, notes = choose_sentences(folders, settings)
    plan = Plan(files, settings)
    parts = [plan.part(question, list(folders), CHECKS // len(questions)) for question in questions]
    paths = dict.fromkeys(Path(each["file"]) for each in plan.sounds.values() if "file" in each)
    audio, rate, loudness = equalise(paths, settings)
    if loudness < settings.loudness:
        notes.append(f"All sounds are at {loudness:g} LUFS, as one would clip if louder.")
    sounds = {
        name: audio[Path(each["file"])] if "file" in each else beeps(each["beeps"], rate, loudness)
        for name, each in plan.sounds.items()
    }
    trials = [trial for part in parts for trial in part["lists"][0] + part["practice"]]
    trials += [part["example"] for part in parts]
    length = mean(each.seconds for each in audio.values())
    minutes = max(round(sum(ANSWER_SECONDS + length * len(trial) for trial in trials) / 60), 1)
    if minutes > LONG_MINUTES:
        notes.append(f"{minutes} minutes tires listeners. Lower trials=, or ask fewer questions=.")

    public = {"format": FORMAT, "test": secrets.token_hex(6), "parts": parts}
    synthetic = any(is_synthetic(folder) for folder in folders.values())
    key = {"systems": list(folders), "synthetic": synthetic, "rate": rate, "loudness": loudness}
    key |= {"notes": notes, "sounds": plan.sounds}
    page = render("page.html", instructions=instructions, minutes=minutes, synthetic=synthetic)
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".partial", ".", out) as partial:
        _write_sounds((site := Path(partial) / SITE) / "audio", sounds, plan.sounds)
        write_atomically(site / "index.html", page)
        write_atomically(site / "plan.js", f"const PLAN = {json.dumps(public)};\n")
        for name in "page.js", "page.css":
            shutil.copyfile(TEMPLATES / name, site / name)
        write_atomically(out / KEY, json.dumps(key | public))
        site.rename(out / SITE)
    for note in notes:
        logger.warning("%s", note)
    sizes = {"sentences": len(plan.tested), "trials": len(trials), "minutes": minutes}
    return render("written.txt", out=out, parts=parts, **key, **sizes)


def _named(systems: Sequence[Path | str] | Mapping[str, Path | str]) -> dict[str, Path]:
    """By their folders' names, or by their paths where those names are alike."""
    if not isinstance(systems, Mapping):
        paths = [Path(systems)] if isinstance(systems, str | Path) else list(map(Path, systems))
        distinct = len({path.name for path in paths}) == len(paths)
        systems = {(distinct and path.name) or str(path): path for path in paths}
        require(len(systems) == len(paths), "Give each folder in systems= once.")
    require(bool(systems), "Give the folders of converted audio, as in 'systems=[a,b]'.")
    require(not {TARGET, SOURCE, REFERENCE} & set(systems), "Give the systems other names.")
    return {name: Path(folder) for name, folder in systems.items()}


def _write_sounds(folder: Path, sounds: dict[str, Audio], facts: dict[str, dict]) -> None:
    """WAV files that no listing tells apart: of one date, and of one size for each sentence."""
    longest: dict[str | None, int] = defaultdict(int)
    for name, audio in sounds.items():
        sentence = facts[name].get("sentence")
        longest[sentence] = max(longest[sentence], len(audio.samples))
    folder.mkdir(parents=True)
    now = int(folder.stat().st_mtime)
    for name, audio in sorted(sounds.items()):
        # Players skip a JUNK chunk. The name in it gives each copy a checksum of its own.
        padding = longest[facts[name].get("sentence")] - len(audio.samples)
        body = wav_bytes(audio)[8:] + _chunk(b"JUNK", name.encode() + bytes(2 * padding))
        write_atomically(path := folder / f"{name}.wav", _chunk(b"RIFF", body))
        os.utime(path, (now, now))


def _chunk(name: bytes, body: bytes) -> bytes:
    return name + len(body).to_bytes(4, "little") + body
