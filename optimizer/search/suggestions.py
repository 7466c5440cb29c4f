"""Read the judge's suggestions. They come from a model, so nothing here takes them on trust."""

import re
from collections.abc import Iterable, Iterator

from bridge import Report

from ..space import SearchSpace

MAX_PHRASES = 6
MAX_PHRASE_WORDS = 6
MAX_PHRASE_LENGTH = 48

_SET = re.compile(r"set\s+(.+?)\s*(?:=|\sto\s)\s*(.*)", re.IGNORECASE | re.DOTALL)
_ADD = re.compile(r"add\s+(.+)\s+to\s+(.+?)\.?", re.IGNORECASE | re.DOTALL)
_REFERENCE = re.compile(r"ref (.+?), gen ")
_QUOTES = "'\"\u2018\u2019\u201c\u201d` "
# Words alone: no weights, wildcards, LoRA tags, embeddings, or the BREAK and AND keywords, which are upper case.
_PLAIN_WORDS = re.compile(r"[^\W_]+(?:[ '-][^\W_]+)*")


class Suggestions:
    def __init__(self, space: SearchSpace) -> None:
        self.space = space
        self._knobs: dict[str, list[str]] = {}
        for name in space.words:
            self._knobs.setdefault(space.axis_of(name).lower(), []).append(name)
        self._knobs |= {name.lower(): [name] for name in space.knobs}
        self._options = {
            name: {option.lower(): option for option in knob.options} | {option: option for option in knob.options}
            for name, knob in space.knobs.items()
        }

    def options(self, report: Report) -> Iterator[tuple[str, str]]:
        """The listed options that `set knob=option` or a diff's `ref option` names. A knob may go by its axis."""
        named = [(match[1], match[2]) for text in report.fix_suggestions if (match := _SET.fullmatch(text.strip()))]
        named += [(name, match[1]) for name, axis in report.axes.items() if (match := _REFERENCE.match(axis.diff))]
        for name, option in dict.fromkeys(named):
            spellings = (option, option.strip(_QUOTES + ".").lower())
            for knob in self._knobs.get(name.lower(), []):
                if known := [self._options[knob][s] for s in spellings if s in self._options[knob]]:
                    yield knob, known[0]

    def phrases(self, report: Report) -> Iterator[tuple[str, str]]:
        """Each `add 'phrase' to knob` that an open knob may take."""
        for text in report.fix_suggestions:
            if match := _ADD.fullmatch(text.strip()):
                phrase = " ".join(match[1].strip(_QUOTES).lower().replace(",", " ").split())
                short = len(phrase) <= MAX_PHRASE_LENGTH and phrase.count(" ") < MAX_PHRASE_WORDS
                if short and _PLAIN_WORDS.fullmatch(phrase) and self.space.allows(phrase):
                    knobs = (knob for knob in self._knobs.get(match[2].lower(), []) if self.space.knobs[knob].open)
                    yield from [(knob, phrase) for knob in knobs if phrase not in self._options[knob]][:1]


def first_phrases(offered: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """The first few distinct phrases of each knob."""
    kept: dict[str, list[str]] = {}
    for knob, phrase in dict.fromkeys(offered):
        kept.setdefault(knob, []).append(phrase)
    return [(knob, phrase) for knob, phrases in kept.items() for phrase in phrases[:MAX_PHRASES]]
