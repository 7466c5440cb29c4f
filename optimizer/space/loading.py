"""From a document to a space: expand the short forms, then check all that can be checked before a render."""

import difflib
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bridge import SHIPPED, InputError

from .document import Document, Keys, Problem, SpaceError
from .knobs import AxisSettings, JudgeSettings, Knob, Section, WiringSettings, as_list
from .space import MAX_KNOBS, SearchSpace, Value
from .wildcards import Wildcards
from .wording import forbidden_word, slots

__all__ = ["Document", "build", "load", "shipped_spaces"]

MAX_MEGABYTES = 2
_SECTIONS: dict[str, type[Section]] = {
    "knobs": Knob,
    "axes": AxisSettings,
    "judge": JudgeSettings,
    "wiring": WiringSettings,
}
_QUOTE_IT = "YAML reads text that starts with { or [, or holds ': ', as a structure. Put it in quotes."


def shipped_spaces() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.yaml"))}


def load(path: Path) -> SearchSpace:
    if not path.is_file():
        if (shipped := shipped_spaces().get(str(path).removesuffix(".yaml"))) is None:
            names = ", ".join(file.name for file in shipped_spaces().values())
            raise SpaceError(f"There is no space file {path}. Write one with `optimize init`, or use {names}.")
        path = shipped
    document = Document.read(path, MAX_MEGABYTES)
    if isinstance(document.data, dict):
        document.data["name"] = document.data.get("name") or path.stem
    return build(document, path.parent)


def build(document: Document, folder: Path) -> SearchSpace:
    try:
        space = _validate(document.data, folder)
        _check_names(space)
        _check_templates(space)
        space.warm_starts = [_warm_start(space, index, guess) for index, guess in enumerate(space.warm_starts)]
    except Problem as problem:
        raise document.error(problem) from None
    return space


def _validate(data: Any, folder: Path) -> SearchSpace:
    if not isinstance(data, dict):
        raise Problem((), "this is not a space. It needs `knobs:`; `optimize init` writes an example.")
    knobs = data.get("knobs")
    if isinstance(knobs, dict):
        data = data | {"knobs": {name: _long_form(name, knob) for name, knob in knobs.items()}}
    try:
        space = SearchSpace.model_validate(data)
    except ValidationError as error:
        raise _explain(error) from None

    def place(path: str | Path) -> Path:
        return folder / Path(str(path).replace("\\", "/")).expanduser()

    space.reference, space.workflow = (path and place(path) for path in (space.reference, space.workflow))
    space.template = space.template or ", ".join(
        f"{{{name}}}"
        for name, knob in space.knobs.items()
        if not knob.input and name not in slots(space.negative or "")
    )
    if space.judge.model and (space.judge.where == "local" or space.renderer == "sketch"):
        space.judge.model = str(place(space.judge.model)) if place(space.judge.model).is_dir() else space.judge.model
    usual = folder / "wildcards" if (folder / "wildcards").is_dir() else folder
    wildcards = Wildcards([*map(place, space.wildcards)] or [usual])
    for name, knob in space.knobs.items():
        knob.options = _options(space, name, wildcards) if knob.options else []
    return space


def _long_form(name: str, knob: Any) -> Any:
    body = knob if isinstance(knob, dict) else {"options": knob}
    if not isinstance(options := as_list(body.get("options") or []), list | tuple):
        raise Problem(("knobs", name), f"options must be a list. {_QUOTE_IT}")
    for index, option in enumerate(options):
        if isinstance(option, dict | list):
            raise Problem(("knobs", name, *(["options"] if body is knob else []), index), _QUOTE_IT)
    return body | {"options": ["" if option is None else str(option) for option in options]}


def _options(space: SearchSpace, name: str, wildcards: Wildcards) -> list[str]:
    """A forbidden word is an error where the user typed it, and is dropped where a word list brings it."""
    knob, keys = space.knobs[name], ("knobs", name)
    try:
        options = wildcards.expand(knob.options)
    except (ValueError, InputError) as error:
        raise Problem(keys, str(error)) from None
    if name not in slots(space.template):
        return options
    for option in set(options) & {typed.strip() for typed in knob.options}:
        if word := forbidden_word(option, space.never):
            raise Problem(keys, f'"{option}" holds "{word}", which is listed under `never`. Remove one of them.')
    if not (allowed := [option for option in options if space.allows(option)]):
        raise Problem(keys, "every option holds a word listed under `never`. Add another option.")
    return allowed


