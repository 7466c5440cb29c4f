"""From a document to a space: expand the short forms, then check all that can be checked before a render."""

import itertools
import re
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from comfy_nodes.common.errors import InputError, SpaceError
from comfy_nodes.common.never import forbidden_word, split_entries

from ..shipped import SHIPPED
from .checks import check_names, check_templates, checked_warm_start, suggest
from .definition import SpaceDefinition
from .dialects import form_of
from .document import Document, Keys, Problem
from .knobs import AxisSettings, JudgeSettings, Knob, Section, WiringSettings, as_list
from .wildcard_syntax import constructs
from .wildcards import Wildcards
from .word_lists import WordLists
from .wording import slots

MAX_MEGABYTES = 2
_SECTIONS: dict[str, type[Section]] = {
    "knobs": Knob,
    "axes": AxisSettings,
    "judge": JudgeSettings,
    "wiring": WiringSettings,
}
_COMMA = re.compile(r"[,\n\uff0c]")
_QUOTE_IT = "YAML reads text that starts with { or [, or holds ': ', as a structure. Put it in quotes."


def shipped_spaces() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.yaml"))}


def load[Space: SpaceDefinition](kind: type[Space], path: Path) -> Space:
    is_shipped = not path.is_file()
    if is_shipped:
        path = _shipped(path)
    document = Document.read(path, MAX_MEGABYTES)
    if isinstance(document.data, dict):
        document.data["name"] = document.data.get("name") or path.stem
    space = build(kind, document, path.parent)
    space._file = None if is_shipped else path
    return space


def build[Space: SpaceDefinition](kind: type[Space], document: Document, folder: Path) -> Space:
    try:
        space = _validate(kind, document.data)
        _resolve_paths(space, folder)
        _word_by_dialect(space)
        _expand_word_lists(space, folder)
        check_names(space)
        check_templates(space)
        space.warm_starts = [checked_warm_start(space, index, guess) for index, guess in enumerate(space.warm_starts)]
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


def _validate[Space: SpaceDefinition](kind: type[Space], data: Any) -> Space:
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
    if references := [_beside(folder, path) for path in space.references]:
        space.reference = references if len(references) > 1 else references[0]
    if space.workflow:
        space.workflow = _beside(folder, space.workflow)
    if space.judge.model and space.judges_locally and space.judge.where != "server":
        model_folder = _beside(folder, space.judge.model)
        if model_folder.is_dir():
            space.judge.model = str(model_folder)


def _word_by_dialect(space: SpaceDefinition) -> None:
    """Now, so that a study stores the wording and does not depend on a later release's."""
    for name, knob in space.knobs.items():
        if space.dialect and not knob.form:
            knob.form = form_of(name, space.dialect)
    if space.knobs and not space.template:
        space.template = space.default_template


def _expand_word_lists(space: SpaceDefinition, folder: Path) -> None:
    usual = folder / "wildcards" if (folder / "wildcards").is_dir() else folder
    folders = [_beside(folder, name) for name in space.wildcards] or [usual]
    wildcards = Wildcards(WordLists(folders, holds_other_files=not space.wildcards and usual == folder))
    space.wildcards = list(map(str, folders))
    space._word_lists = {
        name: list(filter(None, _expanded(texts, ("vocabulary", name), wildcards)))
        for name, texts in space.vocabulary.items()
    }
    space.never = _never(space, wildcards)
    for name, knob in space.knobs.items():
        if knob.options:
            knob.options = _options(space, name, wildcards)


def _never(space: SpaceDefinition, wildcards: Wildcards) -> list[str]:
    # Split first, or two lists in one text would give every pair of their words.
    typed = [part for text in space.never for part in _split_outside_wildcards(text)]
    return split_entries(_expanded(typed, ("never",), wildcards))


def _split_outside_wildcards(text: str) -> list[str]:
    inside = {index for found in constructs(text, with_lone_choices=True) for index in range(found.start, found.end)}
    commas = [comma.start() for comma in _COMMA.finditer(text) if comma.start() not in inside]
    return [text[start + 1 : end] for start, end in itertools.pairwise([-1, *commas, len(text)])]


def _long_form(name: str, knob: Any) -> Any:
    keys: Keys = ("knobs", name)
    if isinstance(knob, dict):
        body, options_keys = knob, (*keys, "options")
    else:
        body, options_keys = {"options": knob}, keys
    options = as_list(body.get("options") or [])
    if not isinstance(options, list | tuple):
        raise Problem(keys, f"options must be a list. {_QUOTE_IT}")
    texts = []
    for index, option in enumerate(options):
        if isinstance(option, dict | list):
            raise Problem((*options_keys, index), _QUOTE_IT)
        texts.append("" if option is None else str(option))
    return body | {"options": texts}


def _options(space: SpaceDefinition, name: str, wildcards: Wildcards) -> list[str]:
    """A forbidden word is an error where the user typed it, and is dropped where a word list brings it."""
    knob, keys = space.knobs[name], ("knobs", name)
    options = _expanded(knob.options, keys, wildcards)
    if name not in slots(space.template):
        return options
    typed = set(map(str.strip, knob.options))
    allowed = []
    for option in options:
        word = forbidden_word(option, space.never)
        if not word:
            allowed.append(option)
        elif option in typed:
            raise Problem(keys, f'"{option}" holds "{word}", which is listed under `never`. Remove one of them.')
    if not allowed:
        raise Problem(keys, "every option holds a word listed under `never`. Add another option.")
    return allowed


def _expanded(texts: list[str], keys: Keys, wildcards: Wildcards) -> list[str]:
    try:
        return wildcards.expand(texts)
    except (ValueError, InputError) as error:
        raise Problem(keys, str(error)) from None


def _explain(error: ValidationError) -> Problem:
    # A misspelt key also leaves the right one missing, and the first is the better clue.
    detail = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    keys: Keys = detail["loc"]
    if detail["type"] == "extra_forbidden":
        section = _SECTIONS[str(keys[0])] if len(keys) > 1 else SpaceDefinition
        remedy = suggest(str(keys[-1]), section.model_fields)
        if "|" in str(keys[-1]):
            remedy += f" {_QUOTE_IT}"
        return Problem(keys, f"unknown key. {remedy}")
    if detail["type"] == "string_type" and isinstance(detail["input"], dict | list):
        return Problem(keys, _QUOTE_IT)
    if detail["type"] in ("model_type", "dict_type"):
        return Problem(keys, "this must be a mapping. Write `key: value` lines, indented under it.")
    message = detail["msg"].removeprefix("Value error, ").replace("Input should", "this should")
    if isinstance(detail["input"], str):
        message += f", not {detail['input'][:60]!r}"
    return Problem(keys, f"{message}.")
