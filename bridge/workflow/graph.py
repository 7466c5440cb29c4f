"""ComfyUI's API graph: node id to `{class_type, inputs}`, where a link is `[node id, output slot]`.

Graphs have up to thousands of nodes in a row, so nothing here recurses.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from comfy_nodes.common.errors import WorkflowError

Graph = dict[str, dict[str, Any]]
Point = tuple[str, str]
"""A node's id and one of its inputs."""
Link = tuple[str, int]
"""A node's id and one of its output slots."""

RECEPTOR = "CalibratorPromptReceptor"
JUDGE = "QwenVLImageJudge"
QUESTIONS = "CalibratorQuestions"


def is_link(value: object) -> bool:
    return isinstance(value, list) and len(value) == 2 and isinstance(value[1], int)


def value_at(graph: Graph, point: Point) -> Any:
    return graph[point[0]]["inputs"].get(point[1])


def links(graph: Graph, node: str) -> Iterator[tuple[str, Link]]:
    """A node's linked inputs by name. A link to a node that is not there is left for the server to report."""
    for name, value in graph[node]["inputs"].items():
        if is_link(value) and value[0] in graph:
            yield name, (value[0], value[1])


def sources(graph: Graph) -> dict[str, list[str]]:
    """For each node, the nodes that feed it."""
    return {node: [source for _, (source, _) in links(graph, node)] for node in graph}


def upstream(graph: Graph, *nodes: str) -> Graph:
    """The given nodes and all that they need."""
    return _reachable(graph, nodes, sources(graph))


def downstream(graph: Graph, *nodes: str) -> Graph:
    """The given nodes and all that need them."""
    consumers = defaultdict(list)
    for node, feeding in sources(graph).items():
        for source in feeding:
            consumers[source].append(node)
    return _reachable(graph, nodes, consumers)


def _reachable(graph: Graph, starts: Iterable[str], neighbours: Mapping[str, list[str]]) -> Graph:
    reached = set(starts)
    waiting = list(reached)
    while waiting:
        fresh = set(neighbours[waiting.pop()]) - reached
        reached |= fresh
        waiting += fresh
    return {node: body for node, body in graph.items() if node in reached}


def in_running_order(graph: Graph) -> list[str]:
    """Every node, after those that it needs."""
    try:
        return list(TopologicalSorter(sources(graph)).static_order())
    except CycleError:
        raise WorkflowError("its links form a loop. Open it in ComfyUI and remove one.") from None


def ancestry(graph: Graph, counted: Iterable[str]) -> dict[str, int]:
    """For each node, which of the `counted` nodes it needs, itself included. A set is an integer with a bit a node."""
    own_bit = {node: 1 << position for position, node in enumerate(counted)}
    feeding = sources(graph)
    needed: dict[str, int] = {}
    for node in in_running_order(graph):
        needed[node] = own_bit.get(node, 0)
        for source in feeding[node]:
            needed[node] |= needed[source]
    return needed


def of_class(graph: Graph, class_type: str) -> list[str]:
    return [node for node, body in graph.items() if body["class_type"] == class_type]


def label(graph: Graph, node: str) -> str:
    return f"{graph[node]['class_type']} (node {node})" if node in graph else f"node {node}"


def find_nodes(graph: Graph, name: str) -> list[str]:
    """The node with this id, or else those with this class or title."""
    if name in graph:
        return [name]
    return [node for node, body in graph.items() if name in (body["class_type"], body.get("_meta", {}).get("title"))]


def find_point(graph: Graph, address: str) -> Point:
    """Resolve `KSampler.cfg`, `3.cfg` or `My title.cfg`. Titles and input names may hold dots themselves."""
    splits = [(address[:at], address[at + 1 :]) for at, character in enumerate(address) if character == "."]
    named = [(node, name) for head, name in splits for node in find_nodes(graph, head)]
    found = [(node, name) for node, name in named if name in graph[node]["inputs"]]
    if len(found) == 1:
        return found[0]
    if found:
        raise WorkflowError(f"{address} could be {' or '.join(map('.'.join, found))}. Write one of those.")
    if named:
        inputs = ", ".join(graph[named[0][0]]["inputs"])
        raise WorkflowError(f"{address}: {label(graph, named[0][0])} has no such input. It has {inputs}.")
    classes = ", ".join(sorted({body["class_type"] for body in graph.values()}))
    raise WorkflowError(f"{address} names no node that leads to the picture. Write node.input with one of: {classes}.")


def digest(graph: Graph, output: Link) -> str:
    """A hash of what computes `output`. Ids, titles, layout and other branches do not count."""
    hashes: dict[str, str] = {}
    for node in in_running_order(upstream(graph, output[0])):
        inputs = {name: _comparable(value) for name, value in graph[node]["inputs"].items()}
        for name, (source, slot) in links(graph, node):
            inputs[name] = [hashes[source], slot]
        text = json.dumps([graph[node]["class_type"], inputs], sort_keys=True)
        hashes[node] = hashlib.sha256(text.encode()).hexdigest()[:32]
    return f"{hashes[output[0]]}:{output[1]}"


def _comparable(value: Any) -> Any:
    """The editor saves 1.0 as 1, so whole numbers count as floats, as far as a float can hold them."""
    if type(value) is int and abs(value) < 2**53:
        return float(value)
    return value
