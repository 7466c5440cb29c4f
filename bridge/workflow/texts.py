"""Follow a graph's links from the picture back to the texts that the user typed."""

import re
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from .graph import Graph, Point, downstream, is_link, links, upstream, value_at

POSITIVE, NEGATIVE = "positive", "negative"

_NEGATIVE_NAME = re.compile(r"(^|_)(neg|negative|uncond)(_|$)")
_POSITIVE_NAME = re.compile(r"(^|_)(pos|positive)(_|$)|^cond1$")
_NOT_WORDS = re.compile(
    r"(^|[_.])(model|clip|vae|latents?|images?|pixels|samples|mask|control_?net|sigmas|noise|clip_vision)"
    r"(\d*|_(negative|output|name|\d+))$|^cond2$"
)
_TEXT_NAME = re.compile(
    r"text(_?[a-z0-9])?|(?!system)(\w+_)?prompt(_\w)?|(\w+_)?(positive|negative)(_[gl])?|(wildcard|populated)_text"
    r"|clip_[lg]|t5(xxl)?|llama|bert|mt5xl|qwen\w*"
)
_STRING_NAME = re.compile(rf"{_TEXT_NAME.pattern}|value|string(_?[a-z0-9])?|replace|source|on_(true|false)", re.I)
_PROMPT_START = "<Prompt Start>"
_INSTRUCTIONS = re.compile(r"^\W*you are (an?|the) |system[_ ]prompt|<\|im_start\|>|<prompt start>", re.IGNORECASE)


@dataclass
class Texts:
    points: dict[str, list[Point]] = field(default_factory=lambda: {POSITIVE: [], NEGATIVE: []})
    by_sampler: dict[Point, dict[Point, object]] = field(default_factory=dict)
    """For each positive input of a sampler, the texts that meet in it and their owners. One encoder is one owner."""

    def add(self, polarity: str, point: Point, typed: list[Point], sampler_input: Point) -> None:
        """Note the texts that were typed behind one input. Of a negative, only the longest is replaced."""
        if polarity == NEGATIVE:
            self.points[NEGATIVE].append(typed[0])
            return
        self.points[POSITIVE] += typed
        owners = self.by_sampler.setdefault(sampler_input, {})
        for piece in typed:
            owners[piece] = piece[0] if piece == point else piece


def find_texts(graph: Graph, last_node: str) -> Texts:
    """Walk back from the picture. A step knows its side, if any, and the input at which it took that side."""
    texts = Texts()
    sideless: list[Point] = []
    visited = set()
    waiting: deque[tuple[str, str | None, Point | None]] = deque([(last_node, None, None)])
    while waiting:
        step = node, polarity, sampler_input = waiting.popleft()
        # A zeroed conditioning says nothing. Walking on would reach the positive text as the negative.
        if step in visited or graph[node]["class_type"] == "ConditioningZeroOut":
            continue
        visited.add(step)
        for name, value in _live_inputs(graph, node).items():
            side = _polarity_of(name, polarity)
            if polarity and side and side != polarity:
                continue  # A node that carries both: only our side leads to this output.
            start = sampler_input or (node, name)
            typed = _typed_texts(graph, (node, name), side)
            if typed and side:
                texts.add(side, (node, name), typed, start)
            elif typed:
                sideless.append(typed[0])
            elif is_link(value) and value[0] in graph:
                waiting.append((value[0], side, start if side else None))
    # A hosted model has no conditioning: its node takes a plain prompt.
    positive = list(dict.fromkeys(texts.points[POSITIVE] or sideless[:1]))
    negative = [point for point in dict.fromkeys(texts.points[NEGATIVE]) if point not in positive]
    texts.points = {POSITIVE: positive, NEGATIVE: negative}
    return texts


def find_rewriters(graph: Graph, last_node: str, prompts: list[Point]) -> list[str]:
    """The language models through which a prompt passes on its way to the picture, unless they are switched off."""
    live = {node: body | {"inputs": _live_inputs(graph, node)} for node, body in graph.items()}
    live = upstream(live, last_node)
    on_the_way = downstream(live, *(node for node, _ in prompts if node in live))
    return [node for node, body in on_the_way.items() if body["class_type"].startswith("TextGenerate")]


