"""The parts of the editor's JSON. A body is the root graph or a subgraph: each has its own nodes and links."""

from typing import Any

from .widgets import Node

Document = dict[str, Any]
Links = dict[Any, dict[str, Any]]

MUTED, BYPASSED = 2, 4
PRIMITIVE = "PrimitiveNode"
SUBGRAPH_INPUTS, SUBGRAPH_OUTPUTS = "-10", "-20"
"""The ids that a subgraph's own links give to its two edges."""
LINK_FIELDS = ("id", "origin_id", "origin_slot", "target_id", "target_slot", "type")
DAMAGE = (KeyError, IndexError, TypeError, AttributeError, ValueError, RecursionError)
"""What is raised on reading a document whose parts are missing or of the wrong kind."""


def is_document(data: Any) -> bool:
    return isinstance(data, dict) and isinstance(data.get("nodes"), list)


def subgraphs_of(document: Document) -> dict[str, Node]:
    return {body["id"]: body for body in (document.get("definitions") or {}).get("subgraphs", [])}


def bodies_of(document: Document) -> list[Node]:
    return [document, *subgraphs_of(document).values()]


def nodes_of(document: Document) -> list[Node]:
    return [node for body in bodies_of(document) for node in body["nodes"]]


def group_members_of(document: Document) -> list[Node]:
    """Those of group nodes that have not been turned into subgraphs."""
    groups = (document.get("extra") or {}).get("groupNodes") or {}
    return [member for group in groups.values() for member in group["nodes"]]


def links_of(body: Node) -> Links:
    """By id. The root saves a link as a list, and a subgraph as a mapping."""
    rows = filter(None, body.get("links") or [])
    links = (row if isinstance(row, dict) else dict(zip(LINK_FIELDS, row, strict=False)) for row in rows)
    return {link["id"]: link for link in links}


def centre_of(node: Node) -> tuple[float, float]:
    (x, y), (width, height) = pair(node.get("pos")), pair(node.get("size"))
    return x + width / 2, y + height / 2


def pair(saved: Any) -> tuple[float, float]:
    """A position or a size. Some editors saved it as a mapping from "0" and "1"."""
    first, second, *_ = saved.values() if isinstance(saved, dict) else saved or (0, 0)
    return first, second


def add_link(body: Node, number: int, origin: tuple[Node, int], target: tuple[Node, Node]) -> None:
    """From a node's output slot to a node's socket."""
    (source, slot), (node, socket) = origin, target
    output = source["outputs"][slot]
    row = [number, source["id"], slot, node["id"], node["inputs"].index(socket), output["type"]]
    is_mapping = body.get("version") == 1
    body["links"] = [*(body.get("links") or []), dict(zip(LINK_FIELDS, row, strict=True)) if is_mapping else row]
    output["links"].append(number)
    socket["link"] = number


def remove_link(body: Node, socket: Node) -> None:
    number, socket["link"] = socket.get("link"), None
    if number is None:
        return
    body["links"] = [row for row in filter(None, body["links"]) if row["id" if isinstance(row, dict) else 0] != number]
    ends = [output.get("links") for node in body["nodes"] for output in node.get("outputs") or []]
    for numbers in [*ends, *(edge.get("linkIds") for edge in body.get("inputs") or [])]:
        if numbers and number in numbers:
            numbers.remove(number)
