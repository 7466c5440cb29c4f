"""Find phrases for a knob, and check each against the reference. Drafting and growth both get their words here."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from comfy_nodes.common.safety import is_of_a_minor, is_sexual
from comfy_nodes.judge.evidence import YES
from comfy_nodes.judge.phrases import COLORS, SHADES, without_article
from comfy_nodes.judge.wording import caption, claim, open_question, topic

from ..space import SearchSpace
from .aspects import ANOTHER_NAME, ASPECTS, COLOR_OF, LETTERING, MINOR, PERSON, Aspect
from .backdrop import has_backdrop, is_plain
from .viewing import View

VOTE_WEIGHT, CHANCE_WEIGHT = 0.5, 0.3  # Beside the embedding's evidence.
VOCABULARY_VOTE_WEIGHT = 0.3  # The embedding is the better witness of look.
LEAST_CHANCE = 0.01  # Below this, a phrase is a slip of the model's tongue.
SURE = 0.75  # The vote from which the vision model has firmly said yes.
SURE_CHANCE = 0.4  # And the chance from which a phrase is plainly its answer.
VOCABULARY_CHANCE = 0.02  # What a ready phrase counts as, which the model did not say by itself.

# They fit almost any picture, and so tell a generator nothing.
_VAGUE = re.compile(r"\b(object|(some)?thing|(some)?one|item|animal|creature|clothes|color|random|simple|me|place)s?$")
_COLOR_TALK = COLORS | SHADES | {"and"}
# It has a colour already, is counted, or is a person or a place.
_IS_DESCRIBED = re.compile(
    rf"\b({'|'.join(sorted(COLORS))}|colorful|of|two|three|four|some|several|many|few)\b"
    r"|\b((wo)?m[ae]n|person|people|lady|girls?|boys?|child|children|baby|faces?|scene)$"
)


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


@dataclass
class Scout:
    reference: View
    space: SearchSpace

    def applies(self, knob: str) -> bool:
        aspect = self._aspect(knob)
        is_meant = self.space.match in ("all", "style" if aspect.is_look else "subject")
        if knob == "setting" and self.has_backdrop:
            return False
        return is_meant and (not aspect.needs or self._facts[aspect.needs] > 0)

    def offers(
        self, knobs: Collection[str], chosen: Mapping[str, str], count: int, render: View | None = None
    ) -> Offers:
        """The best phrases that the knobs lack, beside those `chosen` for a prompt.

        With a render, a phrase is the better the more that render lacks it, and the chosen ones are reworded.
        """
        offers = self._pool(knobs, chosen, rewords=render is not None)
        offers = self._matched(offers, render)
        return self._voted({knob: found[:count] for knob, found in offers.items()}, render)

    def listed(self, knobs: Collection[str], count: int) -> Offers:
        """The best of the options that the knobs have, weighed in the same way."""
        offers = {
            knob: [Offer(option, self._topic(knob), 0) for option in self.space.knobs[knob].options if option]
            for knob in knobs
        }
        return self._voted({knob: found[:count] for knob, found in self._matched(offers, None).items()}, None)

    def colored(self, things: Mapping[str, str], render: View | None = None) -> Offers:
        """Each knob's thing with its colour, where the model is sure of one. People are not described so."""
        nouns = {
            knob: without_article(thing)
            for knob, thing in things.items()
            if self._aspect(knob).has_color and thing and not _IS_DESCRIBED.search(thing)
        }
        if "subject" in nouns and self._facts[PERSON] > 0:
            del nouns["subject"]
        questions = {knob: _about(COLOR_OF, {"thing": noun}) for knob, noun in nouns.items()}
        answers, offers = self.reference.wordings(questions.values()), {}
        for knob, question in questions.items():
            color, chance = next(iter(answers[question].items()), ("", 0))
            article = "" if nouns[knob] == things[knob] else "an " if color.startswith(tuple("aeiou")) else "a "
            phrase = f"{article}{color} {nouns[knob]}"
            if chance >= SURE_CHANCE and set(color.split()) <= _COLOR_TALK and self.may_write(phrase):
                offers[knob] = [Offer(phrase, self._topic(knob), chance)]
        return self._voted(self._matched(offers, render), render)

    def may_write(self, phrase: str) -> bool:
        return self.space.admits(phrase) and not (is_sexual(phrase) and self._may_show_a_minor)

    @cached_property
    def has_backdrop(self) -> bool:
        return is_plain(self.reference.picture) or has_backdrop(self.reference.picture)

    @cached_property
    def _facts(self) -> dict[str, float]:
        return self.reference.votes([PERSON, LETTERING, MINOR])

    @cached_property
    def _may_show_a_minor(self) -> bool:
        """Unless the model says no, and also calls the subject nothing of the kind."""
        names = [name for found in self.reference.wordings(ASPECTS["subject"].questions).values() for name in found]
        return self._facts[MINOR] > YES or any(map(is_of_a_minor, names[:1]))

    def _pool(self, knobs: Collection[str], chosen: Mapping[str, str], *, rewords: bool) -> Offers:
        named = {"subject": chosen.get("subject") or "the subject", "object": chosen.get("object") or "the background"}
        questions = {knob: [_about(question, named) for question in self._aspect(knob).questions] for knob in knobs}
        for knob, asked in questions.items():
            if rewords and chosen.get(knob) and knob != "lettering" and not self._aspect(knob).is_look:
                asked.append(_about(ANOTHER_NAME, {"thing": without_article(chosen[knob])}))
        answers = self.reference.wordings(question for asked in questions.values() for question in asked)
        pool: Offers = {}
        for knob, asked in questions.items():
            said: dict[str, float] = defaultdict(float)
            for question in asked:
                for phrase, chance in answers[question].items():
                    said[self._spelled(knob, phrase)] += chance
            others = said_beside(knob, chosen)
            chances = dict.fromkeys([*self._aspect(knob).vocabulary, *self.space.word_lists.get(knob, ())], 0.0)
            for phrase, chance in said.items():
                if phrase in chances or (chance >= LEAST_CHANCE and self._is_an_answer(knob, phrase, others)):
                    chances[phrase] = chance
            if knob == "background_pattern" and is_plain(self.reference.picture):
                chances = {"plain": 1}
            has = self.space.knobs[knob].options if knob in self.space.knobs else []
            taken = {without_article(phrase).lower() for phrase in (*has, *others)}
            pool[knob] = []
            for phrase, chance in chances.items():
                if (key := without_article(phrase).lower()) not in taken and self.may_write(phrase):
                    taken.add(key)
                    pool[knob].append(Offer(phrase, self._topic(knob), chance))
        return pool

    def _is_an_answer(self, knob: str, phrase: str, others: list[str]) -> bool:
        is_only_color = set(phrase.split()) <= _COLOR_TALK
        if _VAGUE.search(phrase) or (is_only_color and knob in ASPECTS and "color" not in knob):
            return False
        # In a template such as `{color} {subject}`, a purple fish would be purple twice.
        if not self.space.dialect and any(f" {other.lower()} " in f" {phrase} " for other in others):
            return False
        is_taken = any(names_the_same(phrase, other) for other in others)
        return bool(re.search(self._aspect(knob).only, phrase)) and not is_taken

    def _matched(self, offers: Offers, render: View | None) -> Offers:
        captions = [offer.caption for found in offers.values() for offer in found]
        ours = self.reference.matches(captions)
        theirs = render.matches(captions) if render else ours

        def matched(offer: Offer) -> Offer:
            return replace(offer, match=ours[offer.caption], missing=ours[offer.caption] - theirs[offer.caption])

        return {knob: sorted(map(matched, found), key=lambda offer: -offer.merit) for knob, found in offers.items()}

    def _voted(self, offers: Offers, render: View | None) -> Offers:
        claims = [offer.claim for found in offers.values() for offer in found]
        ours = self.reference.votes(claims)
        theirs = render.votes(claims) if render else ours

        def voted(offer: Offer) -> Offer:
            missing = offer.missing + offer.vote_weight * (ours[offer.claim] - theirs[offer.claim])
            return replace(offer, vote=ours[offer.claim], missing=missing)

        return {knob: sorted(map(voted, found), key=lambda offer: -offer.merit) for knob, found in offers.items()}

    def _aspect(self, knob: str) -> Aspect:
        return ASPECTS.get(knob) or Aspect([open_question(self._topic(knob))], is_noun=True)

    def _topic(self, knob: str) -> str:
        return topic(self.space.axis_of(knob), knob) if knob in self.space.knobs else topic(knob)

    def _spelled(self, knob: str, phrase: str) -> str:
        """With its article only where the knob's other options have one, as the template then expects."""
        keeps_article = self._aspect(knob).is_noun and self.space.dialect != "tags"
        if not self.space.dialect and knob in self.space.knobs:
            keeps_article = any(option != without_article(option) for option in self.space.knobs[knob].options)
        return phrase if keeps_article or knob == "lettering" else without_article(phrase)


def said_beside(knob: str, chosen: Mapping[str, str]) -> list[str]:
    """What a knob should not say again. A look takes no thing away from the picture: balloon art is no balloon."""

    def is_look(name: str) -> bool:
        return name in ASPECTS and ASPECTS[name].is_look

    others = [name for name in chosen if name != knob and (is_look(knob) or not is_look(name))]
    return list(filter(None, map(chosen.get, others)))


def names_the_same(phrase: str, other: str) -> bool:
    """Whether a phrase's noun is one that another knob says already, as with `a boat` beside `a sailboat`."""
    noun = phrase.lower().split()[-1].removesuffix("s")
    return noun not in _COLOR_TALK and any(word.removesuffix("s").endswith(noun) for word in other.lower().split())


def _about(question: str, named: Mapping[str, str]) -> str:
    return re.sub(r"\{(subject|object|thing)\}", lambda slot: named[slot[1]], question)
