"""The arithmetic on one knob: from the two witnesses' answers to evidence per option, and from that to a score.

docs/judge.md explains the method. The vision model's log-odds are in its own `unit`, so that a bolder or a more timid
model gives the same scores. The constants were chosen on clip art and on SDXL pictures, read by SmolVLM and SigLIP.
"""

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

BIAS_SHARE = 0.5  # The part of a witness's answer about a grey picture that is its taste for those words.
EMBEDDING_SCALE = 25  # Evidence per unit of cosine. A clear match then counts about as much as a firm yes.
SHARPNESS = 3.0  # Turns evidence into the log of a probability.
RIVAL_GAP = 1.5  # An option this far behind the best is no rival, and counts for exactly nothing.
YES = -0.25  # Below this, the vision model has said no.
TRUST_POWER, LEAST_TRUST = 1.5, 0.2
ABSENT = 0.6  # The evidence of the empty option, which wins where nothing else is seen.
SEEN, BELOW_THE_BEST = 0.3, 1.5  # An option is seen above the first, or within the second of the reference's best.
# How surely the reference's best option fits it: from 0 to 1 between these, by its evidence or by its lead.
FITTING_EVIDENCE, FITTING_LEAD = (-0.1, 0.9), (0.8, 1.8)
CHANCE_SHARPNESS = 2.0  # Softer than the above, since these chances steer a search that must not rule much out.


def unit_of(blank_log_odds: Vector) -> float:
    """The vision model's usual confidence, taken from its answers about a grey picture."""
    return max(float(np.sqrt(np.mean(blank_log_odds**2))), 1e-9)


def trust_in(votes: Vector) -> float:
    """How much the vision model counts on a knob: fully if it singles out one option, little if it says yes to many."""
    rivals = _shares(votes, max(votes.max() - RIVAL_GAP, YES))
    if not rivals.any():  # A no to every option is a clear answer too.
        return 1
    return max(float(rivals.max() / rivals.sum()) ** TRUST_POWER, LEAST_TRUST)


def fit_of(evidence: Vector) -> float:
    """How sure it is that the best option is what the picture shows, rather than the least bad of a poor list."""
    ordered = np.sort(evidence)
    lead = ordered[-1] - ordered[-2] if len(ordered) > 1 else 0
    return float(max(np.interp(ordered[-1], FITTING_EVIDENCE, (0, 1)), np.interp(lead, FITTING_LEAD, (0, 1))))


def floor_of(reference: Vector) -> float:
    """The evidence below which an option is not in a picture."""
    return min(SEEN, float(reference.max()) - BELOW_THE_BEST)


def profile_of(evidence: Vector, floor: float) -> Vector:
    """A unit vector with a share for each option that is seen, and a last one for "something else".

    The cosine of two profiles is a knob's score. An option that neither picture shows has no share in either, which
    is why a longer list does not move it.
    """
    shares: Vector = np.append(_shares(evidence, floor), 1)
    return shares / float(np.sqrt(shares @ shares))


def chances_of(evidence: Vector) -> Vector:
    odds: Vector = np.exp(CHANCE_SHARPNESS * (evidence - evidence.max()))
    return odds / float(odds.sum())


def _shares(evidence: Vector, floor: float) -> Vector:
    shares: Vector = np.expm1(SHARPNESS * np.maximum(evidence - floor, 0))
    return shares
