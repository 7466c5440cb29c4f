"""The answers about several references, as those about one picture that shows what they share."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

import numpy as np

from ..common.measurement import Features, Measurement, packed, unpacked

ONE_EXCEPTION_IN = 5  # Of so many references, one may hide a shared trait, or be misread.
COMPARED_PHRASES = 6


def weakest(values: Iterable[float]) -> float:
    """What all references reach, but for the exceptions."""
    ordered = sorted(values)
    return ordered[len(ordered) // ONE_EXCEPTION_IN]


def pooled(references: Sequence[Measurement]) -> Measurement:
    """Of the questions that all have answered. A description is the one of theirs that fits them all best."""
    if len(references) == 1:
        return references[0]
    found = Measurement(
        judge=references[0].judge,
        log_odds=_means([reference.log_odds for reference in references]),
        matches=_means([reference.matches for reference in references]),
    )
    if len(features := [reference.features for reference in references if reference.features]) == len(references):
        found.features = _middle_of(features)
    for question in references[0].answers:
        phrases = phrases_for(question, references)
        if all(question in one.answers and {*phrases} <= one.fits.get(question, {}).keys() for one in references):
            fits = {phrase: weakest(one.fits[question][phrase] for one in references) for phrase in phrases}
            found.answers[question], found.fits[question] = max(fits, key=fits.__getitem__, default=""), fits
    return found


def phrases_for(question: str, references: Sequence[Measurement]) -> list[str]:
    """Their commonest answers, each of which is to be checked against them all."""
    said = Counter(phrase for reference in references if (phrase := reference.answers.get(question)))
    return [phrase for phrase, _ in said.most_common(COMPARED_PHRASES)]


def _means(answers: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {key: fmean(one[key] for one in answers) for key in answers[0] if all(key in one for one in answers)}


def _middle_of(features: Sequence[Features]) -> Features:
    sums = {name: np.sum([unpacked(getattr(one, name)) for one in features], axis=0) for name in Features.model_fields}
    return Features(**{name: packed(vector / (np.linalg.norm(vector) or 1)) for name, vector in sums.items()})
