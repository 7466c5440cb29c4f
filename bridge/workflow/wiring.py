"""Decide where the prompt, the negative and the seed enter a graph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from comfy_nodes.common.errors import WorkflowError

from .graph import (
    RECEPTOR,
    Graph,
    Link,
    Point,
    find_point,
    label,
    links,
    of_class,
    upstream,
    value_at,
)
from .picture import SAY_WHICH, SEED_NAMES, final_picture, is_sampler, named_picture
from .texts import NEGATIVE, POSITIVE, Texts, find_texts, literal

RECEPTOR_INPUTS = ("prompt", "negative", "seed")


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
    """For each point: the user's answer, else a receptor that is in use, else what the links lead to."""
    image = named_picture(graph, overrides.image) if overrides.image else final_picture(graph, object_info)
    needed = upstream(graph, image[0])
    texts = find_texts(needed, image[0])

    positive = _given(needed, overrides.positive, "prompt")
    if positive is None:
        _check_for_one_prompt(needed, texts)
        positive = texts.points[POSITIVE]
    if not positive:
        raise WorkflowError(f"no prompt text leads to the picture. {SAY_WHICH} positive: node.input")
    negative = _given(needed, overrides.negative, "negative")
    if negative is None:
        negative = texts.points[NEGATIVE]
    seed = _given(needed, overrides.seed, "seed")
    if seed is None:
        seed = _seeds(needed)
    return Wiring(positive, [point for point in negative if point not in positive], seed, image)


def ignores_negative(graph: Graph, wiring: Wiring) -> bool:
    needed = upstream(graph, wiring.image[0])
    scales = [literal(graph, body["inputs"]["cfg"]) for body in needed.values() if "cfg" in body["inputs"]]
    return not wiring.negative or 0 < len(scales) == scales.count(1)


def _given(graph: Graph, addresses: Sequence[str] | None, receptor_input: str) -> list[Point] | None:
    if addresses is not None:
        return [find_point(graph, address) for address in addresses]
    used = {link for node in graph for _, link in links(graph, node)}
    slot = RECEPTOR_INPUTS.index(receptor_input)
    return [(node, receptor_input) for node in of_class(graph, RECEPTOR) if (node, slot) in used] or None


def _check_for_one_prompt(graph: Graph, texts: Texts) -> None:
    """Where different texts meet in one sampler, the same prompt in each would change the picture."""
    for owners in texts.by_sampler.values():
        wordings = {str(value_at(graph, point)) for point in owners}
        if len(set(owners.values())) > 1 and len(wordings) > 1:
            choices = ""
            for node, name in texts.points[POSITIVE]:
                opening = str(value_at(graph, (node, name)))[:60]
                choices += f"\n  positive: {node}.{name}    # {label(graph, node)}: {opening!r}"
            raise WorkflowError(f"it combines several prompts, as regional prompting does. {SAY_WHICH}{choices}")


def _seeds(graph: Graph) -> list[Point]:
    """Those of the samplers and noise nodes. Only where there are none, those of any other node."""
    of_samplers, of_others = [], []
    for node, body in graph.items():
        if body["inputs"].get("add_noise") in ("disable", False):
            continue
        points = [_number_behind(graph, (node, name)) for name in SEED_NAMES if name in body["inputs"]]
        if is_sampler(body) or "Noise" in body["class_type"]:
            of_samplers += points
        else:
            of_others += points
    return list(dict.fromkeys(of_samplers or of_others))


def _number_behind(graph: Graph, point: Point) -> Point:
    link = dict(links(graph, point[0])).get(point[1])
    if link:
        for name in ("value", *SEED_NAMES):
            if isinstance(value_at(graph, (link[0], name)), int):
                return link[0], name
    return point
