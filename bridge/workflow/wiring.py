"""Decide where the prompt, the negative and the seed enter a graph, and where the picture leaves it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from comfy_nodes.common.errors import ServerDown, WorkflowError

from .graph import (
    JUDGE,
    RECEPTOR,
    Graph,
    Link,
    Point,
    ancestry,
    find_nodes,
    find_point,
    label,
    links,
    of_class,
    upstream,
    value_at,
)
from .texts import NEGATIVE, POSITIVE, Texts, find_texts, literal

RECEPTOR_INPUTS = ("prompt", "negative", "seed")
_SEED_NAMES = ("seed", "noise_seed")
_SAY_SO = "Say which under `wiring:` in the space file, or with agent-bridge's --wire:"


@dataclass(frozen=True)
class Overrides:
    """The user's own answers: `node.input` for texts and seeds; `node` or `node.slot` for the picture."""

    positive: Sequence[str] | None = None
    negative: Sequence[str] | None = None
    seed: Sequence[str] | None = None
    image: str | None = None


@dataclass(frozen=True)
class Wiring:
    positive: list[Point]
    negative: list[Point]
    seed: list[Point]
    image: Link


def find_wiring(graph: Graph, overrides: Overrides, object_info: Callable[[], dict[str, Any]]) -> Wiring:
    image = _named_image(graph, overrides.image) if overrides.image else _final_image(graph, object_info)
    needed = upstream(graph, image[0])
    texts = find_texts(needed, image[0])

    def points(given: Sequence[str] | None, slot: int, found: Callable[[], list[Point]]) -> list[Point]:
        if given is not None:
            return [find_point(needed, address) for address in given]
        used = {link for node in needed for _, link in links(needed, node)}
        return [(node, RECEPTOR_INPUTS[slot]) for node in of_class(needed, RECEPTOR) if (node, slot) in used] or found()

    positive = points(overrides.positive, 0, lambda: _one_prompt(needed, texts))
    negative = points(overrides.negative, 1, lambda: texts.points[NEGATIVE])
    if not positive:
        raise WorkflowError(f"no prompt text leads to the picture. {_SAY_SO} positive: node.input")
    seed = points(overrides.seed, 2, lambda: _seeds(needed))
    return Wiring(positive, [point for point in negative if point not in positive], seed, image)


def ignores_negative(graph: Graph, wiring: Wiring) -> bool:
    needed = upstream(graph, wiring.image[0])
    scales = [literal(graph, body["inputs"]["cfg"]) for body in needed.values() if "cfg" in body["inputs"]]
    return not wiring.negative or (bool(scales) and all(scale == 1 for scale in scales))


def _is_sampler(body: dict[str, Any]) -> bool:
    inputs = body["inputs"].keys()
    return "guider" in inputs or bool(inputs & _SEED_NAMES and inputs & {"steps", "sigmas", "latent_image"})


def _saved_image(graph: Graph, node: str) -> Link | None:
    if re.search("save|preview", graph[node]["class_type"], re.IGNORECASE):
        return next((link for name, link in links(graph, node) if name in ("images", "image")), None)
    return None


def _named_image(graph: Graph, address: str) -> Link:
    name, _, slot = address.rpartition(".") if re.search(r"\.\d+$", address) else (address, "", "")
    if len(nodes := find_nodes(graph, name)) != 1:
        raise WorkflowError(f"wiring.image: {address} names {len(nodes)} nodes. Give a node's id, or id.slot.")
    return (None if slot else _saved_image(graph, nodes[0])) or (nodes[0], int(slot or 0))


def _final_image(graph: Graph, object_info: Callable[[], dict[str, Any]]) -> Link:
    for judge in of_class(graph, JUDGE):
        if link := dict(links(graph, judge)).get("generated_image"):
            return link
    samplers = [node for node, body in graph.items() if _is_sampler(body)]
    savers = _saved_images(graph) or _unsaved_images(graph, object_info)
    if not savers:
        choices = "".join(f"\n  image: {node}.<slot>    # {graph[node]['class_type']}" for node in samplers)
        raise WorkflowError(f"no Save Image node shows which output is the picture. Add one. Or: {_SAY_SO}{choices}")
    samplers_behind, nodes_behind = ancestry(graph, samplers), ancestry(graph, graph)

    ranks = {}
    for node, (source, _) in savers.items():
        is_kept = "preview" not in graph[node]["class_type"].lower()
        ranks[node] = samplers_behind[source].bit_count(), is_kept
    highest = max(ranks.values())
    finals = {node: link for node, link in savers.items() if ranks[node] == highest}
    if len({samplers_behind[source] for source, _ in finals.values()}) > 1:
        choices = "".join(f"\n  image: {node}    # {graph[node]['class_type']}" for node in finals)
        raise WorkflowError(f"it draws several separate pictures. {_SAY_SO}{choices}")
    # Behind the same samplers, what follows only retouches the picture, and a search need not pay for that.
    return min(finals.values(), key=lambda link: nodes_behind[link[0]].bit_count())


def _saved_images(graph: Graph) -> dict[str, Link]:
    return {node: link for node in graph if (link := _saved_image(graph, node))}


def _unsaved_images(graph: Graph, object_info: Callable[[], dict[str, Any]]) -> dict[str, Link]:
    """For a graph with no saver, or with samplers that save by themselves."""
    if decoders := {node: (node, 0) for node, body in graph.items() if body["class_type"].startswith("VAEDecode")}:
        return decoders
    try:
        definitions = object_info()
    except ServerDown:
        return {}
    outputs = {node: definitions.get(body["class_type"], {}).get("output", []) for node, body in graph.items()}
    return {node: (node, kinds.index("IMAGE")) for node, kinds in outputs.items() if "IMAGE" in kinds}


def _one_prompt(graph: Graph, texts: Texts) -> list[Point]:
    """All the positives, unless different texts meet in one sampler: one prompt in each would change the picture."""
    for meeting in texts.by_sampler.values():
        if len(set(meeting.values())) > 1 and len({str(value_at(graph, point)) for point in meeting}) > 1:
            choices = "".join(
                f"\n  positive: {node}.{name}    # {label(graph, node)}: {str(value_at(graph, (node, name)))[:60]!r}"
                for node, name in texts.points[POSITIVE]
            )
            raise WorkflowError(f"it combines several prompts, as regional prompting does. {_SAY_SO}{choices}")
    return texts.points[POSITIVE]


def _seeds(graph: Graph) -> list[Point]:
    every = [(node, name) for node, body in graph.items() for name in _SEED_NAMES if name in body["inputs"]]
    noisy = [point for point in every if graph[point[0]]["inputs"].get("add_noise") not in ("disable", False)]
    sampling = [point for point in noisy if _is_sampler(graph[point[0]]) or "Noise" in graph[point[0]]["class_type"]]
    return list(dict.fromkeys(_number_behind(graph, point) for point in sampling or noisy))


def _number_behind(graph: Graph, point: Point) -> Point:
    if source := dict(links(graph, point[0])).get(point[1]):
        for name in ("value", *_SEED_NAMES):
            if isinstance(value_at(graph, (source[0], name)), int):
                return source[0], name
    return point
