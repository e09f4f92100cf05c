"""Pooling many speakers' EMA by speaker normalisation.

Each speaker's coordinates are z-scored and then given the mean speaker's mean and standard
deviation, so that the rest of training sees one speaker. The stream `ema_known` (N, S) is false for
a sensor that its speaker lacks, whose positions are filled in by hot-deck imputation.
"""

from dataclasses import replace

import torch
from torch import Tensor

from vtorch.analysis.cache import key_for
from vtorch.analysis.streams import Streams
from vtorch.checks.ema_plausibility import EmaStatistics
from vtorch.corpus import Corpus
from vtorch.errors import DataError
from vtorch.features.pitch import Pitch
from vtorch.features.speaker import in_sensor_order
from vtorch.runtime import chunks
from vtorch.training.training_set import Selection, TrainingSet
from vtorch.voice.record import Normaliser

_DONOR_FRAMES = 2_000


def pooled(corpus: Corpus, speakers: list[TrainingSet]) -> TrainingSet:
    """From one set for each of `corpus.by_speaker()`."""
    if len(speakers) == 1:
        return speakers[0]
    records = [each.record for each in speakers]
    layouts = {each.target.name: each.target.layout for each in records if each.target.layout}
    sensors = tuple(dict.fromkeys(name for each in layouts.values() for name in each.sensors))
    notes = [note for record in records for note in record.notes]
    for name, layout in layouts.items():
        others = {s for other in layouts.keys() - {name} for s in layouts[other].sensors}
        if others.isdisjoint(layout.sensors):
            raise DataError(
                f"{name}: has no sensor's name in common with the other speakers. Give the "
                "sensors the same names in their files, or with ema.sensors."
            )
        if lacking := [sensor for sensor in sensors if sensor not in layout.sensors]:
            notes.append(f"{name} lacks {', '.join(lacking)}, which is learned from the others.")

    own = [in_sensor_order(s.target.streams["ema"], s.corpus.target, sensors) for s in speakers]
    means = torch.stack([each.mean(0) for each in own])
    deviations = torch.stack([each.std(0) for each in own]).clamp_min(1e-3)
    scores = torch.cat([(x - m) / d for x, m, d in zip(own, means, deviations, strict=True)])
    # Heads differ in place, so a sensor that some lack is placed relative to the others.
    typical = means.nanmean(0)
    for _ in range(len(speakers)):
        typical = (means - (means - typical).nanmean(1, True)).nanmean(0)
    scales = (deviations / deviations.nanmean(0)).nan_to_num(1)
    offsets = (means - scales * typical).nan_to_num(0)

    source = _joined([each.source for each in speakers], corpus.target.name)
    target = _joined([each.target for each in speakers], corpus.target.name)
    known = scores[..., 0].isfinite()
    ema = typical + deviations.nanmean(0) * _imputed(scores, known, target.streams["mcep"][:, 1:])
    tracks = [each.numpy() for each in ema.cpu().split(target.streams.lengths)]
    layout = replace(next(iter(layouts.values())), sensors=sensors, lips=None)
    profile = replace(target.profile, layout=layout, ema_statistics=EmaStatistics.fit(tracks))
    streams = target.streams.adding(ema=ema, ema_known=known)
    target = replace(target, profile=profile, streams=streams)
    record = replace(
        records[0],
        source=source.profile,
        target=profile,
        synthetic=corpus.synthetic,
        trained_on=tuple(name for each in records for name in each.trained_on),
        left_out={name: why for each in records for name, why in each.left_out.items()},
        notes=tuple(notes),
        speech_seconds=sum(each.speech_seconds or 0 for each in records),
        speakers={
            name: Normaliser(scale.flatten().tolist(), offset.flatten().tolist(), layout.sensors)
            for (name, layout), scale, offset in zip(layouts.items(), scales, offsets, strict=True)
        },
    )
    return TrainingSet(corpus, source, target, target, record)


def _imputed(scores: Tensor, known: Tensor, mcep: Tensor) -> Tensor:
    """(N, S, 2) with each unknown sensor as in the nearest frame of those who have it.

    `mapper=conv` leaves these out of its loss. For the rest, they keep the means and covariances.
    """
    scores = scores.nan_to_num(0)
    keys = torch.cat([scores.flatten(1), mcep], 1)
    for sensor in (~known).any(0).nonzero()[:, 0].tolist():
        [donors], [rows] = known[:, sensor].nonzero().T, (~known[:, sensor]).nonzero().T
        donors = donors[:: -(-len(donors) // _DONOR_FRAMES)]
        others = keys.index_fill(1, 2 * sensor + torch.arange(2, device=keys.device), 0)
        for some in chunks(len(rows), len(donors), keys.device):
            nearest = torch.cdist(others[rows[some]], others[donors]).argmin(1)
            scores[rows[some], sensor] = scores[donors[nearest], sensor]
    return scores


def _joined(parts: list[Selection], name: str) -> Selection:
    """Their recordings as one speaker's, without EMA."""
    first = parts[0]
    acoustic = [key for key in first.streams if key in first.speaker.streams]
    streams = Streams.joined(
        [Streams({k: p.streams[k] for k in acoustic}, p.streams.lengths) for p in parts]
    )
    speaker = replace(
        first.speaker,
        recordings=[part.speaker.recordings[index] for part in parts for index in part.indices],
        streams=Streams.joined([part.speaker.streams.chosen(part.indices) for part in parts]),
        key=key_for(*(part.key for part in parts)),
    )
    bandwidth = min(part.profile.bandwidth for part in parts)
    pitch, ranges = Pitch.fit(streams["f0"]), [part.profile.f0_range for part in parts]
    profile = replace(first.profile, name=name, pitch=pitch, bandwidth=bandwidth, drift={})
    if limits := [hertz for each in ranges for hertz in each or ()]:
        profile = replace(profile, f0_range=(min(limits), max(limits)))
    return Selection(speaker, list(range(len(streams.lengths))), profile, streams)
