"""What can be wrong with a space whose every key is well-formed."""

import difflib
import math
import re
from collections.abc import Iterable
from typing import Any

from comfy_nodes.common.never import forbidden_word

from .candidate import Value
from .definition import MAX_KNOBS, SpaceDefinition
from .dialects import DRAFTED_KNOBS
from .document import Keys, Problem
from .wildcard_syntax import find_wildcard_syntax
from .wording import fill, slots

_NAME = re.compile(r"\w([\w -]{0,58}\w)?")
_HALF_A_SLOT = re.compile(r"\{\w+(?=[,\s{]|$)(?![\w -]*\})|(?:^|,)\s*\w+\}(?=,|$)")


def suggest(word: str, known: Iterable[str]) -> str:
    names = list(known)
    close = difflib.get_close_matches(word.lower(), names, 1)
    return f"Did you mean `{close[0]}`?" if close else f"Use one of: {', '.join(names[:30])}."


def check_names(space: SpaceDefinition) -> None:
    for name in space.knobs:
        _check_name(("knobs", name), name)
        _check_name(("knobs", name), space.axis_of(name))
    for name in space.vocabulary:
        if name not in (known := [*space.open_knobs, *(DRAFTED_KNOBS if space.open else ())]):
            remedy = suggest(name, dict.fromkeys(known)) if known else "Give a knob `open: true`."
            raise Problem(("vocabulary", name), f"this is no knob that the judge may add to. {remedy}")
    for name in space.left_out or ():
        if name not in (known := [*space.judged_knobs, *space.axes, *(DRAFTED_KNOBS if space.open else ())]):
            raise Problem(("left_out",), f"`{name}` is no knob with words, and no axis. {suggest(name, known)}")
    for name in space.axes:
        _check_name(("axes", name), name)
    addresses = [address for knob in space.knobs.values() for address in knob.input]
    for name, knob in space.knobs.items():
        if any("." not in address or addresses.count(address) > 1 for address in knob.input):
            raise Problem(("knobs", name, "input"), "write node.input, such as KSampler.cfg, and use it for one knob.")
        if knob.input and space.renderer == "sketch":
            raise Problem(("knobs", name, "input"), "the sketch renderer has no nodes. Remove this knob.")
    if len(space.axis_names) > MAX_KNOBS:
        raise Problem(("axes",), f"there are over {MAX_KNOBS} axes. Use fewer.")
    if space.axes and not any(map(space.weight_of, space.axis_names)):
        raise Problem(("axes",), "every weight is 0. Give one axis a weight.")


def check_templates(space: SpaceDefinition) -> None:
    if not (space.knobs or space.open):
        remedy = "Add it, or write `open: true` to have the judge draft it; `optimize init` writes an example."
        raise Problem(("knobs",), f"this is missing. {remedy}")
    if space.template and not space.knobs:
        raise Problem(("template",), "a draft writes its own. Put your fixed words under `prefix:`.")
    if problem := prompt_problem(space, space.prefix):
        raise Problem(("prefix",), problem)
    for index, prompt in enumerate(space.prompts):
        if problem := prompt_problem(space, prompt):
            raise Problem(("prompts", index), problem)
    _check_template(space, "template", space.template)
    _check_template(space, "negative", space.negative or "")
    used = {*slots(space.template), *slots(space.negative or "")}
    for name, knob in space.knobs.items():
        if syntax := find_wildcard_syntax(knob.form.replace("{}", name)):
            raise Problem(("knobs", name, "form"), f"{syntax} would be sent as it is. Move it into the options.")
        if not knob.input and name not in used:
            raise Problem(("knobs", name), f"the template has no {{{name}}}, so this knob does nothing. Add the slot.")
    word = forbidden_word(fill(space.template, {}), space.never)
    if word:
        raise Problem(("template",), f'it holds "{word}", which is listed under `never`. Remove one of them.')
    if space.knobs and not space.template:
        raise Problem(("knobs",), "no knob writes words. Give the prompt under `template:`.")


def prompt_problem(space: SpaceDefinition, prompt: str) -> str:
    """Why a text cannot be sent as it is. Empty if it can."""
    if syntax := find_wildcard_syntax(prompt):
        return f"{syntax} would be sent as it is. Write one of its choices."
    if word := forbidden_word(prompt, space.never):
        return f'it holds "{word}", which is listed under `never`. Remove one of them.'
    return ""


def checked_warm_start(space: SpaceDefinition, index: int, guess: dict[str, Any]) -> dict[str, Value]:
    """With each text replaced by the value that it spells."""
    checked: dict[str, Value] = {}
    for name, given in guess.items():
        keys = ("warm_starts", index, name)
        if name not in space.params:
            raise Problem(keys, f"this is not a knob. {suggest(name, space.params)}")
        text = "" if given is None else str(given).strip()
        matching = [value for value in space.params[name] if _spells(text, value)]
        if not matching:
            raise Problem(keys, f"`{text}` is not among its values. {suggest(text, map(str, space.params[name]))}")
        checked[name] = matching[0]
    return checked


def _check_name(keys: Keys, name: str) -> None:
    if not _NAME.fullmatch(name):
        raise Problem(keys, f"`{name}` cannot be a name. Use up to 60 letters, digits, spaces, - and _.")


def _check_template(space: SpaceDefinition, key: str, template: str) -> None:
    # Filled, since `${price}` is a dollar sign and a slot.
    filled = fill(template, {slot: slot if slot in space.knobs else f"{{{slot}}}" for slot in slots(template)})
    if syntax := find_wildcard_syntax(filled):
        raise Problem((key,), f"{syntax} would be sent as it is. Make it a knob's options, and name the knob here.")
    for half in _HALF_A_SLOT.findall(template):
        if half.strip("{}, \n") in space.knobs:  # Other words may be emphasised, as in `{{sharp, vivid}}`.
            raise Problem((key,), f"`{half.strip(', ')}` lacks a brace. Write a slot as {{name}}.")
    for slot in slots(template):
        if slot not in space.knobs:
            raise Problem((key,), f"{{{slot}}} is not a knob. {suggest(slot, space.knobs)}")


def _spells(text: str, value: Value) -> bool:
    if isinstance(value, str):
        return text == value
    return bool(re.fullmatch(r"-?(\d+\.?\d*|\.\d+)", text)) and math.isclose(float(text), value)
