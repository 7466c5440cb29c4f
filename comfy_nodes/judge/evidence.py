"""The arithmetic on one knob: from the two witnesses' answers to evidence per option, and from that to a score.

docs/judge.md explains the method. The vision model's log-odds are in its own `unit`, so that a bolder or a more timid
model gives the same scores. The constants were chosen on clip art and on SDXL pictures, read by SmolVLM and SigLIP.
"""

import math

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
Evidence = dict[str, float]
"""By option."""
Profile = dict[str | None, float]

BIAS_SHARE = 0.5  # The part of a witness's answer about a grey picture that is its taste for those words.
EMBEDDING_SCALE = 25  # Evidence per unit of cosine. A clear match then counts about as much as a firm yes.
SHARPNESS = 3.0  # Turns evidence into the log of a probability.
RIVAL_GAP = 1.5  # An option this far behind the best is no rival, and counts for exactly nothing.
YES = -0.25  # Below this, the vision model has said no.
TRUST_POWER, LEAST_TRUST = 1.5, 0.2
SEED_NOISE = 0.25  # How far an option's evidence moves between two renders of one prompt.
LOST = (1.0, 2.75)  # Between these losses of evidence, an open knob's option goes from kept to gone.
ABSENT = 0.6  # The evidence of the empty option, which wins where nothing else is seen.
SEEN, BELOW_THE_BEST = 0.3, 1.5  # An option is seen above the first, or within the second of the reference's best.
# How surely the reference's best option fits it: from 0 to 1 between these, by its evidence or by its lead.
FITTING_EVIDENCE, FITTING_LEAD = (-0.1, 0.9), (0.8, 1.8)
CHANCE_SHARPNESS = 2.0  # Softer than the above, since these chances steer a search that must not rule much out.
LOOK_REACH = 1.5  # A look that is this far behind the reference's best counts 1/e of that.
_CERTAINTY = 100  # More evidence than this would only overflow.


def unit_of(blank_log_odds: Vector) -> float:
    """The vision model's usual confidence, taken from its answers about a grey picture."""
    return max(float(np.sqrt(np.mean(blank_log_odds**2))), 1e-9)


def trust_in(votes: Vector) -> float:
    """The vision model counts in full if it is sure of one option, and little if it wavers or says yes to many."""
    floor = max(votes.max() - RIVAL_GAP, YES)
    rivals = [_share(vote, floor) for vote in votes]
    firmness = min(abs(float(votes.max())), 1)  # A firm no to every option is a clear answer too.
    focus = math.pow(max(rivals) / sum(rivals), TRUST_POWER) if any(rivals) else 1
    return max(firmness * focus, LEAST_TRUST)


def fit_of(evidence: Evidence) -> float:
    """How sure it is that the best option is what the picture shows, rather than the least bad of a poor list."""
    best, *rest = sorted(evidence.values(), reverse=True)
    lead = best - rest[0] if rest else 0
    return float(max(np.interp(best, FITTING_EVIDENCE, (0, 1)), np.interp(lead, FITTING_LEAD, (0, 1))))


def floor_of(reference: Evidence) -> float:
    """The evidence below which an option is not in a picture."""
    return min(SEEN, max(reference.values()) - BELOW_THE_BEST)


def profile_of(evidence: Evidence, floor: float) -> Profile:
    """A unit vector with a share for each option that is seen, and one under None for "something else".

    The cosine of two profiles is a knob's score. An option that neither picture shows has no share in either, which
    is why a longer list does not move it.
    """
    shares: Profile = {None: 1}
    for option, value in evidence.items():
        if value > floor:
            shares[option] = _share(value, floor)
    length = math.hypot(*shares.values())
    return {option: share / length for option, share in shares.items()}


def agreement_of(reference: Evidence, render: Evidence, floor: float) -> float:
    """A knob's score, from the options that the render was asked about. A gap that a seed could cause is no gap."""
    asked = {option: reference[option] for option in render}
    steadied = {
        option: value - float(np.clip(value - asked[option], -SEED_NOISE, SEED_NOISE))
        for option, value in render.items()
    }
    ours, theirs = profile_of(asked, floor), profile_of(steadied, floor)
    return min(sum(ours[option] * theirs[option] for option in ours if option in theirs), 1)


def kept_of(reference: Evidence, render: Evidence) -> float:
    """How much the render has kept of the option that it has lost most."""
    return float(np.interp(max(reference[option] - value for option, value in render.items()), LOST, (1, 0)))


def nearness_of(reference: Evidence, in_reference: Evidence, in_render: Evidence) -> float:
    """For looks, which shade into each other: how well those that the render shows describe the reference.

    The last two are the embedding's evidence alone.
    """
    best = max(reference.values())

    def fitness(seen: Evidence) -> float:
        return sum(share * math.exp((reference[look] - best) / LOOK_REACH) for look, share in chances_of(seen).items())

    return min(fitness(in_render) / max(fitness(in_reference), 1e-9), 1)


def chances_of(evidence: Evidence) -> dict[str, float]:
    best = max(evidence.values())
    odds = {option: math.exp(CHANCE_SHARPNESS * (value - best)) for option, value in evidence.items()}
    total = sum(odds.values())
    return {option: round(value / total, 4) for option, value in odds.items()}


def _share(evidence: float, floor: float) -> float:
    return math.expm1(SHARPNESS * min(max(evidence - floor, 0), _CERTAINTY))
