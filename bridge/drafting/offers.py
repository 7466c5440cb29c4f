"""Have both witnesses check phrases against the references, and rank them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from comfy_nodes.judge.evidence import YES
from comfy_nodes.judge.pooling import weakest
from comfy_nodes.judge.wording import caption, claim

from .viewing import View
from .words import SURE_CHANCE, Phrases, Words

SURE = 0.75  # The vote from which the vision model has firmly said yes.
VOTE_WEIGHT, CHANCE_WEIGHT = 0.5, 0.3  # Beside the embedding's evidence.
VOCABULARY_VOTE_WEIGHT = 0.3  # The embedding is the better witness of look.
SHARED_WITHIN = 1.2  # The embedding sees a phrase that the references share about as well in each.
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
    offers = _matched(offers, words, render)
    return _voted({knob: found[:count] for knob, found in offers.items()}, words, render)


def _matched(offers: Offers, words: Words, render: View | None) -> Offers:
    captions = [offer.caption for found in offers.values() for offer in found]
    each, theirs = [view.matches(captions) for view in words.views], render.matches(captions) if render else {}

    def matched(knob: str) -> Iterator[Offer]:
        seen = np.array([[matches[offer.caption] for matches in each] for offer in offers[knob]])
        for offer, in_each in zip(offers[knob], seen, strict=True):
            # A picture shows many things, but has one look. So that must keep up with the best in each.
            best = seen.max(0) if words.is_look(knob) else in_each.max()
            if not words.must_be_seen_in_each(knob) or weakest(in_each - best) >= -SHARED_WITHIN:
                match = float(in_each.mean())
                yield replace(offer, match=match, missing=match - theirs.get(offer.caption, match))

    return {knob: sorted(matched(knob), key=lambda offer: -offer.merit) for knob in offers}


def _voted(offers: Offers, words: Words, render: View | None) -> Offers:
    claims = [offer.claim for found in offers.values() for offer in found]
    each, theirs = [view.votes(claims) for view in words.views], render.votes(claims) if render else {}

    def voted(knob: str) -> Iterator[Offer]:
        for offer in offers[knob]:
            votes = [votes[offer.claim] for votes in each]
            vote = weakest(votes) if words.must_be_seen_in_each(knob) else fmean(votes)
            missing = offer.missing + offer.vote_weight * (vote - theirs.get(offer.claim, vote))
            yield replace(offer, vote=vote, missing=missing)

    return {knob: sorted(voted(knob), key=lambda offer: -offer.merit) for knob in offers}
