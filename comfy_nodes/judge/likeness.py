"""How alike two whole pictures are, from their vectors. It is the axis that every score has."""

import math
from typing import NamedTuple

from ..common.measurement import Features, unpacked
from ..common.rubric import Match


class Ramp(NamedTuple):
    """From the cosine of one kind of vector to a score: a logistic curve that ends at 1."""

    feature: str
    middle: float
    width: float
    power: float
    """The weight of this score in the product of all."""

    def score(self, cosine: float) -> float:
        return float((self._logistic(min(cosine, 1)) / self._logistic(1)) ** self.power)

    def _logistic(self, cosine: float) -> float:
        return 1 / (1 + math.exp((self.middle - cosine) / self.width))


# Set from the median cosines of SDXL pictures under SigLIP:
#
#            same prompt   other style   other subject   both other
#   content      0.87          0.68          0.64           0.52
#   look         0.87          0.26          0.68           0.26
#   texture      0.96          0.87          0.89           0.82
RAMPS: dict[Match, list[Ramp]] = {
    "all": [Ramp("content", 0.735, 0.06, 1), Ramp("look", 0.5, 0.17, 0.5)],
    "style": [Ramp("look", 0.45, 0.17, 0.6), Ramp("texture", 0.83, 0.06, 0.4)],
    "subject": [Ramp("content", 0.6, 0.05, 1)],
}


def likeness(reference: Features, picture: Features, match: Match) -> float:
    if picture == reference:  # Packing leaves a vector a hair off unit length.
        return 1
    score = 1.0
    for ramp in RAMPS[match]:
        ours, theirs = unpacked(getattr(reference, ramp.feature)), unpacked(getattr(picture, ramp.feature))
        score *= ramp.score(float(ours @ theirs))
    return score
