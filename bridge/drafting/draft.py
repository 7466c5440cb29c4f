"""Write a space's knobs from its references. Where the witnesses doubt, it says nothing: growth can add that later."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from comfy_nodes.common.errors import InputError, JudgeError
from comfy_nodes.judge.evidence import YES

from ..space import SearchSpace
from .aspects import ASPECTS
from .length import fits
from .offers import SURE, Offer, Offers, checked
from .viewing import View
from .words import Words, names_the_same, said_beside

CHECKED, KEPT = 5, 3  # Phrases of an aspect.
LEAST_CHANCE_TO_APPLY = 0.04
CLOSE_BEHIND = 2.0  # In merit. A phrase that is further behind the best is no other wording of it.

_BACKDROP = ("background_color", "background_pattern")


class Draft(NamedTuple):
    knobs: dict[str, list[str]]
    """Each one's options, with the first guess in front."""
    left_out: list[str]
    """The aspects in which the references differ."""


def draft_knobs(outline: SearchSpace, references: Sequence[View]) -> Draft:
    """`outline` is a space that has no knobs yet."""
    draft = _Draft.of(outline, references)
    draft.add_colors()
    if not draft.knobs and len(references) > 1:
        raise InputError(
            "The judge finds nothing that the references share. "
            "Choose pictures that do, or add --each for a study of every picture."
        )
    if not draft.knobs:
        raise JudgeError("The judge found no words for the reference. Write a space: `optimize init` gives an example.")
    differing = {*draft.words.differing, *filter(draft.words.applies, ["medium"])} if len(references) > 1 else set()
    return Draft(draft.options(), [name for name in ASPECTS if name in differing and name not in draft.knobs])


def shared_things(references: Sequence[View]) -> set[str]:
    """The phrases for what all of them show."""
    draft = _Draft.of(SearchSpace.from_dict({"open": True, "dialect": "tags"}), references, with_looks=False)
    return {offer.phrase for offers in draft.knobs.values() for offer in offers} - {"plain"}


@dataclass
class _Draft:
    words: Words
    needed: tuple[str, ...]
    """The aspects that get their best phrase however doubtful, and are never left out."""
    knobs: Offers = field(default_factory=dict)

    @classmethod
    def of(cls, outline: SearchSpace, references: Sequence[View], *, with_looks: bool = True) -> Self:
        words = Words(references, outline)
        draft = cls(words, needed=("subject", "medium", *(_BACKDROP if words.has_backdrop else ())))
        draft.read(["subject"])  # First, since other questions name it.
        names = [name for name, aspect in ASPECTS.items() if with_looks or not aspect.is_look]
        draft.read([name for name in names if name not in ("subject", "detail")])
        if len(references) > 1 and "object" in draft.knobs and "subject" not in draft.knobs:
            draft.knobs["subject"] = draft.knobs.pop("object")  # It is the one thing that they all show.
        return draft

    @property
    def chosen(self) -> dict[str, str]:
        return {name: offers[0].phrase for name, offers in self.knobs.items()}

    def read(self, names: list[str]) -> None:
        phrases = self.words.new_for([name for name in names if self.words.applies(name)], self.chosen)
        for name, offers in checked(self.words, phrases, CHECKED).items():
            offers = [offer for offer in offers if self._is_seen(name, offer)]
            if name != "subject":  # A picture without a clear subject still needs its best guess.
                offers = [offer for offer in offers if not _is_a_slip(name, offer)]
            offers = [offer for offer in offers if not self._repeats(name, offer)]
            if name == "medium":  # The embedding takes a subject for the medium that it is often made in.
                offers.sort(key=lambda offer: offer.vote < YES)
            if offers:
                self.knobs[name] = [offer for offer in offers if offer.merit >= offers[0].merit - CLOSE_BEHIND]

    def add_colors(self) -> None:
        """In front, if the embedding sees the thing better with its colour."""
        for name, (offer,) in checked(self.words, self.words.with_colors(self.chosen), 1).items():
            if offer.vote >= SURE and offer.match > self.knobs[name][0].match:
                self.knobs[name] = [offer, *(other for other in self.knobs[name] if other.phrase != offer.phrase)]

    def options(self) -> dict[str, list[str]]:
        """The space takes them one by one, so that each is safe beside all the others, and the prompt stays short."""
        space = self.words.space
        for name in ASPECTS:
            if name in self.knobs:
                first, *others = self.knobs[name]
                phrases = [first.phrase, *(offer.phrase for offer in others if not self._repeats(name, offer))]
                longer = space.with_growth({name: phrases[:KEPT] + ([] if name in self.needed else [""])})
                if name in self.needed or fits(longer):
                    space = longer
        return {name: knob.options for name, knob in space.knobs.items()}

    def _is_seen(self, name: str, offer: Offer) -> bool:
        if name not in self.needed:
            return _is_plain_to_see(name, offer)
        return offer.is_sure or ASPECTS[name].is_look or not self.words.must_be_seen_in_each(name)

    def _repeats(self, name: str, offer: Offer) -> bool:
        others = said_beside(name, self.chosen)
        is_said = offer.chance > 0 and any(names_the_same(offer.phrase, other) for other in others)
        is_part = name not in self.needed and any(f" {offer.phrase} " in f" {other} " for other in others)
        return is_said or is_part or offer.phrase in others


def _is_plain_to_see(name: str, offer: Offer) -> bool:
    return offer.is_sure and offer.match >= ASPECTS[name].least_match


def _is_a_slip(name: str, offer: Offer) -> bool:
    return 0 < offer.chance < LEAST_CHANCE_TO_APPLY and offer.phrase not in ASPECTS[name].vocabulary
