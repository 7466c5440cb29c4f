"""From a document to a space: expand the short forms, then check all that can be checked before a render."""

import difflib
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from bridge.shipped import SHIPPED
from comfy_nodes.common.errors import InputError, SpaceError

from .candidate import Value
from .definition import MAX_KNOBS, SpaceDefinition
from .document import Document, Keys, Problem
from .knobs import AxisSettings, JudgeSettings, Knob, Section, WiringSettings, as_list
from .never import forbidden_word, split_entries
from .wildcards import Wildcards
from .wording import fill, slots

Space = TypeVar("Space", bound=SpaceDefinition)

MAX_MEGABYTES = 2
_SECTIONS: dict[str, type[Section]] = {
    "knobs": Knob,
    "axes": AxisSettings,
    "judge": JudgeSettings,
    "wiring": WiringSettings,
}
_OUTER_COMMA = re.compile(r"[,\n\uff0c](?![^{}]*\})")
_QUOTE_IT = "YAML reads text that starts with { or [, or holds ': ', as a structure. Put it in quotes."


def shipped_spaces() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.yaml"))}


def load(kind: type[Space], path: Path) -> Space:
    is_shipped = not path.is_file()
    if is_shipped:
        path = _shipped(path)
    document = Document.read(path, MAX_MEGABYTES)
    if isinstance(document.data, dict):
        document.data["name"] = document.data.get("name") or path.stem
    space = build(kind, document, path.parent)
    space._file = None if is_shipped else path
    return space


def build(kind: type[Space], document: Document, folder: Path) -> Space:
    try:
        space = _validate(kind, document.data)
        _resolve_paths(space, folder)
        space.template = space.template or _default_template(space)
        _expand_word_lists(space, folder)
        _check_names(space)
        _check_templates(space)
        space.warm_starts = [_warm_start(space, index, guess) for index, guess in enumerate(space.warm_starts)]
    except Problem as problem:
        raise document.error(problem) from None
    return space


def _shipped(path: Path) -> Path:
    spaces = shipped_spaces()
    name = str(path).removesuffix(".yaml")
    if name not in spaces:
        names = ", ".join(file.name for file in spaces.values())
        raise SpaceError(f"There is no space file {path}. Write one with `optimize init`, or use {names}.")
    return spaces[name]


def _validate(kind: type[Space], data: Any) -> Space:
    if not isinstance(data, dict):
        raise Problem((), "this is not a space. It needs `knobs:`; `optimize init` writes an example.")
    knobs = data.get("knobs")
    if isinstance(knobs, dict):
        data = data | {"knobs": {name: _long_form(name, knob) for name, knob in knobs.items()}}
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        raise _explain(error) from None


def _beside(folder: Path, path: str | Path) -> Path:
    return folder / Path(str(path).replace("\\", "/")).expanduser()


def _resolve_paths(space: SpaceDefinition, folder: Path) -> None:
    if space.reference:
        space.reference = _beside(folder, space.reference)
    if space.workflow:
        space.workflow = _beside(folder, space.workflow)
    if space.judge.model and space.judges_locally:
        model_folder = _beside(folder, space.judge.model)
        if model_folder.is_dir():
            space.judge.model = str(model_folder)


def _default_template(space: SpaceDefinition) -> str:
    in_negative = slots(space.negative or "")
    names = [name for name, knob in space.knobs.items() if not knob.input and name not in in_negative]
    return ", ".join(f"{{{name}}}" for name in names)


def _expand_word_lists(space: SpaceDefinition, folder: Path) -> None:
    usual = folder / "wildcards" if (folder / "wildcards").is_dir() else folder
    wildcards = Wildcards([_beside(folder, name) for name in space.wildcards] or [usual])
    space.never = _never(space, wildcards)
    for name, knob in space.knobs.items():
        if knob.options:
            knob.options = _options(space, name, wildcards)


def _never(space: SpaceDefinition, wildcards: Wildcards) -> list[str]:
    # Split at the commas outside braces first, or two lists in one text would give every pair of their words.
    typed = [part for text in space.never for part in _OUTER_COMMA.split(text)]
    try:
        return split_entries(wildcards.expand(typed))
    except (ValueError, InputError) as error:
        raise Problem(("never",), str(error)) from None


def _long_form(name: str, knob: Any) -> Any:
    body = knob if isinstance(knob, dict) else {"options": knob}
    if not isinstance(options := as_list(body.get("options") or []), list | tuple):
        raise Problem(("knobs", name), f"options must be a list. {_QUOTE_IT}")
    for index, option in enumerate(options):
        if isinstance(option, dict | list):
            raise Problem(("knobs", name, *(["options"] if body is knob else []), index), _QUOTE_IT)
    return body | {"options": ["" if option is None else str(option) for option in options]}


def _options(space: SpaceDefinition, name: str, wildcards: Wildcards) -> list[str]:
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
        known = (_SECTIONS[str(keys[0])] if len(keys) > 1 else SpaceDefinition).model_fields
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


def _check_names(space: SpaceDefinition) -> None:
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


def _check_templates(space: SpaceDefinition) -> None:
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
    if word := forbidden_word(fill(space.template, {}), space.never):
        raise Problem(("template",), f'it holds "{word}", which is listed under `never`. Remove one of them.')
    if not space.template:
        raise Problem(("knobs",), "no knob writes words. Give the prompt under `template:`.")


def _warm_start(space: SpaceDefinition, index: int, guess: dict[str, Any]) -> dict[str, Value]:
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
