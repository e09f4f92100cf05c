"""Mel-cepstra alone."""

from vtorch.features.feature import Feature


class Mcep(Feature):
    def columns(self) -> list[str]:
        return []
