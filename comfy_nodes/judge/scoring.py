"""From log-odds to scores. Pure arithmetic; docs/judge.md explains the method.

Everything is measured in the model's own `unit`, so a bolder or a more timid model gives the same scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

# Stored scores are made again when this number changes. Raise it with any change to questions or formulas.
VERSION = 1

BIAS_SHARE = 0.5  # The part of a grey picture's log-odds that is the model's taste for an option.
RIDGE = 0.1  # A spread that is mere noise: keeps two flat readings from seeming opposite.
HALF_CLARITY = 0.45  # The spread at which an axis counts half.
FLAT = 0.03  # Below this spread the judge sees nothing.
SHARPNESS = 3.0
TOLERATED_GAP = 0.7


def unit_of(blank_log_odds: Vector) -> float:
    """The model's usual confidence, taken from its answers about a grey picture."""
    return max(float(np.sqrt(np.mean(blank_log_odds**2))), 1e-9)


@dataclass(frozen=True)
class Reading:
    """One knob in one picture. Both vectors are log-odds per option, in units."""

    seen: Vector
    blank: Vector
    may_be_absent: bool = False
    """The knob has an empty option, so a no to all the others is a clear answer."""

    @property
    def evidence(self) -> Vector:
        evidence: Vector = self.seen - BIAS_SHARE * self.blank
        return evidence

    @property
    def profile(self) -> Vector:
        """The evidence around its mean. One or two options have no shape until "neither" joins them at zero."""
        evidence = self.evidence if len(self.seen) > 2 else np.append(self.evidence, 0)
        profile: Vector = evidence - evidence.mean()
        return profile

    @property
    def probabilities(self) -> Vector:
        odds: Vector = np.exp(SHARPNESS * (self.evidence - self.evidence.max()))
        return odds / float(odds.sum())

    @property
    def clarity(self) -> float:
        variance = 0 if self.is_flat or self.nothing_fits else float(self.profile.var())
        return variance / (variance + HALF_CLARITY**2)

    @property
    def is_flat(self) -> bool:
        """The picture moves no option more than the others."""
        change = self.seen - self.blank
        return not self.may_be_absent and bool((change.std() if len(change) > 2 else np.abs(change).max()) < FLAT)

    @property
    def nothing_fits(self) -> bool:
        """Every option gets a firm no, and none stands out."""
        return bool(self.seen.max() < -1 and self.evidence.max() - np.median(self.evidence) < 0.4)

    def likeness(self, other: "Reading") -> float:
        """The cosine of two profiles: 1 where the same options stand out, 0 where others do."""
        ours, theirs = self.profile, other.profile
        ridge = RIDGE**2 * len(ours)
        return float(
            np.clip((ours @ theirs + ridge) / np.sqrt((ours @ ours + ridge) * (theirs @ theirs + ridge)), 0, 1)
        )


def description_score(fit: float, tokens: int) -> float:
    """1 where the model would describe the picture in the same words. `fit` is in units and at most 0."""
    return 1 / (1 + (fit / TOLERATED_GAP) ** 2 / tokens)


def overall(scores: Sequence[float], weights: Sequence[float]) -> float:
    """One minus the root-mean-square shortfall, so that many right axes cannot hide a wrong one."""
    return 1 - float(np.sqrt(np.average((1 - np.array(scores)) ** 2, weights=weights)))
