"""What other studies' renders say about a space."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bridge.space import Candidate, Value

from . import priors


@dataclass(frozen=True)
class Hearsay:
    expected: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """By knob and option: the score that those renders promise."""
    at_hand: Sequence[Candidate] = ()
    """Those that look most like the reference, the best first. As trials, they cost no render."""


NO_HEARSAY = Hearsay()


def log_odds_of(options: Sequence[Value], expected: Mapping[str, float]) -> NDArray[np.float64]:
    """That each is the right one. Where all promise much, the embedding cannot tell them apart, and none gains."""
    usual = (sum(expected.values()) + 1) / (len(expected) + 1)
    neutral = max(usual, priors.NEUTRAL_HEARSAY)
    return np.array([priors.HEARSAY_PULL * (expected.get(str(option), neutral) - neutral) for option in options])


def drafted_first(options: Sequence[Value], expected: Mapping[str, float]) -> Value:
    """A draft's first option, unless another is known to draw the reference much better."""
    merits = log_odds_of(options, expected)
    merits[0] += priors.DRAFTED_FIRST
    return options[int(np.where([option != "" for option in options], merits, merits[0]).argmax())]
