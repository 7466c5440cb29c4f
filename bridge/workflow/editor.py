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
            value = scope.arriving(socket.get("link"))
            if value is not None:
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
        self.links = {}
        for row in filter(None, body.get("links") or []):
            link = row if isinstance(row, dict) else dict(zip(_LINK_FIELDS, row, strict=False))
            self.links[link["id"]] = link
        self._setters = {_name(node): node["inputs"] for node in body["nodes"][::-1] if node["type"] == "SetNode"}
        self._arriving: dict[int | None, Any] = {}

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
        passed = set()
        while link_id in self.links and link_id not in self._arriving:
            if link_id in passed:
                raise ValueError("its links form a loop")
            passed.add(link_id)
            origin, slot = str(self.links[link_id]["origin_id"]), int(self.links[link_id]["origin_slot"])
            node = self.nodes.get(origin)
            if node and _passes_on(node):
                link_id = self._link_behind(node, slot)
            else:
                self._arriving[link_id] = self._output(origin, slot)
        value = self._arriving.get(link_id)
        self._arriving |= dict.fromkeys(passed, value)
        return value

    def _link_behind(self, node: Node, slot: int) -> int | None:
        """The link whose value a reroute, a getter or a bypassed node hands on."""
        if node["type"] == "GetNode":
            sockets = self._setters.get(_name(node), [])
        elif node["type"] in _PASS_THROUGH:
            sockets = node["inputs"]
        else:
            every, kind = node.get("inputs") or [], node["outputs"][slot]["type"]
            sockets = [socket for socket in [*every[slot : slot + 1], *every] if socket["type"] in (kind, "*")]
        return sockets[0].get("link") if sockets else None

    def _output(self, origin: str, slot: int) -> Any:
        if origin == _SUBGRAPH_INPUTS:
            return self._given(self.body["inputs"][slot])
        node = self.nodes.get(origin)
        if node is None or node.get("mode") == _MUTED:
            return None
        if node["type"] == "PrimitiveNode":
            return node["widgets_values"][0]
        if node["type"] not in self.subgraphs:
            return [f"{self.prefix}{origin}", slot]
        inner = self._inside(node)
        for link_id, link in inner.links.items():
            if (str(link["target_id"]), link["target_slot"]) == (_SUBGRAPH_OUTPUTS, slot):
                return inner.arriving(link_id)
        return None

    def _inside(self, node: Node) -> "_Scope":
        return _Scope(self.subgraphs[node["type"]], self.subgraphs, self.object_info, (self, node))

    def _given(self, socket: dict[str, Any]) -> Any:
        """A subgraph input's value: from a link, from the widget on this use of it, or from the widget inside."""
        if not self.outer:
            return None
        (scope, node), name = self.outer, socket["name"]
        for outside in node.get("inputs") or []:
            if outside["name"] == name and scope.arriving(outside.get("link")) is not None:
                return scope.arriving(outside.get("link"))
        saved = dict(zip(self._widget_names(node), node.get("widgets_values") or [], strict=False))
        if saved.get(name) is not None:
            return saved[name]
        behind = self._widget_behind(socket)
        if behind is None:
            return None
        inner, inner_name = behind
        return widget_values(inner, self.object_info.get(inner["type"], {})).get(inner_name)

    def _widget_names(self, use: Node) -> list[str | None]:
        """What the values saved on one use of this subgraph stand for. None is a widget of a node inside."""
        proxies = (use.get("properties") or {}).get("proxyWidgets")
        if proxies:
            return [widget if str(owner) == "-1" else None for owner, widget, *_ in proxies]
        return [socket["name"] for socket in self.body["inputs"] if self._widget_behind(socket)]

    def _widget_behind(self, socket: dict[str, Any]) -> tuple[Node, str] | None:
        for link in socket.get("linkIds", []):
            node = self.nodes.get(str(self.links.get(link, {}).get("target_id")), {})
            for inner in node.get("inputs") or []:
                if inner.get("link") == link and "widget" in inner:
                    return node, inner["name"]
        return None


def _passes_on(node: Node) -> bool:
    if node.get("mode") == _MUTED or node["type"] == "PrimitiveNode":
        return False
    return node["type"] in (*_PASS_THROUGH, "GetNode") or node.get("mode") == _BYPASSED


def _name(node: Node) -> Any:
    return node["widgets_values"][0]
