"""Have both witnesses check phrases against a picture, and rank them."""

import math
from dataclasses import dataclass, replace

from comfy_nodes.judge.evidence import YES
from comfy_nodes.judge.wording import caption, claim

from .viewing import View
from .words import SURE_CHANCE, Phrases, Words

SURE = 0.75  # The vote from which the vision model has firmly said yes.
VOTE_WEIGHT, CHANCE_WEIGHT = 0.5, 0.3  # Beside the embedding's evidence.
VOCABULARY_VOTE_WEIGHT = 0.3  # The embedding is the better witness of look.
VOCABULARY_CHANCE = 0.02  # What a ready phrase counts as, which the model did not say by itself.


@dataclass(frozen=True)
class Offer:
    phrase: str
    topic: str
    chance: float
    """That the vision model says it by itself."""
    match: float = 0
    vote: float = 0
    missing: float = 0
    """How much more of it the reference shows than a render."""

    @property
    def caption(self) -> str:
        return caption(self.topic, self.phrase)

    @property
    def claim(self) -> str:
        return claim(self.topic, self.phrase)

    @property
    def is_sure(self) -> bool:
        """Whether the vision model says a firm yes, or says the phrase by itself and does not then deny it."""
        return self.vote >= SURE or (self.chance >= SURE_CHANCE and self.vote > YES)

    @property
    def vote_weight(self) -> float:
        return VOTE_WEIGHT if self.chance else VOCABULARY_VOTE_WEIGHT

    @property
    def seen(self) -> float:
        return self.match + self.vote_weight * self.vote

    @property
    def merit(self) -> float:
        return self.seen + self.missing + CHANCE_WEIGHT * math.log(self.chance or VOCABULARY_CHANCE)


Offers = dict[str, list[Offer]]
"""By knob, the best first."""


def checked(words: Words, phrases: Phrases, count: int, render: View | None = None) -> Offers:
    """Each knob's best few. With a render, a phrase is the better the more that render lacks it."""
    offers = {
        knob: [Offer(phrase, words.topic_of(knob), chance) for phrase, chance in found.items()]
        for knob, found in phrases.items()
    }
    offers = _matched(offers, words.view, render)
    return _voted({knob: found[:count] for knob, found in offers.items()}, words.view, render)


def _matched(offers: Offers, reference: View, render: View | None) -> Offers:
    captions = [offer.caption for found in offers.values() for offer in found]
    ours = reference.matches(captions)
    theirs = render.matches(captions) if render else ours

    def matched(offer: Offer) -> Offer:
        return replace(offer, match=ours[offer.caption], missing=ours[offer.caption] - theirs[offer.caption])

    return {knob: sorted(map(matched, found), key=lambda offer: -offer.merit) for knob, found in offers.items()}


def _voted(offers: Offers, reference: View, render: View | None) -> Offers:
    claims = [offer.claim for found in offers.values() for offer in found]
    ours = reference.votes(claims)
    theirs = render.votes(claims) if render else ours

    def voted(offer: Offer) -> Offer:
        missing = offer.missing + offer.vote_weight * (ours[offer.claim] - theirs[offer.claim])
        return replace(offer, vote=ours[offer.claim], missing=missing)

    return {knob: sorted(map(voted, found), key=lambda offer: -offer.merit) for knob, found in offers.items()}
