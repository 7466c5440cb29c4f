"""Turn the editor's own JSON into an API graph: flatten subgraphs, and see through nodes that only the editor knows."""

from collections.abc import Iterator
from typing import Any

from .graph import Graph
from .widgets import queued_values, widget_values

Node = dict[str, Any]
_MUTED, _BYPASSED = 2, 4
_SUBGRAPH_INPUTS, _SUBGRAPH_OUTPUTS = "-10", "-20"
_LINK_FIELDS = ("id", "origin_id", "origin_slot", "target_id", "target_slot", "type")
_PASS_THROUGH = {"Reroute", "Reroute (rgthree)", "SetNode"}
_EDITOR_ONLY = {*_PASS_THROUGH, "GetNode", "PrimitiveNode", "Note", "MarkdownNote"}


def convert(document: dict[str, Any], object_info: dict[str, Any], max_nodes: int) -> Graph:
    subgraphs = {body["id"]: body for body in (document.get("definitions") or {}).get("subgraphs", [])}
    graph: Graph = {}
    for scope, node in _Scope(document, subgraphs, object_info).real_nodes():
        # An unknown class keeps its links, so that it is reported only if the picture needs it.
        inputs = queued_values(node, object_info.get(node["type"], {}))
        for socket in node.get("inputs") or []:
            if (value := scope.arriving(socket.get("link"))) is not None:
                inputs[socket["name"]] = value
        title = node.get("title") or object_info.get(node["type"], {}).get("display_name") or node["type"]
        graph[f"{scope.prefix}{node['id']}"] = {"class_type": node["type"], "inputs": inputs, "_meta": {"title": title}}
        if len(graph) > max_nodes:
            break
    return graph


class _Scope:
    """The root graph, or one use of a subgraph."""

    def __init__(
        self, body: Node, subgraphs: Node, object_info: Node, outer: "tuple[_Scope, Node] | None" = None
    ) -> None:
        self.body, self.subgraphs, self.object_info, self.outer = body, subgraphs, object_info, outer
        self.prefix: str = f"{outer[0].prefix}{outer[1]['id']}:" if outer else ""
        self.nodes: dict[str, Node] = {str(node["id"]): node for node in body["nodes"]}
        rows = (row for row in body.get("links") or [] if row)
        named = (row if isinstance(row, dict) else dict(zip(_LINK_FIELDS, row, strict=False)) for row in rows)
        self.links = {link["id"]: link for link in named}

    def real_nodes(self) -> Iterator[tuple["_Scope", Node]]:
        for node in self.nodes.values():
            if node.get("mode") in (_MUTED, _BYPASSED) or node["type"] in _EDITOR_ONLY:
                continue
            if node["type"] in self.subgraphs:
                yield from self._inside(node).real_nodes()
            else:
                yield self, node

    def arriving(self, link_id: int | None) -> Any:
        """What a link carries: an API link, a literal value, or None where it leads nowhere."""
        if (link := self.links.get(link_id)) is None:
            return None
        origin, slot = str(link["origin_id"]), int(link["origin_slot"])
        if origin == _SUBGRAPH_INPUTS:
            return self._given(self.body["inputs"][slot])
        if (node := self.nodes.get(origin)) is None or node.get("mode") == _MUTED:
            return None
        sockets = node.get("inputs") or []
        if node["type"] == "PrimitiveNode":
            return node["widgets_values"][0]
        if node["type"] == "GetNode":
            setters = (n for n in self.nodes.values() if n["type"] == "SetNode")
            return next((self.arriving(n["inputs"][0]["link"]) for n in setters if _name(n) == _name(node)), None)
        if node["type"] in _PASS_THROUGH:
            return self.arriving(sockets[0].get("link"))
        if node.get("mode") == _BYPASSED:
            kind = node["outputs"][slot]["type"]
            alike = (socket for socket in [*sockets[slot : slot + 1], *sockets] if socket["type"] in (kind, "*"))
            return next((self.arriving(socket.get("link")) for socket in alike), None)
        if node["type"] in self.subgraphs:
            inner = self._inside(node)
            ends = (
                k
                for k, v in inner.links.items()
                if (str(v["target_id"]), v["target_slot"]) == (_SUBGRAPH_OUTPUTS, slot)
            )
            return inner.arriving(next(ends, None))
        return [f"{self.prefix}{origin}", slot]

    def _inside(self, node: Node) -> "_Scope":
        return _Scope(self.subgraphs[node["type"]], self.subgraphs, self.object_info, (self, node))

    def _given(self, socket: dict[str, Any]) -> Any:
        """A subgraph input's value: from a link, from the widget on this use of it, or from the widget inside."""
        if not self.outer:
            return None
        (scope, node), name = self.outer, socket["name"]
        link = next((outside.get("link") for outside in node.get("inputs") or [] if outside["name"] == name), None)
        if (value := scope.arriving(link)) is not None:
            return value
        if proxies := (node.get("properties") or {}).get("proxyWidgets"):
            names = [widget if str(owner) == "-1" else None for owner, widget, *_ in proxies]
        else:
            names = [other["name"] for other in self.body["inputs"] if self._widget_behind(other)]
        if (value := dict(zip(names, node.get("widgets_values") or [], strict=False)).get(name)) is not None:
            return value
        if behind := self._widget_behind(socket):
            return widget_values(behind[0], self.object_info.get(behind[0]["type"], {})).get(behind[1])
        return None

    def _widget_behind(self, socket: dict[str, Any]) -> tuple[Node, str] | None:
        for link in socket.get("linkIds", []):
            node = self.nodes.get(str(self.links.get(link, {}).get("target_id")), {})
            for inner in node.get("inputs") or []:
                if inner.get("link") == link and "widget" in inner:
                    return node, inner["name"]
        return None


def _name(node: Node) -> Any:
    return node["widgets_values"][0]
