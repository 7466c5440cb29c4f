"""Which of the judge's suggestions a space can use. They come from a model, so none is taken on trust."""

import re
from collections.abc import Iterable

from bridge.space import SearchSpace
from comfy_nodes.common.defaults import MAX_PHRASE_WORDS
from comfy_nodes.common.findings import Action
from comfy_nodes.common.foreign import QUOTES
from comfy_nodes.common.report import Report

MAX_PHRASES = 6
MAX_PHRASE_LENGTH = 48

# Words alone: no weights, wildcards, LoRA tags, embeddings, or the BREAK and AND keywords, which are upper case.
_PLAIN_WORDS = re.compile(r"[^\W_]+(?:[ '-][^\W_]+)*")


class Suggestions:
    def __init__(self, space: SearchSpace) -> None:
        self.space = space
        self._knobs: dict[str, list[str]] = {}
        """By the names that a judge may use for them: their own, or their axis's."""
        for name in space.judged_knobs:
            self._knobs.setdefault(space.axis_of(name).lower(), []).append(name)
        self._options: dict[str, dict[str, str]] = {}
        """By knob and spelling."""
        for name, knob in space.knobs.items():
            self._knobs[name.lower()] = [name]
            self._options[name] = {option.lower(): option for option in knob.options}
            self._options[name] |= {option: option for option in knob.options}

    def options(self, report: Report) -> list[tuple[str, str]]:
        """Each knob with the listed option that the judge would set."""
        found = []
        for suggestion in report.suggestions:
            if suggestion.action != Action.SET:
                continue
            for knob in self._knobs.get(suggestion.target.lower(), []):
                spellings, tidied = self._options[knob], suggestion.text.strip(QUOTES + ".").lower()
                option = spellings.get(suggestion.text, spellings.get(tidied))
                if option is not None:
                    found.append((knob, option))
        return found

    def phrases(self, report: Report) -> list[tuple[str, str]]:
        """Each phrase that the judge would add, with the first open knob that may take it."""
        found = []
        for suggestion in report.suggestions:
            phrase = " ".join(suggestion.text.lower().replace(",", " ").split())
            if suggestion.action != Action.ADD or not self._is_usable(phrase):
                continue
            for knob in self._knobs.get(suggestion.target.lower(), []):
                if self.space.knobs[knob].open and phrase not in self._options[knob]:
                    found.append((knob, phrase))
                    break
        return found

    def _is_usable(self, phrase: str) -> bool:
        is_short = len(phrase) <= MAX_PHRASE_LENGTH and len(phrase.split()) <= MAX_PHRASE_WORDS
        return is_short and bool(_PLAIN_WORDS.fullmatch(phrase)) and self.space.admits(phrase)


def first_phrases(offered: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """The first few distinct phrases of each knob."""
    kept: dict[str, list[str]] = {}
    for knob, phrase in dict.fromkeys(offered):
        kept.setdefault(knob, []).append(phrase)
    return [(knob, phrase) for knob, phrases in kept.items() for phrase in phrases[:MAX_PHRASES]]
