"""Newer editors save each value twice, by position and by name, and load the named one.

We keep only the positions, which every editor reads. A second copy would undo a new prompt, and keep a blanked key.
"""

import copy
from collections import deque
from typing import Any

from ..definitions import Definitions
from .document import Document, group_members_of, nodes_of
from .widgets import Node, default_of, has_control, in_saved_order, is_widget, read_widgets

NAMED = "widgets_values_named"


def take_named_values(document: Document, definitions: Definitions) -> None:
    """Changes the document. Where a pack has moved a node's inputs since it was saved, the names put them right."""
    for node in nodes_of(document):
        if (named := node.get(NAMED)) and _has_moved(node, named, definitions):
            node["widgets_values"] = _by_position(named, node["type"], definitions)
    drop_named_values(document)


def drop_named_values(document: Document) -> None:
    for node in [*nodes_of(document), *group_members_of(document)]:
        node.pop(NAMED, None)


def _has_moved(node: Node, named: dict[str, Any], definitions: Definitions) -> bool:
    saved, spans = node.get("widgets_values") or [], read_widgets(copy.copy(node), definitions).spans
    return any(saved[span.start : span.start + 1] != [named[name]] for name, span in spans.items() if name in named)


def _by_position(named: dict[str, Any], class_type: str, definitions: Definitions) -> list[Any]:
    """Values without an input come last, so that they are reported and not lost."""
    left, values, waiting = dict(named), [], deque(in_saved_order(class_type, definitions))
    while waiting:
        declared = waiting.popleft()
        if is_widget(declared) or declared.name in left:
            values.append(left.pop(declared.name, default_of(declared)))
            waiting.extendleft(reversed(declared.brought_by(values[-1])))
            if has_control(declared):
                values.append(left.pop("control_after_generate", "fixed"))
    return [*values, *left.values()]
