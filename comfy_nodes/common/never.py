"""Keep the words listed under `never` out of a text, however either is spelled."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

# What separates the words of a negative prompt, full-width marks included.
_SEPARATORS = re.compile(r"[,;|\n\r\uff0c\uff1b\u3001\u3002]|\.(?:\s|$)")
_WEIGHT = re.compile(r":\s*[\d.]+\s*(?=\)|$)")
_WORD = re.compile(r"(?:[^\W_]|[\u0900-\u109f])+\*?")  # Indic and Thai vowel signs are no letters to `\w`.

# Thai, Lao, Burmese, Khmer, Chinese and Japanese put no spaces around a word, and Korean joins particles to it.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_SPACED_LETTER = rf"(?:[^\W\d_{_UNSPACED}]|[\u0900-\u0963])"
_MARKS_THAT_MAKE_LETTERS = re.compile(r"[\u0900-\u109f\u3099\u309a]")

# A word's ending, and what takes its place in a plural. Every rule that fits applies.
_PLURAL_ENDINGS = {
    r"(?<=[a-z0-9])$": "s",
    r"(?:(?<=[sxzo])|(?<=[cs]h))$": "es",
    r"(?<=[^aeiou])y$": "ies",
    r"(?:(?<=kni)|(?<=wi)|(?<=li))fe$": "ves",
    r"(?:(?<=l)|(?<=[eo]a)|(?<=ar)|(?<=ie)|(?<=hoo))f$": "ves",
    r"man$": "men",
    r"child$": "children",
    r"person$": "people",
    r"foot$": "feet",
    r"tooth$": "teeth",
    r"goose$": "geese",
    r"(?:(?<=m)|(?<=^l))ouse$": "ice",
    r"^ox$": "oxen",
    r"(?<=\w{4})us$": "i",
    r"(?<=\w{4})a$": "ae",
    r"(?<=\w{3})is$": "es",
    r"(?<=\w{4})um$": "a",
    r"(?<=\w{3})[ei]x$": "ices",
    r"(?<=\w{3}ea)u$": "ux",
    r"(?<=[\u0430-\u044f]{3})[\u0430\u044c\u044f]?$": "[\u044b\u0438]",  # The regular Russian plural.
}


def split_entries(texts: Iterable[str]) -> list[str]:
    """Each word or phrase by itself, from texts that may be typed as a negative prompt is: `nude, (logo:1.2)`."""
    entries = []
    for text in texts:
        for part in _SEPARATORS.split(text):
            entries.append(_WEIGHT.sub("", part).strip())
    return list(dict.fromkeys(filter(None, entries)))


def forbidden_word(text: str, never: Iterable[str]) -> str | None:
    """The first of `never` in `text`, in any case, with any accents or separators, and as a plural."""
    entries = tuple(never)
    if not entries:
        return None
    found = _pattern(entries).search(_fold(text))
    return found[0] if found else None


@lru_cache
def _pattern(entries: tuple[str, ...]) -> re.Pattern[str]:
    """Entries of spaced scripts share one check for a word's start, which keeps a long list quick."""
    at_word_start, anywhere = [], []
    for entry in map(_fold, entries):
        words = _WORD.findall(entry)
        if not words:  # An emoji, say.
            anywhere.append(re.escape(entry))
        elif re.match(f"[{_UNSPACED}]", words[0]):
            anywhere.append(_phrase(words))
        else:
            at_word_start.append(_phrase(words))
    if at_word_start:
        anywhere.append(rf"(?<!{_SPACED_LETTER})(?:{'|'.join(at_word_start)})")
    return re.compile("|".join(anywhere))


def _phrase(words: list[str]) -> str:
    """A pattern for these words with any separators, the last of them in the singular or the plural."""
    *leading, last = words
    forms = [last]
    for ending, plural in _PLURAL_ENDINGS.items():
        if re.search(ending, last):
            forms.append(re.sub(ending, plural, last, count=1))
    parts = [part.replace("*", r"\w*") for part in (*leading, f"(?:{'|'.join(forms)})")]
    word_end = "" if re.match(f"[{_UNSPACED}]", last[-1]) else f"(?!{_SPACED_LETTER})"
    return r"[\W_]*".join(parts) + word_end


def _fold(text: str) -> str:
    """In lower case, without accents and invisible characters."""
    letters = unicodedata.normalize("NFKD", text).casefold()
    if letters.isascii():
        return letters
    return unicodedata.normalize("NFC", "".join(filter(_counts, letters)))


def _counts(character: str) -> bool:
    return unicodedata.category(character) not in ("Mn", "Cf") or bool(_MARKS_THAT_MAKE_LETTERS.match(character))
