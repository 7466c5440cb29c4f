"""The arithmetic on one knob's log-odds. docs/judge.md explains the method.

Everything is in the model's own `unit`, so a bolder or a more timid model gives the same scores.
The constants were chosen on recorded readings of clip art by SmolVLM-256M.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

BIAS_SHARE = 0.5  # The part of a grey picture's log-odds that is the model's taste for an option.
RIDGE = 0.1  # A spread that is mere noise: keeps two flat readings from seeming opposite.
HALF_CLARITY = 0.45  # The spread at which an axis counts half.
FLAT = 0.03  # Below this spread the judge sees nothing.
SHARPNESS = 3.0  # Turns evidence into the log of a probability.
FIRM_NO = -1.0
STANDS_OUT = 0.4  # How far above the median an option must lie to be told from the rest.


def unit_of(blank_log_odds: Vector) -> float:
    """The model's usual confidence, taken from its answers about a grey picture."""
    return max(float(np.sqrt(np.mean(blank_log_odds**2))), 1e-9)


@dataclass(frozen=True)
class OptionLogOdds:
    """One knob in one picture. Both vectors hold log-odds per option, in units."""

    seen: Vector
    blank: Vector
    """The same questions about a grey picture."""
    may_be_absent: bool = False
    """The knob has an empty option, so a no to all the others is a clear answer."""

    @cached_property
    def evidence(self) -> Vector:
        return self.seen - BIAS_SHARE * self.blank

    @cached_property
    def profile(self) -> Vector:
        """The evidence around its mean. One or two options have no shape until "neither" joins them at zero."""
        evidence = self.evidence if len(self.seen) > 2 else np.append(self.evidence, 0)
        return evidence - float(evidence.mean())

    @cached_property
    def probabilities(self) -> Vector:
        odds: Vector = np.exp(SHARPNESS * (self.evidence - self.evidence.max()))
        return odds / float(odds.sum())

    @cached_property
    def clarity(self) -> float:
        if self.is_flat or self.nothing_fits:
            return 0
        variance = float(self.profile.var())
        return variance / (variance + HALF_CLARITY**2)

    @cached_property
    def is_flat(self) -> bool:
        """The picture moves no option more than the others."""
        if self.may_be_absent:
            return False
        change = self.seen - self.blank
        spread = change.std() if len(change) > 2 else np.abs(change).max()
        return bool(spread < FLAT)

    @cached_property
    def nothing_fits(self) -> bool:
        """Every option gets a firm no, and none stands out."""
        return bool(self.seen.max() < FIRM_NO and self.evidence.max() - np.median(self.evidence) < STANDS_OUT)

    def likeness(self, other: "OptionLogOdds") -> float:
        """The cosine of two profiles: 1 where the same options stand out, 0 where others do."""
        ours, theirs = self.profile, other.profile
        ridge = RIDGE**2 * len(ours)
        cosine = (ours @ theirs + ridge) / np.sqrt((ours @ ours + ridge) * (theirs @ theirs + ridge))
        return min(max(float(cosine), 0), 1)
