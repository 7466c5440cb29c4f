"""How alike two whole pictures are, from their vectors. It is the axis that every score has."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..common.measurement import Features, unpacked
from ..common.rubric import Match
from .pooling import weakest

PALETTE_LEVELS = 5  # Of red, green and blue each.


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
#
# The palette's is 0.95 for the same prompt, and under 0.6 where a backdrop has another colour. SigLIP hardly sees that.
RAMPS: dict[Match, list[Ramp]] = {
    "all": [Ramp("content", 0.735, 0.06, 1), Ramp("look", 0.5, 0.17, 0.5), Ramp("palette", 0.55, 0.06, 1)],
    "style": [Ramp("look", 0.45, 0.17, 0.85), Ramp("texture", 0.83, 0.06, 0.15)],
    "subject": [Ramp("content", 0.6, 0.05, 1)],
}


# For several references: a feature's cosine for the same prompt, and how far below that they may be from each other
# without a render being blamed for it. Their palettes may differ wholly, but pictures without a likeness in content
# have nothing to match.
LEEWAY = {"content": (0.87, 0.2), "look": (0.87, 0.6), "palette": (0.95, 0.95)}


def palette_of(picture: Image.Image) -> NDArray[np.float64]:
    """The root of each colour's share. A pixel is shared among its nearest colours, so a slight shift costs little."""
    pixels = np.asarray(picture.resize((64, 64), Image.Resampling.BOX)).reshape(-1, 3) / 255 * (PALETTE_LEVELS - 1)
    nearness = (1 - np.abs(pixels.T[:, :, None] - np.arange(PALETTE_LEVELS))).clip(0)
    palette: NDArray[np.float64] = np.sqrt(np.einsum("pr,pg,pb->rgb", *nearness).ravel() / len(pixels))
    return palette


def likeness(reference: Features, picture: Features, match: Match) -> float:
    score = 1.0
    for ramp in RAMPS[match]:
        ours, theirs = getattr(reference, ramp.feature), getattr(picture, ramp.feature)
        if ours != theirs:  # Packing leaves a vector a hair off unit length.
            score *= ramp.score(float(unpacked(ours) @ unpacked(theirs)))
    return score


def likeness_to_all(references: Sequence[Features], picture: Features) -> float:
    """A picture need be only as like each reference as they are like each other. To copy one gains it nothing."""
    score = 1.0
    for ramp in RAMPS["all"]:
        ours = [unpacked(getattr(one, ramp.feature)) for one in references]
        theirs = unpacked(getattr(picture, ramp.feature))
        usual, most = LEEWAY[ramp.feature]
        leeway = np.clip(usual - weakest(float(first @ second) for first, second in combinations(ours, 2)), 0, most)
        score *= ramp.score(weakest(float(one @ theirs) for one in ours) + float(leeway))
    return score
