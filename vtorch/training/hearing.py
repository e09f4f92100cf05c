"""The frames that a mapper learns from, when an encoder hears the speech."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch.nn.functional import normalize

from vtorch.align import dtw
from vtorch.analysis.cache import key_for
from vtorch.analysis.streams import Streams
from vtorch.analysis.workspace import Workspace
from vtorch.augmentation.rooms import spoiled
from vtorch.augmentation.speakers import disguised
from vtorch.batch import Batch, spans
from vtorch.model.frames import AlignedFrames
from vtorch.prepare.screening import AnalysedSpeaker
from vtorch.runtime import generator, seeded
from vtorch.training.matching import Simultaneous, Speech, kept_rows
from vtorch.voice.voice import Voice

logger = logging.getLogger(__name__)

_COPY_FRAMES = 36_000  # 3 minutes: of a larger corpus, each copy takes another share
_FRAMES_AT_ONCE = 16_000


def heard_frames(
    voice: Voice, side: AnalysedSpeaker, usable: Sequence[int], said: Streams, workspace: Workspace
) -> AlignedFrames:
    """The target's recordings and then their copies, as the source's side of `voice` hears them.

    Each frame is matched with itself in `said`. This also fits the source's `content`.
    """
    settings, lengths, target = voice.settings, said.lengths, Speech.of(voice.target, said, None)
    originals, every = list(range(len(usable))), -(-sum(lengths) // _COPY_FRAMES)
    parts = [side.streams.chosen(usable, lengths)]
    for number in range(settings.encoder.copies):
        logger.info("Hearing copy %d of %d", number + 1, settings.encoder.copies)
        places = range(number % min(every, len(usable)), len(usable), every)
        copy = _copy(side, [usable[at] for at in places], number, settings.seed, workspace)
        parts.append(copy.chosen(range(len(places)), [lengths[at] for at in places]))
        originals += places
    measured = Streams.joined([Streams({k: p[k] for k in parts[-1]}, p.lengths) for p in parts])
    del parts
    assert voice.source.content is not None
    voice.source.content.fit(measured)
    heard = Speech.of(voice.source, measured, None)

    own = Simultaneous(settings)(heard, target, workspace)
    rows = Batch.counting(measured.lengths, workspace.device)
    starts = target.vectors.starts[torch.tensor(originals, device=workspace.device)]
    partners = starts[rows.owner] + rows.values
    [kept] = torch.isin(partners, own.target_rows).nonzero().T
    weight = own.weight.new_ones(len(kept))
    return replace(own, source_rows=kept, target_rows=partners[kept], weight=weight)


def paired_frames(
    voice: Voice, source: Streams, target: Streams, workspace: Workspace
) -> AlignedFrames:
    """Parallel sentences, matched by what the encoder hears, which is alike in both."""
    assert voice.source.content is not None
    rows, compared = [kept_rows(side, voice.settings) for side in (source, target)], []
    for side, kept in zip((source, target), rows, strict=True):
        compared.append(kept.like(normalize(voice.source.content(side)[kept.values])))
    with workspace.timing("alignment"):
        paths = dtw(*compared)
    x, y = Speech.of(voice.source, source, None), Speech.of(voice.target, target, None)
    steps = rows[0].values[paths.source], rows[1].values[paths.target], paths.weight
    partner = torch.tensor(y.columns.partners(x.columns), device=workspace.device)
    return AlignedFrames(x.vectors, y.vectors, *steps, partner)


def _copy(
    side: AnalysedSpeaker, some: list[int], number: int, seed: int, workspace: Workspace
) -> Streams:
    """The first has other rooms, and the rest other voices too. Runs share them."""

    def make() -> Streams:
        draws, parts = generator(seed, f"copy {number}"), []
        f0 = side.streams.chosen(some)["f0"]
        pitch = float(f0[f0 > 0].log().mean())
        for span in spans([side.streams.lengths[index] for index in some], _FRAMES_AT_ONCE):
            waves = workspace.waves([side.recordings[i] for i in some[span]], side.analyser.grid)
            if number:
                with seeded(seed, workspace.device):
                    waves = disguised(waves, side.streams.chosen(some[span]), pitch, draws)
            parts.append(side.analyser.analyse(spoiled(waves, draws)))
        return Streams.joined(parts)

    key = key_for("copy", side.key, some, number, seed)
    return workspace.cache.fetch(key, make).to(workspace.device)