def _explain(error: ValidationError) -> Problem:
    # A misspelt key also leaves the right one missing, and the first is the better clue.
    detail = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    keys: Keys = detail["loc"]
    if detail["type"] == "extra_forbidden":
        known = (_SECTIONS[str(keys[0])] if len(keys) > 1 else SearchSpace).model_fields
        quote = f" {_QUOTE_IT}" if "|" in str(keys[-1]) else ""
        return Problem(keys, f"unknown key. {_suggest(str(keys[-1]), known)}{quote}")
    if detail["type"] == "string_type" and isinstance(detail["input"], dict | list):
        return Problem(keys, _QUOTE_IT)
    if detail["type"] == "missing":
        return Problem(keys, "this is missing. Add it; `optimize init` writes an example.")
    if detail["type"] in ("model_type", "dict_type"):
        return Problem(keys, "this must be a mapping. Write `key: value` lines, indented under it.")
    message = detail["msg"].removeprefix("Value error, ").replace("Input should", "this should")
    return Problem(
        keys, f"{message}, not {detail['input'][:60]!r}." if isinstance(detail["input"], str) else f"{message}."
    )


def _suggest(word: str, known: Iterable[str]) -> str:
    names = list(known)
    close = difflib.get_close_matches(word.lower(), names, 1)
    return f"Did you mean `{close[0]}`?" if close else f"Use one of: {', '.join(names[:30])}."


def _check_names(space: SearchSpace) -> None:
    names = [(("knobs", name), text) for name in space.knobs for text in (name, space.axis_of(name))]
    for keys, name in [*names, *((("axes", name), name) for name in space.axes)]:
        if not re.fullmatch(r"\w([\w -]{0,58}\w)?", name):
            raise Problem(keys, f"`{name}` cannot be a name. Use up to 60 letters, digits, spaces, - and _.")
    addresses = [knob.input for knob in space.knobs.values()]
    for name, knob in space.knobs.items():
        if knob.input and ("." not in knob.input or addresses.count(knob.input) > 1):
            raise Problem(("knobs", name, "input"), "write node.input, such as KSampler.cfg, and use it for one knob.")
        if knob.input and space.renderer == "sketch":
            raise Problem(("knobs", name, "input"), "the sketch renderer has no nodes. Remove this knob.")
    if len(space.axis_names) > MAX_KNOBS:
        raise Problem(("axes",), f"there are over {MAX_KNOBS} axes. Use fewer.")
    if space.axis_names and not any(map(space.weight_of, space.axis_names)):
        raise Problem(("axes",), "every weight is 0. Give one axis a weight.")


def _check_templates(space: SearchSpace) -> None:
    for key, template in (("template", space.template), ("negative", space.negative or "")):
        if choice := re.search(r"\{[^{}]*\|[^{}]*\}|(?<!\w)__[^\W_]\S*__", template):
            raise Problem(
                (key,), f"{choice[0]} would be sent as it is. Make it a knob's options, and name the knob here."
            )
        if broken := re.search(r"\{\w+(?=[,\s{]|$)(?![\w -]*\})|(?:^|,)\s*\w+\}(?=,|$)", template):
            raise Problem((key,), f"`{broken[0].strip(', ')}` lacks a brace. Write a slot as {{name}}.")
        for slot in slots(template):
            if slot not in space.knobs:
                raise Problem((key,), f"{{{slot}}} is not a knob. {_suggest(slot, space.knobs)}")
    used = {*slots(space.template), *slots(space.negative or "")}
    for name, knob in space.knobs.items():
        if not knob.input and name not in used:
            raise Problem(("knobs", name), f"the template has no {{{name}}}, so this knob does nothing. Add the slot.")
    if word := forbidden_word(space.candidate({}).prompt, space.never):
        raise Problem(("template",), f'it holds "{word}", which is listed under `never`. Remove one of them.')
    if not space.template:
        raise Problem(("knobs",), "no knob writes words. Give the prompt under `template:`.")


def _warm_start(space: SearchSpace, index: int, guess: dict[str, Any]) -> dict[str, Value]:
    checked: dict[str, Value] = {}
    for name, given in guess.items():
        keys = ("warm_starts", index, name)
        if name not in space.params:
            raise Problem(keys, f"this is not a knob. {_suggest(name, space.params)}")
        text, values = "" if given is None else str(given).strip(), space.params[name]
        if (match := next((value for value in values if _spells(text, value)), None)) is None:
            raise Problem(keys, f"`{text}` is not among its values. {_suggest(text, map(str, values))}")
        checked[name] = match
    return checked


def _spells(text: str, value: Value) -> bool:
    if isinstance(value, str):
        return text == value
    return bool(re.fullmatch(r"-?(\d+\.?\d*|\.\d+)", text)) and math.isclose(float(text), value)