def literal(graph: Graph, value: Any) -> Any:
    """A value seen through primitive nodes and switches, or None where only running the graph can tell."""
    switches: list[dict[str, Any]] = []  # Those whose own setting is being followed, the innermost last.
    while is_link(value) or switches:
        if not is_link(value):
            side = "on_true" if value else "on_false"
            inputs = switches.pop()
            value = inputs.get(side) if value in (True, False) else None
            continue
        inputs = graph.get(value[0], {}).get("inputs", {})
        if "on_true" in inputs:
            switches.append(inputs)
            value = inputs.get("switch")
        else:
            value = inputs.get("value") if len(inputs) == 1 else None
    return value


def _polarity_of(name: str, inherited: str | None) -> str | None:
    if _NOT_WORDS.search(name):
        return None
    if _NEGATIVE_NAME.search(name):
        return NEGATIVE
    if _POSITIVE_NAME.search(name) or (name == "conditioning" and not inherited):
        return POSITIVE
    return inherited


def _live_inputs(graph: Graph, node: str) -> dict[str, Any]:
    """A node's inputs, less the side of a switch that is off."""
    inputs = graph[node]["inputs"]
    off = {True: "on_false", False: "on_true"}.get(literal(graph, inputs.get("switch")))
    return {name: value for name, value in inputs.items() if name != off}


def system_prefix(text: object) -> str:
    """The instructions that some models expect in front of a prompt, where they share its text box."""
    if not isinstance(text, str) or _PROMPT_START not in text:
        return ""
    return f"{text.partition(_PROMPT_START)[0]}{_PROMPT_START} "


def _typed_texts(graph: Graph, point: Point, polarity: str | None) -> list[Point]:
    """The literals behind a text input, longest first. None where it is a conditioning that merely has such a name."""
    value = value_at(graph, point)
    if not _TEXT_NAME.fullmatch(point[1]):
        return []
    if not is_link(value):
        return [point] if isinstance(value, str) else []
    if point[1] in (POSITIVE, NEGATIVE) and "loader" not in graph[point[0]]["class_type"].lower():
        return []
    # A system prefix or an LLM's instructions stay. So does a suffix typed on a joining node, if a text box feeds it.
    found = _pieces(graph, value[0])
    # One node may hold both texts.
    on_our_side = [piece for piece in found if bool(_NEGATIVE_NAME.search(piece[1])) == (polarity == NEGATIVE)]
    texts = {piece: value_at(graph, piece) for piece in on_our_side or found}
    prompts = [piece for piece, text in texts.items() if not _is_only_instructions(text)]
    in_text_boxes = [piece for piece in prompts if not any(links(graph, piece[0]))]
    own = in_text_boxes or prompts
    filled = [piece for piece in own if texts[piece].strip()]
    return sorted(filled, key=lambda piece: -len(texts[piece])) or own[:1] or [point]


def _is_only_instructions(text: str) -> bool:
    return bool(_INSTRUCTIONS.search(text)) and not text.partition(_PROMPT_START)[2].strip()


def _pieces(graph: Graph, last_node: str) -> list[Point]:
    """The typed texts that a node joins or passes on, in the order of its inputs."""
    pieces, visited = [], set()
    waiting = _string_inputs(graph, last_node)[::-1]
    while waiting:
        point = waiting.pop()
        value = value_at(graph, point)
        if is_link(value) and value[0] not in visited:
            visited.add(value[0])
            waiting += _string_inputs(graph, value[0])[::-1]
        elif isinstance(value, str) and point[1] != "replace":
            pieces.append(point)
    return pieces


def _string_inputs(graph: Graph, node: str) -> list[Point]:
    if node not in graph:
        return []
    inputs = _live_inputs(graph, node)
    names = [name for name in inputs if _STRING_NAME.fullmatch(name)]
    # Where a text is put into a template, the template is not the user's prompt.
    if _brings_text(graph, inputs.get("replace")) and isinstance(literal(graph, inputs.get("string")), str):
        names.remove("string")
    return [(node, name) for name in names]


def _brings_text(graph: Graph, value: Any) -> bool:
    if not is_link(value) or value[0] not in graph:
        return False
    inputs = _live_inputs(graph, value[0])
    return any(_STRING_NAME.fullmatch(name) and isinstance(inner, str | list) for name, inner in inputs.items())
