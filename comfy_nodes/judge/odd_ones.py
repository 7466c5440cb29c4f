"""Find the references that do not belong with the rest, from their vectors alone."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ..common.measurement import Features, unpacked
from ..common.rubric import Match

T = TypeVar("T")


class Kinship(NamedTuple):
    feature: str
    cosine: float
    """From here on two pictures belong together, however much closer the others are."""


# To drop a true member is worse than to keep a stranger, so these catch only plain cases. See likeness.py's table.
KINSHIP: dict[Match, Kinship] = {
    "all": Kinship("content", 0.74),
    "subject": Kinship("content", 0.66),
    "style": Kinship("look", 0.5),
}
FURTHER = 1.7  # An odd one is so many times as far from the rest as they are from each other.


def odd_ones(references: Sequence[Features], match: Match) -> list[int]:
    """Their positions. The rest are always the greater part."""
    feature, close_enough = KINSHIP[match]
    vectors = np.array([unpacked(getattr(reference, feature)) for reference in references])
    distances, kept = 1 - vectors @ vectors.T, list(range(len(references)))

    def from_the_rest(position: int) -> float:
        return float(np.median(distances[position, [other for other in kept if other != position]]))

    while len(kept) - 1 > len(references) / 2:
        furthest = max(kept, key=from_the_rest)
        rest = [position for position in kept if position != furthest]
        among_the_rest = np.median(distances[np.ix_(rest, rest)][np.triu_indices(len(rest), 1)])
        if from_the_rest(furthest) < max(FURTHER * among_the_rest, 1 - close_enough):
            break
        kept = rest
    return [position for position in range(len(references)) if position not in kept]


def without(odd: Collection[int], references: Sequence[T]) -> list[T]:
    return [reference for position, reference in enumerate(references) if position not in odd]
