"""A draft as the keys of a space, and as a file for the user to edit."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from ..shipped import SHIPPED
from ..space import SearchSpace
from ..space.checks import prompt_problem
from .draft import draft_knobs
from .habits import Habits
from .phrases import phrases_of
from .viewing import View
from .words import Words

SCHEMA_LINE = f"# yaml-language-server: $schema={(SHIPPED / 'space.schema.json').as_uri()}"

_REMARKS = {
    "dialect": "prose, phrases, tags or json; or write a `template`",
    "prefix": "in front of every prompt",
    "negative": "the judge may add what is drawn in excess",
    "open": "the judge may add knobs",
    "left_out": "the references differ in these",
    "knobs": 'the first options are rendered first; "" leaves a knob out; the judge adds to those that are open',
    "prompts": "rendered first, as they are",
}


def outline_for(space: SearchSpace, habits: Habits, prompt: str | None) -> SearchSpace:
    """A space without knobs, with what the workflow wants where it says nothing itself.

    With `match: style` or `subject`, the user's prompt is the part that the reference does not decide.
    """
    kept = ", ".join(phrase.text for phrase in phrases_of(habits.prefix) if space.allows(phrase.text))
    own_part = prompt if prompt and space.match != "all" else ""
    prefix = ", ".join(filter(None, [space.prefix or kept, own_part]))
    negative = habits.negative if space.negative is None else space.negative
    return space.with_keys(dialect=space.dialect or habits.dialect, prefix=prefix, negative=negative)


def drafted_keys(outline: SearchSpace, references: Sequence[View], embedded: str = "") -> dict[str, Any]:
    """`embedded` is the prompt that was saved in the reference. It is no word of the user's, so it must be safe."""
    knobs, left_out = draft_knobs(outline, references)
    keys = outline.model_dump(exclude_defaults=True, exclude={"prompts", "wildcards"})
    if outline.vocabulary:
        keys["wildcards"] = list(map(Path, outline.wildcards))
    if len(references) > 1:
        keys["left_out"] = list(dict.fromkeys([*(outline.left_out or ()), *left_out]))
    keys["knobs"] = {name: {"options": options, "open": True} for name, options in knobs.items()}
    prompts = list(outline.prompts)
    is_usable = embedded and outline.match == "all" and not prompt_problem(outline, embedded)
    if is_usable and Words(references, outline).may_write(embedded):
        prompts.append(embedded)
    return keys | {"prompts": prompts} if prompts else keys


def as_yaml(keys: Mapping[str, Any], file: Path) -> str:
    lines = []
    for key, value in keys.items():
        remark = f"  # {_REMARKS[key]}" if key in _REMARKS else ""
        if key == "knobs":
            lines += ["", f"knobs:{remark}", *(f"  {name}: {_flow(knob)}" for name, knob in value.items()), ""]
        else:
            lines.append(f"{key}: {_flow(_with_paths_from(file, value))}{remark}")
    return "\n".join(lines) + "\n"


def path_from(file: Path, path: Path) -> str:
    """Relative within the working folder, so that the folder can be moved."""
    near = path.resolve().is_relative_to(Path.cwd().resolve()) and path.resolve().drive == file.resolve().drive
    return (Path(os.path.relpath(path.resolve(), file.resolve().parent)) if near else path.resolve()).as_posix()


def _with_paths_from(file: Path, value: Any) -> Any:
    if isinstance(value, list):
        return [_with_paths_from(file, item) for item in value]
    return path_from(file, value) if isinstance(value, Path) else value


def _flow(value: Any) -> str:
    """On one line."""
    if isinstance(value, str) and "\n" in value:
        return json.dumps(value, ensure_ascii=False)
    listed = yaml.safe_dump([value], default_flow_style=True, width=2**30, allow_unicode=True, sort_keys=False)
    return listed.strip()[1:-1]
