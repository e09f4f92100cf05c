"""Sensor coordinates alone, so that speech is predicted from articulation (paper, section 4)."""

from vtorch.features.sets.emamcep import Coordinates


class CoordinatesAlone(Coordinates):
    uses_mcep = False
