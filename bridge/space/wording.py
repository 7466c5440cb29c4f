"""Fill a template's slots."""

import re
from collections.abc import Mapping

_SLOT = re.compile(r"\{\{(?P<literal>\w[\w -]*)\}\}|\{ *(?P<knob>\w[\w -]*?) *\}")
_EMPTY = "\0"  # Stands where an empty phrase went, until the commas around it are tidied.
_EMPTY_BRACKETS = re.compile(r"\([\s\0]*\0[\s\0]*(:[\d.]+)?\)")
_GAP = re.compile(r"[\s,;]*\0[\s,;\0]*")


def slots(template: str) -> list[str]:
    """The knobs that a template names. `{{word}}` is the text `{word}`, and other braces stay as they are."""
    return [match["knob"] for match in _SLOT.finditer(template) if match["knob"]]


def as_text(text: str) -> str:
    """A piece of template that has no slot, and reads as this text."""
    return re.sub(r"\{(\w[\w -]*)\}", r"{{\1}}", text)


def fill(template: str, phrases: Mapping[str, str]) -> str:
    """An empty phrase takes its comma with it. Nothing else is tidied, so options stay as typed."""

    def phrase_for(slot: re.Match[str]) -> str:
        if slot["literal"]:
            return f"{{{slot['literal']}}}"
        return phrases.get(slot["knob"]) or _EMPTY

    text = _SLOT.sub(phrase_for, template)
    text = _EMPTY_BRACKETS.sub(_EMPTY, text)
    return _GAP.sub(_close_gap, text).strip()


def _close_gap(gap: re.Match[str]) -> str:
    before, after = gap.string[: gap.start()], gap.string[gap.end() :]
    if not before or not after or before[-1] in "([" or after[0] in ".:)]":
        return ""
    if mark := re.search("[,;]", gap[0]):
        return f"{mark[0]} "
    if "\n" in gap[0]:
        return "\n"
    return " " if gap[0].strip(_EMPTY) else ""
