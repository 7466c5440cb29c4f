"""The ways in which generators want to be told the same thing. A dialect gives a space its default wording."""

import json
from collections.abc import Collection
from typing import Literal, NamedTuple

Dialect = Literal["prose", "phrases", "tags", "json"]


class _Forms(NamedTuple):
    """What is written around an option."""

    tags: str
    phrases: str
    prose: str


# By knob, in the order of the prompt. In prose the first group is one sentence, and each of the others is its own.
_SCENE = {
    "subject": _Forms("{}", "{}", "{}"),
    "hair": _Forms("{}", "{}", "with {}"),
    "clothing": _Forms("{}", "wearing {}", "wearing {}"),
    "action": _Forms("{}", "{}", "{}"),
    "object": _Forms("{}", "with {}", "with {}"),
    "detail": _Forms("{}", "{}", "as well as {}"),
    "setting": _Forms("{}", "in {}", "in {}"),
}
_BACKGROUND = {
    "background_color": _Forms("{} background", "{} background", "The background is {}."),
    "background_pattern": _Forms("{} background", "{} background", "The pattern of the background is {}."),
}
_LOOK = {
    "lettering": _Forms('text "{}"', 'the text "{}"', 'The text reads "{}".'),
    "medium": _Forms("{}", "{}", "The medium is {}."),
    "style": _Forms("{}", "{} style", "The style is {}."),
    "lighting": _Forms("{}", "{}", "It is lit by {}."),
    "camera": _Forms("{}", "{}", "The camera work is {}."),
    "colors": _Forms("{}", "{}", "The palette is {}."),
}
_FORMS = _SCENE | _BACKGROUND | _LOOK
DRAFTED_KNOBS = list(_FORMS)


def form_of(knob: str, dialect: Dialect) -> str:
    if knob not in _FORMS:
        return "{}"
    form: str = getattr(_FORMS[knob], "prose" if dialect == "json" else dialect)
    return form


def quoted_for(dialect: Dialect | None, text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1] if dialect == "json" else text


def default_template(knobs: Collection[str], dialect: Dialect | None, prefix: str) -> str:
    """Without a dialect, the knobs in their own order. `prefix` is a piece of template."""

    def joined(joiner: str, *names: str) -> str:
        return joiner.join(f"{{{name}}}" for name in names if name in knobs)

    if dialect is None:
        return _join(", ", prefix, joined(", ", *knobs))
    scene = joined(", ", *_SCENE, *(knob for knob in knobs if knob not in _FORMS))
    if dialect in ("phrases", "tags"):
        return _join(", ", prefix, scene, joined(", ", *_BACKGROUND, *_LOOK))
    opening = _join(" ", prefix and f"{prefix.rstrip('.,')}.", scene and f"The picture shows {scene}.")
    if dialect == "prose":
        return _join(" ", opening, joined(" ", *_BACKGROUND, *_LOOK))
    # The keys are those of ComfyUI's Ideogram 4 template.
    caption = {
        "high_level_description": _join(" ", opening, joined(" ", "lettering")),
        "style_description": {
            "aesthetics": joined(" ", "style", "colors"),
            "lighting": joined(" ", "lighting"),
            "photo": joined(" ", "camera"),
            "medium": joined(" ", "medium"),
        },
        "compositional_deconstruction": {"background": joined(" ", *_BACKGROUND), "elements": []},
    }
    return json.dumps(caption, ensure_ascii=False)


def _join(joiner: str, *parts: str) -> str:
    return joiner.join(filter(None, parts))
