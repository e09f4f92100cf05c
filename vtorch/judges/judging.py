"""Judging any systems' audio, beside the speakers' own recordings.

An output that is missing, unreadable or without speech gets the worst value of each figure.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torchaudio.functional import edit_distance

from vtorch.analysis.cache import key_for
from vtorch.analysis.workspace import Workspace
from vtorch.corpus import Recording, find_recordings
from vtorch.corpus.names import some_of
from vtorch.errors import DataError
from vtorch.evaluate.audio import same_sentences, with_speech
from vtorch.evaluate.evaluation_set import NO_FILE, groups_of, matched
from vtorch.files.reading import file_digest
from vtorch.judges.models import LOADERS, read_wave
from vtorch.judges.scores import RECORDINGS, SOURCE, TARGET, Mean, Observation, summarise
from vtorch.judges.settings import Judge, JudgeSettings
from vtorch.judges.words import words
from vtorch.progress import progress
from vtorch.runtime import full_precision
from vtorch.settings.code import code_digest
from vtorch.settings.config import build, require

WORST = {"words": 100.0, "similarity": 0.0, "naturalness": 1.0}
_MOST_UNPAIRED = 50  # of the target's recordings, to stand for their voice
Files = Mapping[str, Recording]  # by sentence
Outputs = dict[tuple[str, str], np.ndarray]  # by system or speaker, and sentence
Found = Path | str | Sequence[Recording]


@dataclass(frozen=True)
class Judgement:
    """Models' estimates, and no listener's."""

    files: list[Observation] = field(repr=False)
    notes: list[str]
    parallel: bool  # whether the target's recordings are of the converted sentences

    @property
    def means(self) -> list[Mean]:
        return summarise(self.files)


def judge(
    converted: Path | str | Mapping[str, Found],
    target: Found,
    source: Found | None = None,
    *,
    group: str | None = None,
    workspace: Workspace | None = None,
    **keywords: Any,
) -> Judgement:
    """Of one system's folder, or of several by name. The keywords are `JudgeSettings`."""
    settings = build(JudgeSettings, {"judges": tuple(WORST)} | keywords)
    given = converted if isinstance(converted, Mapping) else {str(converted): converted}
    sides: dict[str, Files] = {}
    aliases: list[dict[str, str]] = []  # from each system's names to each sentence's first name

    def by_sentence(look_up: Callable[..., dict[str, str]], *where: Any) -> dict[str, str]:
        """A system at a time, since names pair only if most of them share their affixes."""
        return {own[name]: each for own in aliases for name, each in look_up(own, *where).items()}

    for system, found in given.items():
        own = _by_name(found)
        known = {name: first for first, name in by_sentence(matched, own).items()}
        aliases.append({name: known.get(name, name) for name in own})
        sides[system] = {aliases[-1][name]: each for name, each in own.items()}
    names, voice = {name: name for own in sides.values() for name in own}, _by_name(target)
    for side, own in (TARGET, voice), (SOURCE, _by_name(source or [])):
        sides[side] = {name: own[theirs] for name, theirs in by_sentence(matched, own).items()}
    groups = groups_of(names | {name: each.name for name, each in sides[TARGET].items()}, group)
    texts, workspace = by_sentence(settings.texts_of), workspace or Workspace()
    return judge_files(sides, [*voice.values()], groups, texts, settings, workspace)


