"""Read the sentences of a report from elsewhere, such as one that an `evaluate` function returns."""

import re
from collections.abc import Iterable, Mapping

from .findings import Action, Suggestion

_SET = re.compile(r"set\s+(?P<target>.+?)\s*(?:=|\sto\s)\s*(?P<text>.*)", re.IGNORECASE | re.DOTALL)
_ADD = re.compile(r"add\s+(?P<text>.+)\s+to\s+(?P<target>.+?)\.?", re.IGNORECASE | re.DOTALL)
_DIFF = re.compile(r"ref (?P<text>.+?), gen ")
QUOTES = "'\"\u2018\u2019\u201c\u201d` "


def parse_suggestions(sentences: Iterable[str], diffs: Mapping[str, str]) -> list[Suggestion]:
    """From `set knob=option` and `add 'phrase' to knob`, and from an axis's `ref option, gen ...`."""
    found = []
    for sentence in sentences:
        if match := _SET.fullmatch(sentence.strip()):
            found.append(Suggestion(Action.SET, match["target"], match["text"]))
        elif match := _ADD.fullmatch(sentence.strip()):
            found.append(Suggestion(Action.ADD, match["target"], match["text"].strip(QUOTES)))
    for axis, diff in diffs.items():
        if match := _DIFF.match(diff):
            found.append(Suggestion(Action.SET, axis, match["text"]))
    return list(dict.fromkeys(found))
