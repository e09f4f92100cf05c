"""From measured streams to the vectors that are modelled; fitted on training sentences."""

from vtorch.features.columns import Columns
from vtorch.features.feature import Feature

__all__ = ["Columns", "Feature"]
