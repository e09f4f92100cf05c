"""Mel-cepstra alone."""

from vtorch.features.sets import FeatureSet


class Mcep(FeatureSet):
    uses_ema = False
