"""Name the values that the editor saves by position."""

import re
from collections import deque
from collections.abc import Iterator
from typing import Any

_WIDGET_TYPES = {"INT", "FLOAT", "STRING", "BOOLEAN", "COMBO", "COLOR", "COMFY_DYNAMICCOMBO_V3"}
_SEED_CONTROLS = ("fixed", "increment", "decrement", "randomize")
_FALLBACKS = {"INT": 0, "FLOAT": 0, "STRING": "", "BOOLEAN": False}
VARIANTS = re.compile(r"(?<!\\)\{([^{}|]*)\|[^{}]*\}")


def queued_values(node: dict[str, Any], definition: dict[str, Any]) -> dict[str, Any]:
    """The values as the editor would send them."""
    values = widget_values(node, definition)
    for name, _, options in declared_inputs(definition):
        if options.get("dynamicPrompts") and isinstance(values.get(name), str):
            values[name] = _expanded(values[name])
    return values


def widget_values(node: dict[str, Any], definition: dict[str, Any]) -> dict[str, Any]:
    saved = node.get("widgets_values") or []
    if isinstance(saved, dict):
        return {name: saved[name] for name, _, _ in declared_inputs(definition) if name in saved}
    remaining = deque(saved)
    values = dict(_take(definition, remaining))
    if node["type"] == "CustomCombo" and remaining:  # The editor adds this node's other widgets by itself.
        values["index"] = remaining.popleft()
        values |= {f"option{number}": option for number, option in enumerate(remaining, 1)}
    return values


def declared_inputs(definition: dict[str, Any]) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """Each input of an `/object_info` entry: its name, type and options. A list of choices is a COMBO."""
    for group in ("required", "optional"):
        specs = definition.get("input", {}).get(group) or {}
        for name in definition.get("input_order", {}).get(group) or specs:
            kind, *rest = specs[name]
            options = rest[0] if rest and isinstance(rest[0], dict) else {}
            if isinstance(kind, list):
                kind, options = "COMBO", options | {"options": kind}
            yield name, kind, options


def _take(definition: dict[str, Any], remaining: deque[Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, kind, options in declared_inputs(definition):
        kind = options.get("widgetType", kind)
        # A widget of a type that we do not know shows itself by saving a list, as a drawing of boxes does.
        is_custom = options.get("socketless") or ("default" in options and remaining and isinstance(remaining[0], list))
        if options.get("forceInput") or not (kind in _WIDGET_TYPES or is_custom):
            continue
        value = remaining.popleft() if remaining else _default(kind, options)
        controlled = options.get("control_after_generate", name in ("seed", "noise_seed"))
        if controlled and remaining and remaining[0] in _SEED_CONTROLS:
            remaining.popleft()
        yield prefix + name, {"__value__": value} if isinstance(value, list) else value
        if kind == "COMFY_DYNAMICCOMBO_V3":
            for choice in options.get("options") or []:
                if choice["key"] == value:  # The chosen one brings widgets of its own.
                    yield from _take({"input": choice["inputs"]}, remaining, f"{prefix}{name}.")


def _default(kind: str, options: dict[str, Any]) -> Any:
    """For a widget that is newer than the saved file."""
    if "default" in options or kind in _FALLBACKS:
        return options.get("default", _FALLBACKS.get(kind))
    first = next(iter(options.get("options") or []), None)
    return first["key"] if isinstance(first, dict) else first


def _expanded(text: str) -> str:
    """The editor strips comments and picks from `{a|b}`; the server does neither. The first choice keeps runs alike."""
    text = re.sub(r"/\*.*?\*/|//[^\n]*", "", text, flags=re.DOTALL)
    while VARIANTS.search(text):
        text = VARIANTS.sub(r"\1", text)
    return text
