"""Blank the credentials in the editor's document, which also holds notes, displays and nodes that are switched off."""

import copy
import re
from collections.abc import Callable
from typing import Any

from .. import packs
from ..credentials import MIN_KEY_LENGTH, blanked, credentials_in
from ..definitions import Definitions
from ..graph import Graph, sources
from .conversion import Conversion, convert
from .document import PRIMITIVE, Document, bodies_of, group_members_of, nodes_of
from .widgets import Node

# These properties look random, and tell the editor which pack and which model a node needs.
_IDENTIFIERS = {"ver", "cnr_id", "aux_id", "models", "proxyWidgets", "Node name for S&R", "ue_properties"}
_LONG_WORD = re.compile(r"(?<![\w/+=-])[\w+=-]{20,}+(?!/|\.\w)")  # That is no part of a path.
_AFTER_A_LABEL = re.compile(r"(?i)(\b(?:key|token|password|secret)(?: is |\s*[:=]\s*))(?=\S*\d)\S{6,}")
_WORD_OR_FILE_NAME = re.compile(r"[^\W\d]+|.*\.[a-z]\w{1,10}")


def without_credentials(document: Document, definitions: Definitions, graph: Graph) -> Document:
    """`graph` is the same workflow, which has names for its values even where the server has none."""
    document = copy.deepcopy(document)
    found = convert(document, definitions, switched_off_too=True)
    known = {secret for one in (graph, found.graph) for secrets in credentials_in(one).values() for secret in secrets}
    names = _names_of_places(found, definitions)

    def without_known(value: Any) -> Any:
        return _each_text(value, lambda text: _without(known, text))

    for node in [*nodes_of(document), *group_members_of(document)]:
        saved = node.get("widgets_values") or []
        for key in list(saved) if isinstance(saved, dict) else range(len(saved)):
            name = names.get((id(saved), key))
            value = blanked(name or str(key), without_known(saved[key]))
            saved[key] = (
                value if name else _each_text(value, _in_prose if _holds_no_key(node) else _if_it_could_be_a_key)
            )
        if node.get("title"):
            node["title"] = _in_prose(without_known(node["title"]))
        properties = node.get("properties") or {}
        for name in properties.keys() - _IDENTIFIERS:
            properties[name] = blanked(name, without_known(properties[name]))
    for body in bodies_of(document):
        body |= {part: blanked("", without_known(body[part])) for part in ("groups", "extra") if part in body}
    return document


def _names_of_places(found: Conversion, definitions: Definitions) -> dict[object, str]:
    """The input that each value is saved for. A text box that feeds nothing could be for any."""
    feeding = {source for some in sources(found.graph).values() for source in some}
    names: dict[object, str] = {}
    for node_id, (scope, node) in found.nodes.items():
        if node_id not in found.problems:
            own = scope.widgets(node).places
            kinds = [definitions.kind(node["type"], name) for name in found.graph[node_id]["inputs"]]
            if kinds != ["STRING"] or node_id in feeding:
                names |= {place.identity: name for name, place in own.items()}
    shared = {place.identity: name for (_, name), place in found.places.items() if place.identity not in names}
    own_boxes = {id(node.get("widgets_values")) for _, node in found.nodes.values()}
    return names | {identity: name for identity, name in shared.items() if identity[0] not in own_boxes}


def _holds_no_key(node: Node) -> bool:
    """Its value is a name or a note, and not an input's."""
    return node["type"] in packs.EDITOR_ONLY - {PRIMITIVE}


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _each_text(inner, change) for key, inner in value.items()}
    if isinstance(value, list):
        return [_each_text(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value


def _without(known: set[str], text: str) -> str:
    """A credential is repeated in displays, and on the widgets that a link hides. A short one counts only whole."""
    for secret in known:
        if len(secret) >= MIN_KEY_LENGTH or text.strip() == secret:
            text = text.replace(secret, "")
    return text


def _in_prose(text: str) -> str:
    return _LONG_WORD.sub(lambda word: str(blanked("", word[0])), blanked("", _AFTER_A_LABEL.sub(r"\1", text)))


def _if_it_could_be_a_key(text: str) -> str:
    return _in_prose(text if _WORD_OR_FILE_NAME.fullmatch(text) else blanked("key", text))
