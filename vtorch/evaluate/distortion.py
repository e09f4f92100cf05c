"""Mel-cepstral distortion (MCD) along a DTW path (Toth and Black, 2007, section 3.3)."""

import math

import torch

from vtorch.align import Paths, dtw
from vtorch.analysis.streams import Streams
from vtorch.batch import Batch

DECIBELS = 10 / math.log(10) * math.sqrt(2)


def distortion(converted: Batch, target: Batch) -> tuple[Batch, Paths]:
    """(K, 1) dB at each step of the paths between two batches of c1 upwards, and the paths."""
    paths = dtw(converted, target)
    distances = paths.distances(converted.values, target.values)
    return distances.like(DECIBELS * distances.values.double()), paths


def summaries(steps: Batch) -> list[tuple[int, float, float]]:
    """Each path's length, and the mean and standard deviation of its distortion."""
    means, deviations = torch.cat([steps.mean(), steps.variance().sqrt()], 1).T.tolist()
    return list(zip(steps.lengths, means, deviations, strict=True))


def compared(streams: Streams) -> Batch:
    """The coefficients that count: c1 upwards."""
    return Batch(streams["mcep"][:, 1:], streams.lengths)
