"""Write a graph's values into the editor's document, so that the editor queues exactly that graph, every time."""

import copy
import math
from typing import Any

from .. import packs
from ..definitions import Definitions
from ..graph import Graph, Point, is_link
from .conversion import Conversion, convert
from .document import (
    MUTED,
    PRIMITIVE,
    SUBGRAPH_INPUTS,
    Document,
    add_link,
    bodies_of,
    links_of,
    nodes_of,
    pair,
    remove_link,
)
from .dynamic_text import as_queued, as_typed
from .named_values import drop_named_values
from .scope import Scope
from .widgets import CONTROLS, Node, sockets_of

LARGEST_EXACT_NUMBER = 2**53  # In a browser.
_BOXES = {
    str: ("PrimitiveStringMultiline", "STRING"),
    int: ("PrimitiveInt", "INT"),
    float: ("PrimitiveFloat", "FLOAT"),
    bool: ("PrimitiveBoolean", "BOOLEAN"),
}
BOX_CLASSES = [class_type for class_type, _ in _BOXES.values()]


def with_values_of(wanted: Graph, document: Document, definitions: Definitions) -> Document | None:
    """A copy in which the nodes of `wanted` are as it says. None where reading the copy back does not give them."""
    document = copy.deepcopy(document)
    drop_named_values(document)  # A study of an earlier release may hold them, with its credentials.
    convert(document, definitions)  # This gives every seed a control, to be held.
    _hold_seeds(document)
    found = convert(document, definitions)
    values = {
        (node, name): value
        for node in wanted.keys() & found.graph.keys()
        for name, value in wanted[node]["inputs"].items()
        if not is_link(value) and _is_shown(found, (node, name), definitions)
    }
    changed = {point for point, value in values.items() if found.graph[point[0]]["inputs"].get(point[1]) != value}

    # Where several inputs share a place, a new value gets it, and those that differ get a box each.
    written: dict[object, Any] = {}
    for point in sorted(values, key=lambda point: (point not in changed, point)):
        value, place = values[point], found.places.get(point)
        typed = _as_saved(value, is_expanded=point in found.expanded)
        survives = place and _survives(value, found, point, definitions, is_new=point in changed)
        if place and survives and typed is not None and written.setdefault(place.identity, typed) == typed:
            place.write(typed)
        elif type(value) in _BOXES:
            _feed_from_a_box(document, *found.nodes[point[0]], point[1], value)
    return document if _queues(convert(document, definitions), wanted, values) else None


def _hold_seeds(document: Document) -> None:
    for node in nodes_of(document):
        saved = node.get("widgets_values")
        if node["type"] in packs.SEED_OVERRIDERS:
            node["mode"] = MUTED
        elif isinstance(saved, list):
            saved[1:] = ["fixed" if value in CONTROLS else value for value in saved[1:]]
            if node["type"] == PRIMITIVE and len(saved) == 1 and not isinstance(saved[0], str):
                saved.append("fixed")


def _is_shown(found: Conversion, point: Point, definitions: Definitions) -> bool:
    """An exported graph also holds what buttons and displays said, which the server ignores."""
    body = found.graph[point[0]]
    return point[1] in body["inputs"] or point[1] in definitions.inputs(body["class_type"])


def _as_saved(value: Any, *, is_expanded: bool = False) -> Any:
    """None for a text that cannot be typed."""
    if isinstance(value, dict):
        return value.get("__value__", value)
    if type(value) is int and abs(value) > LARGEST_EXACT_NUMBER:
        return str(value)  # The editor leaves it alone, and the server reads it as a number.
    return as_typed(value) if is_expanded and isinstance(value, str) else value


def _survives(value: Any, found: Conversion, point: Point, definitions: Definitions, *, is_new: bool) -> bool:
    """Whether a value that is saved away from its own node arrives unchanged, in editors old and new."""
    scope, node = found.nodes[point[0]]
    own = scope.widgets(node).places.get(point[1])
    if own and own.identity == found.places[point].identity:
        return True
    declared = definitions.inputs(node["type"]).get(point[1])
    if point in found.from_primitives:  # It sets the input's widget, which rounds. A forced input has none.
        return bool(own) and not (is_new and isinstance(value, float) and value != round(value, 1))
    is_dynamic = declared and declared.options.get("dynamicPrompts")
    return not (is_new and is_dynamic and isinstance(value, str) and as_queued(value) != value)


