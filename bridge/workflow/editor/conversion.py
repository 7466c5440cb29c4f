"""Turn the editor's JSON into the API graph that the editor would queue."""

from dataclasses import dataclass, field
from typing import Any

from packaging.version import Version

from .. import packs
from ..definitions import Definitions
from ..graph import Graph, Point
from .document import PRIMITIVE, Document, nodes_of
from .dynamic_text import as_queued
from .everywhere import open_converted_widgets
from .group_nodes import replace_group_nodes
from .named_values import take_named_values
from .scope import Scope
from .widgets import Node, Place, sockets_of

MAX_NODES = 5000
_SOCKETS_ON_ALL_WIDGETS = Version("1.16")


@dataclass
class Conversion:
    graph: Graph = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    """For each node whose saved values cannot all be accounted for, what is wrong."""
    nodes: dict[str, tuple[Scope, Node]] = field(default_factory=dict)
    places: dict[Point, Place] = field(default_factory=dict)
    """Where each of the graph's values is saved. Several may share a place."""
    expanded: set[Point] = field(default_factory=set)
    """The texts that the editor changes as it queues them."""
    from_primitives: set[Point] = field(default_factory=set)


def convert(document: Document, definitions: Definitions, *, switched_off_too: bool = False) -> Conversion:
    """The document is brought up to date as it is read, and its places can be written to."""
    if Version((document.get("extra") or {}).get("frontendVersion") or "1") < _SOCKETS_ON_ALL_WIDGETS:
        open_converted_widgets(document)
    take_named_values(document, definitions)
    group_problems = replace_group_nodes(document, definitions)
    on_primitives = {id(node.get("widgets_values")) for node in nodes_of(document) if node["type"] == PRIMITIVE}

    found = Conversion()
    for scope, node in Scope(document, definitions).real_nodes(switched_off_too=switched_off_too):
        node_id, widgets = f"{scope.prefix}{node['id']}", scope.widgets(node)
        linked = {socket["name"]: source for socket in sockets_of(node) if (source := scope.at(node, socket))}
        inputs: dict[str, Any] = {}
        for name, source in (widgets.places | linked).items():
            if not isinstance(source, Place):
                inputs[name] = list(source)
                continue
            found.places[node_id, name] = source
            declared = definitions.inputs(node["type"]).get(name)
            if id(source.holder) in on_primitives:
                found.from_primitives.add((node_id, name))
            is_in_own_box = name not in linked or (node_id, name) in found.from_primitives
            if declared and declared.options.get("dynamicPrompts") and is_in_own_box:
                found.expanded.add((node_id, name))
            inputs[name] = _queued(source.value, is_expanded=(node_id, name) in found.expanded)
        title = node.get("title") or definitions.title(node["type"])
        found.graph[node_id] = {"class_type": node["type"], "inputs": inputs, "_meta": {"title": title}}
        found.nodes[node_id] = scope, node
        if problem := widgets.problem or group_problems.get(node_id):
            found.problems[node_id] = problem
        if len(found.graph) > MAX_NODES:
            break
    return found


def _queued(value: Any, *, is_expanded: bool) -> Any:
    if isinstance(value, list):  # It would be read as a link.
        return {"__value__": value}
    if packs.is_lora_row(value):
        return {key: inner for key, inner in value.items() if inner is not None}
    return as_queued(value) if is_expanded and isinstance(value, str) else value
