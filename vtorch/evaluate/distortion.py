"""Mel-cepstral distortion along a DTW path (paper, section 3.3)."""

import math

from vtorch.align import Paths, dtw
from vtorch.batch import Batch

DECIBELS = 10 / math.log(10) * math.sqrt(2)


def distortion(converted: Batch, target: Batch) -> tuple[Batch, Paths]:
    """(K, 1) dB at each step of the paths between two batches of c1 upwards, and the paths."""
    paths = dtw(converted, target)
    distances = paths.distances(converted.values, target.values)
    return distances.like(DECIBELS * distances.values.double()), paths
