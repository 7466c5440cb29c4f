"""Fill a template, and keep forbidden words out of the result."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

_SLOT = re.compile(r"\{\{(\w[\w -]*)\}\}|\{ *(\w[\w -]*?) *\}")
_GAP = re.compile(r"[\s,;]*\0[\s,;\0]*")


def slots(template: str) -> list[str]:
    """The knobs that a template names. `{{word}}` is the text `{word}`, and other braces stay as they are."""
    return [match[2] for match in _SLOT.finditer(template) if match[2]]


def fill(template: str, phrases: Mapping[str, str]) -> str:
    """An empty phrase takes its comma with it. Nothing else is tidied, so options stay as typed."""
    text = _SLOT.sub(lambda match: phrases.get(match[2]) or "\0" if match[2] else f"{{{match[1]}}}", template)
    return _GAP.sub(_close_gap, re.sub(r"\([\s\0]*\0[\s\0]*(:[\d.]+)?\)", "\0", text)).strip()


def _close_gap(gap: re.Match[str]) -> str:
    before, after = gap.string[: gap.start()], gap.string[gap.end() :]
    if not before or not after or before[-1] in "([" or after[0] in ".:)]":
        return ""
    if mark := re.search("[,;]", gap[0]):
        return f"{mark[0]} "
    return "\n" if "\n" in gap[0] else " " if gap[0].strip("\0") else ""


def forbidden_word(text: str, never: Iterable[str]) -> str | None:
    """The first of `never` in `text`, in any case, with any accents or separators, and as a plural."""
    pattern = _pattern(tuple(never))
    found = pattern and pattern.search(_fold(text))
    return found[0] if found else None


@lru_cache
def _pattern(never: tuple[str, ...]) -> re.Pattern[str] | None:
    spelled = (r"[\W_]*".join(map(re.escape, re.findall(r"[^\W_]+", _fold(word)))) for word in never)
    either = "|".join(word[:-1] + "(?:y|ie)" if word.endswith("y") else word for word in spelled if word)
    # Only Latin letters bound a word, since Chinese and Japanese put no spaces around one.
    return re.compile(rf"(?<![a-z])(?:{either})(?:e?s)?(?![a-z])") if either else None


def _fold(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return letters if letters.isascii() else "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Cf"))