@full_precision()
def judge_files(
    sides: dict[str, Files],
    voice: Sequence[Recording],
    groups: Mapping[str, str],
    texts: dict[str, str],
    settings: JudgeSettings,
    workspace: Workspace,
) -> Judgement:
    """On the sentences of `groups`. `sides` are the systems, TARGET and SOURCE.

    Some of `voice` stand in for the target's files if those are of other sentences.
    """
    require(
        "words" not in settings.judges or bool(texts or sides[SOURCE]),
        "judges=[words] needs to know what was said. Give texts=LIST, or source=DIR with the "
        "recordings that were converted, under matching names.",
    )
    settings.digest()  # refuses a model that can't be had before any work
    streams, faults = {}, {}
    for side, own in sides.items():
        streams[side], faults[side] = with_speech(own, workspace)
    systems = [side for side in sides if side not in RECORDINGS]
    if not (parallel := any(same_sentences(streams[each], streams[TARGET]) for each in systems)):
        spread = voice[:: math.ceil(len(voice) / _MOST_UNPAIRED)]
        sides = sides | {TARGET: {each.name: each for each in spread}}
        streams[TARGET], faults[TARGET] = with_speech(sides[TARGET], workspace)
    if not streams[TARGET]:
        raise DataError(f"The target has no usable recording: {min(faults[TARGET].values())}")
    notes = [f"Left out: {why}" for side in RECORDINGS for why in faults[side].values()]
    for side in systems:
        faults[side] |= {name: NO_FILE for name in groups if name not in sides[side]}
        notes += [f"Counts against {side}: {name}, as {why}" for name, why in faults[side].items()]

    usable = {side: {name: sides[side][name] for name in streams[side]} for side in sides}
    found: list[Observation] = []
    for kind in sorted({*settings.judges}, key=list(WORST).index):
        outputs, model = _outputs(kind, usable, settings, workspace), settings.title(kind)
        files = [
            Observation(side, name, groups.get(name, name), kind, model, WORST[kind])._replace(
                failed=faults[side].get(name, "")
            )
            for side in sides
            for name in (groups if side in systems else usable[side])
        ]
        if kind == "words":
            files = [each for each in files if parallel or each.system != TARGET]
            found += _word_errors(files, outputs, texts, notes)
        else:
            values = _similarities(outputs) if kind == "similarity" else outputs
            found += (
                each if each.failed else each._replace(value=values[each.system, each.file].item())
                for each in files
                if each.failed or (each.system, each.file) in values
            )
    return Judgement(found, notes, parallel)


def _outputs(
    kind: Judge, sides: Mapping[str, Files], settings: JudgeSettings, workspace: Workspace
) -> Outputs:
    """The model is loaded only if the cache lacks some file's output."""
    device, load, model, found = workspace.device, LOADERS[kind], None, {}
    method = key_for(kind, settings.model_digest(kind), code_digest(load), device.type)
    files = [(side, name, each) for side, own in sides.items() for name, each in own.items()]
    for index in progress.get()(range(len(files)), f"Judging {kind}"):
        side, name, recording = files[index]
        key = key_for(method, file_digest(recording.audio), recording.channel)
        if not (entry := workspace.cache.read(key)):
            model = model or load(settings, device)
            with torch.no_grad():
                entry = {"output": model(read_wave(recording, device))}
            workspace.cache.write(key, entry)
        found[side, name] = entry["output"]
    return found


def _word_errors(
    files: list[Observation], outputs: Outputs, texts: dict[str, str], notes: list[str]
) -> list[Observation]:
    """Substitutions, deletions and insertions, per hundred words of the text."""
    transcripts = {key: bytes(each).decode() for key, each in outputs.items()}
    said = texts or {name: each for (side, name), each in transcripts.items() if side == SOURCE}
    against = "the texts" if texts else "those of the source"
    files = [each for each in files if texts or each.system != SOURCE]
    if lacking := sorted({each.file for each in files if not words(said.get(each.file, ""))}):
        cause = "they have no text" if texts else "no words were recognised in a source for them"
        notes.append(f"No system's word errors count in {some_of(lacking)}: {cause}.")
    found = []
    for each in (each for each in files if each.file not in lacking):
        text, transcript = said[each.file], transcripts.get((each.system, each.file), "")
        size, model = len(words(text)), f"{each.model}: transcripts against {against}"
        value = 100 * edit_distance(words(text), words(transcript)) / size
        found.append(
            each._replace(model=model, value=value, weight=size, text=text, transcript=transcript)
        )
    if (own := [each.value for each in found if each.system in RECORDINGS]) and np.median(own) > 50:
        notes.append("Most words are wrong in the recordings too. Check recogniser= and texts=.")
    return found


def _similarities(outputs: Outputs) -> Outputs:
    """The cosine to the target's mean embedding, from which a recording's own is left out."""
    units = {key: each / np.linalg.norm(each) for key, each in outputs.items()}
    total, found = sum(each for (side, _), each in units.items() if side == TARGET), {}
    for (side, name), each in units.items():
        if (voice := total - each * (side == TARGET)).any():
            found[side, name] = each @ voice / np.linalg.norm(voice)
    return found


def _by_name(found: Found) -> dict[str, Recording]:
    listed = find_recordings(Path(found).expanduser()) if isinstance(found, Path | str) else found
    return {each.name: each for each in listed}
