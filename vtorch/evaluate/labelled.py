"""The MCD of each phone in the target's label files."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from math import ceil
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import pad

from vtorch.analysis.streams import Streams
from vtorch.batch import Batch
from vtorch.corpus.names import some_of
from vtorch.errors import DataError
from vtorch.evaluate.score import PhoneScore
from vtorch.files.labels import find_labels, read_tier
from vtorch.prepare.screening import AnalysedSpeaker

PhoneSpan = tuple[str, int, int]  # a phone, its first frame, and the frame after its last
_OVERRUN_S = 0.1  # aligners round up


def labels_of(
    target: AnalysedSpeaker,
    indices: Sequence[int],
    other: AnalysedSpeaker | None = None,
    tier: str | None = None,
) -> tuple[list[list[PhoneSpan]], list[str]]:
    """`read_phones` for some of a speaker's recordings."""
    audio = [target.recordings[index].audio for index in indices]
    lengths = [target.streams.lengths[index] for index in indices]
    theirs = [other.recordings[index].audio for index in indices] if other else []
    return read_phones(audio, lengths, target.analyser.grid.frame_seconds, tier, theirs)


def read_phones(
    audio: Sequence[Path],
    lengths: Sequence[int],
    frame: float,
    tier: str | None = None,
    others: Sequence[Path] = (),
) -> tuple[list[list[PhoneSpan]], list[str]]:
    """The phones of recordings that last `lengths` frames of `frame` seconds, and notes on them.

    A label file that goes just as well with one of the `others`, another speaker's, is not used.
    """
    files, shared = find_labels(audio), set(find_labels(list(set(others) - set(audio))))
    found: list[list[PhoneSpan]] = [[] for _ in audio]
    problems, tiers = [], set()
    for spans, length, path, file in zip(found, lengths, audio, files, strict=True):
        if file is None:
            continue
        try:
            if file in shared:
                raise DataError(f"{file}: could be either speaker's. Put it beside its audio.")
            (name, labels), seconds = read_tier(file, tier), length * frame
            tiers.add(name)
            if (end := max((label.end for label in labels), default=0)) > seconds + _OVERRUN_S:
                raise DataError(
                    f"{file}: runs to {end:g} s, but {path.name} lasts {seconds:.2f} s. "
                    "Check that it is this recording's, and in seconds or HTK's 100 ns."
                )
            for start, end, phone in labels:
                first, stop = (ceil(max(time, 0) / frame - 1e-6) for time in (start, end))
                spans.append((phone, first, stop))
        except DataError as error:
            problems.append(error)

    notes = [f"Not scored by phone: {problem}" for problem in problems[:3]]
    if len(problems) > len(notes):
        notes.append(f"Not scored by phone: {len(problems) - len(notes)} more such files.")
    if any(files) and (bare := [a.name for a, f in zip(audio, files, strict=True) if not f]):
        notes.append(f"Not scored by phone, having no label file: {some_of(bare, 5)}.")
    if names := [f'"{name}"' for name in sorted(tiers) if name]:
        notes.append(f"Scored by phone on the tier {some_of(names, 5)}.")
    return found, notes


def numbered(streams: Streams) -> Streams:
    """With the stream "row", which tells where a frame was once others have been dropped."""
    return streams.adding(row=torch.arange(sum(streams.lengths), device=streams.device))


def phone_scores(
    steps: Batch, rows: Tensor, lengths: Sequence[int], labels: Sequence[list[PhoneSpan]]
) -> list[dict[str, PhoneScore]]:
    """For each sentence, from (K, 1) dB and the (K,) rows of the target's frames at those steps.

    The rows rise, and count through recordings of `lengths` frames.
    """
    edges = [
        [start + min(frame, length) for frame in frames]
        for start, length, own in zip(accumulate(lengths, initial=0), lengths, labels, strict=False)
        for _, *frames in own
    ]
    if not edges:
        return [{} for _ in labels]
    spans = torch.searchsorted(rows, torch.tensor(edges, device=rows.device))
    sums = pad(steps.values[:, 0].cumsum(0), (1, 0))[spans]
    measured = iter(torch.cat([spans.diff().double(), sums.diff()], 1).tolist())
    scores = []
    for own in labels:
        totals: dict[str, list[float]] = defaultdict(lambda: [0, 0, 0])
        for (phone, _, _), (size, db) in zip(own, measured, strict=False):
            if size:
                totals[phone] = [a + b for a, b in zip(totals[phone], (1, size, db), strict=True)]
        scores.append({p: PhoneScore(int(n), int(k), db / k) for p, (n, k, db) in totals.items()})
    return scores
