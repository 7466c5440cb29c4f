"""Decide which of a graph's outputs is the picture."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from comfy_nodes.common.errors import ServerDown, WorkflowError

from .graph import JUDGE, Graph, Link, ancestry, find_nodes, links, of_class

SEED_NAMES = ("seed", "noise_seed")
SAY_WHICH = "Say which under `wiring:` in the space file, or with agent-bridge's --wire:"


def is_sampler(body: dict[str, Any]) -> bool:
    inputs = body["inputs"].keys()
    return "guider" in inputs or bool(inputs & SEED_NAMES and inputs & {"steps", "sigmas", "latent_image"})


def named_picture(graph: Graph, address: str) -> Link:
    """From the user's `node`, which may be a saver, or `node.slot`."""
    with_slot = re.fullmatch(r"(.*)\.(\d+)", address)
    nodes = find_nodes(graph, with_slot[1] if with_slot else address)
    if len(nodes) != 1:
        raise WorkflowError(f"wiring.image: {address} names {len(nodes)} nodes. Give a node's id, or id.slot.")
    if with_slot:
        return nodes[0], int(with_slot[2])
    return _saved_by(graph, nodes[0]) or (nodes[0], 0)


def final_picture(graph: Graph, object_info: Callable[[], dict[str, Any]]) -> Link:
    """What the graph's judge looks at, or else the saved picture behind the most samplers."""
    for judge in of_class(graph, JUDGE):
        inputs = dict(links(graph, judge))
        if "generated_image" in inputs:
            return inputs["generated_image"]

    samplers = [node for node, body in graph.items() if is_sampler(body)]
    savers = _savers(graph) or _decoders(graph) or _image_outputs(graph, object_info)
    if not savers:
        choices = _as_choices(graph, samplers, ".<slot>")
        raise WorkflowError(f"no Save Image node shows which output is the picture. Add one. Or: {SAY_WHICH}{choices}")
    samplers_behind, nodes_behind = ancestry(graph, samplers), ancestry(graph, graph)

    ranks = {}
    for node, (source, _) in savers.items():
        is_kept = "preview" not in graph[node]["class_type"].lower()
        ranks[node] = samplers_behind[source].bit_count(), is_kept
    highest = max(ranks.values())
    finals = {node: link for node, link in savers.items() if ranks[node] == highest}
    if len({samplers_behind[source] for source, _ in finals.values()}) > 1:
        raise WorkflowError(f"it draws several separate pictures. {SAY_WHICH}{_as_choices(graph, finals)}")
    # Behind the same samplers, what follows only retouches the picture, and a search need not pay for that.
    return min(finals.values(), key=lambda link: nodes_behind[link[0]].bit_count())


def _saved_by(graph: Graph, node: str) -> Link | None:
    if re.search("save|preview", graph[node]["class_type"], re.IGNORECASE):
        for name, link in links(graph, node):
            if name in ("images", "image"):
                return link
    return None


def _savers(graph: Graph) -> dict[str, Link]:
    found = {}
    for node in graph:
        link = _saved_by(graph, node)
        if link:
            found[node] = link
    return found


def _decoders(graph: Graph) -> dict[str, Link]:
    return {node: (node, 0) for node, body in graph.items() if body["class_type"].startswith("VAEDecode")}


def _image_outputs(graph: Graph, object_info: Callable[[], dict[str, Any]]) -> dict[str, Link]:
    """For samplers that decode and save by themselves. Only the server knows which output is their picture."""
    try:
        definitions = object_info()
    except ServerDown:
        return {}
    found = {}
    for node, body in graph.items():
        kinds = definitions.get(body["class_type"], {}).get("output", [])
        if "IMAGE" in kinds:
            found[node] = node, kinds.index("IMAGE")
    return found


def _as_choices(graph: Graph, nodes: Iterable[str], suffix: str = "") -> str:
    return "".join(f"\n  image: {node}{suffix}    # {graph[node]['class_type']}" for node in nodes)