def _feed_from_a_box(document: Document, scope: Scope, node: Node, name: str, value: Any) -> None:
    """Link a new node with this value to the input, in place of whatever fed it."""
    class_type, kind = _BOXES[type(value)]
    socket = _socket(node, name, kind)
    # A subgraph's input must keep a link, or the values saved on its uses would shift. So it is fed from outside.
    while scope.outer and (edge := _sole_edge(scope.body, socket)):
        scope, node = scope.outer
        socket = _socket(node, edge["name"], kind)
    remove_link(scope.body, socket)

    number = max(one["id"] for one in nodes_of(document) if isinstance(one["id"], int)) + 1
    leftmost = min(pair(one.get("pos"))[0] for one in scope.body["nodes"])  # There it covers nothing.
    box: Node = {
        "id": number,
        "type": class_type,
        "title": f"Calibrated {name}",
        "pos": [leftmost - 340, pair(node.get("pos"))[1]],
        "size": [300, 160 if kind == "STRING" else 82],
        "flags": {},
        "order": 0,
        "mode": 0,
        "inputs": [],
        "outputs": [{"name": kind, "type": kind, "links": []}],
        "properties": {},
        "widgets_values": [_as_saved(value), "fixed"] if kind == "INT" else [value],
    }
    if scope.definitions.kind(node["type"], name) == "COMBO":  # No server node puts out a choice.
        box |= {"type": PRIMITIVE, "size": [300, 106], "widgets_values": [value, "fixed"]}
        box["outputs"][0] |= {"type": "COMBO", "widget": {"name": name}}
    scope.body["nodes"].append(box)
    link = max((link for body in bodies_of(document) for link in links_of(body)), default=0) + 1
    add_link(scope.body, link, (box, 0), (node, socket))
    document["last_node_id"] = max(number, document.get("last_node_id", 0))
    document["last_link_id"] = max(link, document.get("last_link_id", 0))


def _socket(node: Node, name: str, kind: str) -> Node:
    for socket in sockets_of(node):
        if socket["name"] == name:
            return socket
    socket = {"name": name, "type": kind, "widget": {"name": name}, "link": None}
    node["inputs"] = [*(node.get("inputs") or []), socket]
    return socket


def _sole_edge(body: Node, socket: Node) -> Node | None:
    """The subgraph input that feeds this socket and no other."""
    link = links_of(body).get(socket.get("link"))
    if not link or str(link["origin_id"]) != SUBGRAPH_INPUTS:
        return None
    edge: Node = body["inputs"][link["origin_slot"]]
    return edge if len(edge["linkIds"]) == 1 else None


def _queues(found: Conversion, wanted: Graph, values: dict[Point, Any]) -> bool:
    for node, body in wanted.items():
        if found.graph.get(node, {}).get("class_type") != body["class_type"]:
            return False
        queued = found.graph[node]["inputs"]
        for name in queued.keys() | body["inputs"].keys():
            value = queued.get(name)
            if (node, name) in values:
                is_right = _is_same(_unboxed(found, value), values[node, name])
            else:
                is_right = value == body["inputs"].get(name) or not any(map(is_link, (value, body["inputs"].get(name))))
            if not is_right:
                return False
    return True


def _unboxed(found: Conversion, value: Any) -> Any:
    if is_link(value) and found.graph[value[0]]["class_type"] in BOX_CLASSES:
        return found.nodes[value[0]][1]["widgets_values"][0]
    return value


def _is_same(queued: Any, wanted: Any) -> bool:
    is_nan = isinstance(wanted, float) and math.isnan(wanted)
    return is_nan or bool(_as_saved(queued) == _as_saved(wanted))
