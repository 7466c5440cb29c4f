"""Where a knob's phrases come from, and which of them the tool may write. `offers` then checks them."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

from comfy_nodes.common.rubric import WHOLE_LOOK
from comfy_nodes.common.safety import is_of_a_minor, is_sexual
from comfy_nodes.judge.evidence import YES
from comfy_nodes.judge.phrases import COLORS, SHADES, without_article
from comfy_nodes.judge.pooling import weakest
from comfy_nodes.judge.wording import open_question, topic

from ..space import SearchSpace
from .aspects import ANOTHER_NAME, ASPECTS, COLOR_OF, LETTERING, MINOR, PERSON, Aspect
from .backdrop import has_backdrop, is_plain
from .viewing import View

LEAST_CHANCE = 0.01  # Below this, a phrase is a slip of the model's tongue.
SURE_CHANCE = 0.4  # From this on, it is plainly the model's answer.
SAID_OF_EACH = 0.15  # A shared phrase has this share of the chance of each reference's likeliest.

# They fit almost any picture, and so tell a generator nothing.
_VAGUE = re.compile(r"\b(object|(some)?thing|(some)?one|item|animal|creature|clothes|color|random|simple|me|place)s?$")
_COLOR_TALK = COLORS | SHADES | {"and"}
# It has a colour already, is counted, or is a person or a place.
_TAKES_NO_COLOR = re.compile(
    rf"\b({'|'.join(sorted(COLORS))}|colorful|of|two|three|four|some|several|many|few)\b"
    r"|\b((wo)?m[ae]n|person|people|lady|girls?|boys?|child|children|baby|faces?|scene)$"
)
_GIVEN_BY_MATCH = {"style": WHOLE_LOOK, "subject": ("subject",)}

Phrases = dict[str, dict[str, float]]
"""By knob and phrase: the chance that the vision model says it by itself, which is 0 for a ready phrase."""


@dataclass
class Words:
    """For one space, and the references of one goal or a single render."""

    views: Sequence[View]
    space: SearchSpace
    differing: set[str] = field(default_factory=set)
    """The knobs on which the model's first answers for the pictures were not the same."""

    def applies(self, knob: str) -> bool:
        aspect = self._aspect(knob)
        is_meant = self.space.match in ("all", "style" if aspect.is_look else "subject")
        if knob == "setting" and self.has_backdrop:
            return False
        if knob in (self.space.left_out or ()):
            return False
        return is_meant and (not aspect.needs or weakest(self._facts[aspect.needs]) > 0)

    def new_for(self, knobs: Collection[str], chosen: Mapping[str, str], *, rewords: bool = False) -> Phrases:
        """Those that the knobs lack, beside the options `chosen` for a prompt. `rewords` asks for other names too."""
        each, found = [self._said_of(view, knobs, chosen, rewords=rewords) for view in self.views], {}
        for knob in knobs:
            found[knob] = self._usable(
                knob, self._pooled(knob, [said[knob] for said in each]), said_beside(knob, chosen)
            )
        return found

    def with_colors(self, things: Mapping[str, str]) -> Phrases:
        """Each knob's thing with its colour, where the model is sure of one. People are not described so."""
        nouns = {
            knob: without_article(thing)
            for knob, thing in things.items()
            if self._aspect(knob).has_color and thing and not _TAKES_NO_COLOR.search(thing)
        }
        if "subject" in nouns and max(self._facts[PERSON]) > 0:
            del nouns["subject"]
        questions = {knob: _about(COLOR_OF, thing=noun) for knob, noun in nouns.items()}
        answers, found = self.views[0].wordings(questions.values()), {}
        for knob, question in questions.items():
            color, chance = next(iter(answers[question].items()), ("", 0))
            phrase = f"{color} {nouns[knob]}"
            if nouns[knob] != things[knob]:
                phrase = f"an {phrase}" if phrase[0] in "aeiou" else f"a {phrase}"
            if chance >= SURE_CHANCE and set(color.split()) <= _COLOR_TALK and self.may_write(phrase):
                found[knob] = {phrase: chance}
        return found

    def may_write(self, phrase: str) -> bool:
        """For a picture of a minor: nothing sexual, and nothing at all in a space that holds such words."""
        is_risky = self._space_is_sexual or is_sexual(phrase)
        return self.space.admits(phrase) and not (is_risky and self._may_show_a_minor)

    def must_be_seen_in_each(self, knob: str) -> bool:
        """Whether its phrases have yet to show that the references share them. What `match` asks for, they do share."""
        return len(self.views) > 1 and not (self._is_given(knob) or self._aspect(knob).has_one_answer)

    def is_look(self, knob: str) -> bool:
        return self._aspect(knob).is_look

    def topic_of(self, knob: str) -> str:
        return topic(self.space.axis_of(knob), knob) if knob in self.space.knobs else topic(knob)

    @cached_property
    def has_backdrop(self) -> bool:
        return all(is_plain(view.picture) or has_backdrop(view.picture) for view in self.views)

    @cached_property
    def _facts(self) -> dict[str, list[float]]:
        """Each picture's vote."""
        each = [view.votes([PERSON, LETTERING, MINOR]) for view in self.views]
        return {fact: [votes[fact] for votes in each] for fact in each[0]}

    @cached_property
    def _space_is_sexual(self) -> bool:
        return self.space.can_say(is_sexual)

    @cached_property
    def _may_show_a_minor(self) -> bool:
        """Unless the model says no, and also calls the subject nothing of the kind."""
        answers = [found for view in self.views for found in view.wordings(ASPECTS["subject"].questions).values()]
        names = [next(iter(found), "") for found in answers]
        return max(self._facts[MINOR]) > YES or any(map(is_of_a_minor, names))

    def _said_of(self, view: View, knobs: Collection[str], chosen: Mapping[str, str], *, rewords: bool) -> Phrases:
        named = dict(chosen)
        if len(self.views) > 1 and "subject" not in {*chosen, *knobs}:  # Then each has a subject of its own.
            named["subject"] = next(iter(*view.wordings(ASPECTS["subject"].questions[:1]).values()), "")
        questions = {knob: self._questions(knob, named, rewords=rewords) for knob in knobs}
        answers = view.wordings(question for asked in questions.values() for question in asked)
        found = {}
        for knob, asked in questions.items():
            said: dict[str, float] = defaultdict(float)
            for question in asked:
                for phrase, chance in answers[question].items():
                    said[self._spelled(knob, phrase)] += chance
            found[knob] = self._with_vocabulary(view, knob, said, said_beside(knob, chosen))
        return found

    def _pooled(self, knob: str, each: list[dict[str, float]]) -> dict[str, float]:
        if len(each) == 1:
            return each[0]
        first_answers = {max(said, key=said.__getitem__) for said in each if any(said.values())}
        if len(first_answers) > 1 and not self._is_given(knob):
            self.differing.add(knob)
        phrases = dict.fromkeys(phrase for said in each for phrase in said)
        if not self._aspect(knob).has_one_answer:
            return {phrase: max(said.get(phrase, 0) for said in each) for phrase in phrases}
        shares = {
            phrase: weakest(said.get(phrase, 0) / max([*said.values(), LEAST_CHANCE]) for said in each)
            for phrase in phrases
        }
        return {
            phrase: fmean(said.get(phrase, 0) for said in each) for phrase in phrases if shares[phrase] >= SAID_OF_EACH
        }

    def _is_given(self, knob: str) -> bool:
        return knob in _GIVEN_BY_MATCH.get(self.space.match, ())

    def _aspect(self, knob: str) -> Aspect:
        return ASPECTS.get(knob) or Aspect([open_question(self.topic_of(knob))], is_noun=True)

    def _questions(self, knob: str, chosen: Mapping[str, str], *, rewords: bool) -> list[str]:
        aspect = self._aspect(knob)
        named = {"subject": chosen.get("subject") or "the subject", "object": chosen.get("object") or "the background"}
        questions = [_about(question, **named) for question in aspect.questions]
        if rewords and chosen.get(knob) and knob != "lettering" and not aspect.is_look:
            questions.append(_about(ANOTHER_NAME, thing=without_article(chosen[knob])))
        return questions

    def _spelled(self, knob: str, phrase: str) -> str:
        """With its article only where the knob's other options have one, as the template then expects."""
        keeps_article = self._aspect(knob).is_noun and self.space.dialect != "tags"
        if not self.space.dialect and knob in self.space.knobs:
            keeps_article = any(option != without_article(option) for option in self.space.knobs[knob].options)
        return phrase if keeps_article or knob == "lettering" else without_article(phrase)

    def _with_vocabulary(self, view: View, knob: str, said: Mapping[str, float], others: list[str]) -> dict[str, float]:
        if knob == "background_pattern" and is_plain(view.picture):
            return {"plain": 1}
        chances = dict.fromkeys([*self._aspect(knob).vocabulary, *self.space.word_lists.get(knob, ())], 0.0)
        for phrase, chance in said.items():
            if phrase in chances or (chance >= LEAST_CHANCE and self._is_an_answer(knob, phrase, others)):
                chances[phrase] = chance
        return chances

    def _is_an_answer(self, knob: str, phrase: str, others: list[str]) -> bool:
        is_only_color = set(phrase.split()) <= _COLOR_TALK
        if _VAGUE.search(phrase) or (is_only_color and knob in ASPECTS and "color" not in knob):
            return False
        # In a template such as `{color} {subject}`, a purple fish would be purple twice.
        if not self.space.dialect and any(f" {other.lower()} " in f" {phrase} " for other in others):
            return False
        is_taken = any(names_the_same(phrase, other) for other in others)
        return bool(re.search(self._aspect(knob).only, phrase)) and not is_taken

    def _usable(self, knob: str, chances: Mapping[str, float], others: list[str]) -> dict[str, float]:
        """A new knob takes no option of any other."""
        names = [knob] if knob in self.space.knobs else self.space.knobs
        listed = [option for name in names for option in self.space.knobs[name].options]
        taken, usable = {without_article(phrase).lower() for phrase in (*listed, *others)}, {}
        for phrase, chance in chances.items():
            key = without_article(phrase).lower()
            if key not in taken and self.may_write(phrase):
                taken.add(key)
                usable[phrase] = chance
        return usable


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


def _about(question: str, **named: str) -> str:
    return re.sub(r"\{(subject|object|thing)\}", lambda slot: named[slot[1]], question)
