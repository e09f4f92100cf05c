"""Pooling many speakers' EMA by speaker normalisation.

Each speaker's coordinates are z-scored and then given the mean speaker's mean and standard
deviation, so that the rest of training sees one speaker.
"""

from dataclasses import replace

import torch

from vtorch.analysis.cache import key_for
from vtorch.analysis.streams import Streams
from vtorch.checks.ema_plausibility import EmaStatistics
from vtorch.corpus import Corpus
from vtorch.errors import DataError
from vtorch.features.pitch import Pitch
from vtorch.features.speaker import sensor_places
from vtorch.training.training_set import Selection, TrainingSet
from vtorch.voice.record import Normaliser


def pooled(corpus: Corpus, speakers: list[TrainingSet]) -> TrainingSet:
    """From one set for each of `corpus.by_speaker()`."""
    if len(speakers) == 1:
        return speakers[0]
    records = [each.record for each in speakers]
    layouts = [record.target.layout for record in records if record.target.layout]
    every = list(dict.fromkeys(sensor for layout in layouts for sensor in layout.sensors))
    sensors = tuple(name for name in every if all(name in each.sensors for each in layouts))
    if not sensors:
        raise DataError(
            f"{corpus.target.name}: these speakers have no sensor's name in common. Give the "
            "sensors the same names in their files, or with ema.sensors."
        )
    notes = [note for record in records for note in record.notes]
    if others := [name for name in every if name not in sensors]:
        notes.append(f"Not all the speakers have {', '.join(others)}, so that is not predicted.")

    own = [s.target.streams["ema"][:, sensor_places(s.corpus.target, sensors)] for s in speakers]
    means = torch.stack([each.mean(0) for each in own])
    deviations = torch.stack([each.std(0) for each in own]).clamp_min(1e-3)
    scales = deviations / deviations.mean(0)
    offsets = means - scales * means.mean(0)
    ema = torch.cat(
        [(x - offset) / scale for x, offset, scale in zip(own, offsets, scales, strict=True)]
    )

    source = _joined([each.source for each in speakers], corpus.target.name)
    target = _joined([each.target for each in speakers], corpus.target.name)
    tracks = [each.numpy() for each in ema.cpu().split(target.streams.lengths)]
    layout = replace(layouts[0], sensors=sensors, lips=None)
    profile = replace(target.profile, layout=layout, ema_statistics=EmaStatistics.fit(tracks))
    target = replace(target, profile=profile, streams=target.streams.adding(ema=ema))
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
            each.target.name: Normaliser(scale.flatten().tolist(), offset.flatten().tolist())
            for each, scale, offset in zip(records, scales, offsets, strict=True)
        },
    )
    return TrainingSet(corpus, source, target, target, record)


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
    profile = replace(
        first.profile, name=name, pitch=Pitch.fit(streams["f0"]), bandwidth=bandwidth, drift={}
    )
    return Selection(speaker, list(range(len(streams.lengths))), profile, streams)
