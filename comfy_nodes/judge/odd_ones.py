"""Find the references that do not belong with the rest."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..common.measurement import Features, unpacked
from ..common.rubric import Match


class Kinship(NamedTuple):
    feature: str
    cosine: float
    """From here on two pictures are alike, however much closer the others are. See the table in likeness.py."""


KINSHIP: dict[Match, Kinship] = {
    "all": Kinship("content", 0.55),
    "subject": Kinship("content", 0.55),
    "style": Kinship("look", 0.4),
}
# How many times as far from the core a picture is as those are from each other. To drop a true member is worse than to
# keep a stranger, so between these two only words can tell. They and the cosines were chosen on SDXL pictures.
SUSPECT, FAR = 1.25, 1.4


def odd_ones(
    references: Sequence[Features],
    match: Match,
    shares_words: Callable[[int, list[int]], bool | None] = lambda position, core: None,
) -> list[int]:
    """Their positions. Each is held against the core: the greater part of the references that is most alike.

    `shares_words` says whether one shows a thing that the core shares, or None if the core shares none.
    """
    feature, alike = KINSHIP[match]
    vectors = np.array([unpacked(getattr(reference, feature)) for reference in references])
    distances, size = 1 - vectors @ vectors.T, len(references) // 2 + 1
    nearest_first = np.argsort(np.sort(distances)[:, :size].sum(1), kind="stable").tolist()
    core, odd = nearest_first[:size], []
    within = np.median(distances[np.ix_(core, core)][np.triu_indices(size, 1)])
    for position in sorted(nearest_first[size:]):
        distance = np.median(distances[position, core])
        if distance > SUSPECT * within:
            belongs = shares_words(position, core)
            if belongs is False or (belongs is None and distance > max(FAR * within, 1 - alike)):
                odd.append(position)
    return odd


def without[T](odd: Collection[int], references: Sequence[T]) -> list[T]:
    return [reference for position, reference in enumerate(references) if position not in odd]
