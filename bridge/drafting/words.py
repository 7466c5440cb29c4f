"""Where a knob's phrases come from, and which of them the tool may write. `offers` then checks them."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from comfy_nodes.common.safety import is_of_a_minor, is_sexual
from comfy_nodes.judge.evidence import YES
from comfy_nodes.judge.phrases import COLORS, SHADES, without_article
from comfy_nodes.judge.wording import open_question, topic

from ..space import SearchSpace
from .aspects import ANOTHER_NAME, ASPECTS, COLOR_OF, LETTERING, MINOR, PERSON, Aspect
from .backdrop import has_backdrop, is_plain
from .viewing import View

LEAST_CHANCE = 0.01  # Below this, a phrase is a slip of the model's tongue.
SURE_CHANCE = 0.4  # From this on, it is plainly the model's answer.

# They fit almost any picture, and so tell a generator nothing.
_VAGUE = re.compile(r"\b(object|(some)?thing|(some)?one|item|animal|creature|clothes|color|random|simple|me|place)s?$")
_COLOR_TALK = COLORS | SHADES | {"and"}
# It has a colour already, is counted, or is a person or a place.
_TAKES_NO_COLOR = re.compile(
    rf"\b({'|'.join(sorted(COLORS))}|colorful|of|two|three|four|some|several|many|few)\b"
    r"|\b((wo)?m[ae]n|person|people|lady|girls?|boys?|child|children|baby|faces?|scene)$"
)

Phrases = dict[str, dict[str, float]]
"""By knob and phrase: the chance that the vision model says it by itself, which is 0 for a ready phrase."""


@dataclass
class Words:
    """For one picture and one space."""

    view: View
    space: SearchSpace

    def applies(self, knob: str) -> bool:
        aspect = self._aspect(knob)
        is_meant = self.space.match in ("all", "style" if aspect.is_look else "subject")
        if knob == "setting" and self.has_backdrop:
            return False
        return is_meant and (not aspect.needs or self._facts[aspect.needs] > 0)

    def new_for(self, knobs: Collection[str], chosen: Mapping[str, str], *, rewords: bool = False) -> Phrases:
        """Those that the knobs lack, beside the options `chosen` for a prompt. `rewords` asks for other names too."""
        questions = {knob: self._questions(knob, chosen, rewords=rewords) for knob in knobs}
        answers = self.view.wordings(question for asked in questions.values() for question in asked)
        found = {}
        for knob, asked in questions.items():
            said: dict[str, float] = defaultdict(float)
            for question in asked:
                for phrase, chance in answers[question].items():
                    said[self._spelled(knob, phrase)] += chance
            others = said_beside(knob, chosen)
            found[knob] = self._usable(knob, self._with_vocabulary(knob, said, others), others)
        return found

    def with_colors(self, things: Mapping[str, str]) -> Phrases:
        """Each knob's thing with its colour, where the model is sure of one. People are not described so."""
        nouns = {
            knob: without_article(thing)
            for knob, thing in things.items()
            if self._aspect(knob).has_color and thing and not _TAKES_NO_COLOR.search(thing)
        }
        if "subject" in nouns and self._facts[PERSON] > 0:
            del nouns["subject"]
        questions = {knob: _about(COLOR_OF, thing=noun) for knob, noun in nouns.items()}
        answers, found = self.view.wordings(questions.values()), {}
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

    def topic_of(self, knob: str) -> str:
        return topic(self.space.axis_of(knob), knob) if knob in self.space.knobs else topic(knob)

    @cached_property
    def has_backdrop(self) -> bool:
        return is_plain(self.view.picture) or has_backdrop(self.view.picture)

    @cached_property
    def _facts(self) -> dict[str, float]:
        return self.view.votes([PERSON, LETTERING, MINOR])

    @cached_property
    def _space_is_sexual(self) -> bool:
        return self.space.can_say(is_sexual)

    @cached_property
    def _may_show_a_minor(self) -> bool:
        """Unless the model says no, and also calls the subject nothing of the kind."""
        names = [next(iter(found), "") for found in self.view.wordings(ASPECTS["subject"].questions).values()]
        return self._facts[MINOR] > YES or any(map(is_of_a_minor, names))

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

    def _with_vocabulary(self, knob: str, said: Mapping[str, float], others: list[str]) -> dict[str, float]:
        if knob == "background_pattern" and is_plain(self.view.picture):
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
