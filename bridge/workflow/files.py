"""Read a workflow from API JSON, the editor's JSON, or a PNG or WebP that ComfyUI saved."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PIL import Image

from comfy_nodes.common.errors import WorkflowError
from comfy_nodes.nodes import NODE_CLASS_MAPPINGS

from .editor import convert
from .graph import Graph, is_link

MAX_MEGABYTES = 100
MAX_NODES = 5000
# Known here too, so that a workflow which holds them can run on a server without the pack.
_OUR_NODES = {name: {"input": node.INPUT_TYPES()} for name, node in NODE_CLASS_MAPPINGS.items()}
_HOW_TO_SAVE = "In ComfyUI choose Workflow > Export, or use a PNG that ComfyUI saved."


def load_graph(path: Path, object_info: Callable[[], dict[str, Any]]) -> Graph:
    """`object_info` is called only for the editor's format, whose values are named by the server alone."""
    document = _read(path)
    if isinstance(document, dict) and isinstance(document.get("nodes"), list):
        try:
            document = convert(document, _OUR_NODES | object_info(), MAX_NODES)
        except (KeyError, IndexError, TypeError, AttributeError, ValueError, RecursionError) as error:
            raise WorkflowError(
                f"{path} is damaged ({error!r}). Open it in ComfyUI and choose Export (API)."
            ) from error
    nodes = _api_nodes(document)
    if not any("inputs" in body for body in nodes.values()):
        raise WorkflowError(f"{path} is not a ComfyUI workflow. {_HOW_TO_SAVE}")
    if len(nodes) > MAX_NODES:
        raise WorkflowError(f"{path} has over {MAX_NODES} nodes. Remove those that the picture does not need.")
    return {node: _clean(path, node, body) for node, body in nodes.items()}


def _api_nodes(document: Any) -> dict[str, dict[str, Any]]:
    """The nodes of a bare graph, or of a whole request to /prompt."""
    if not isinstance(document, dict):
        return {}
    inner = document.get("prompt")
    if isinstance(inner, dict) and inner and "class_type" not in inner:
        document = inner
    return {node: body for node, body in document.items() if isinstance(body, dict)}


def _read(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_MEGABYTES * 1e6:
            raise WorkflowError(f"{path} is over {MAX_MEGABYTES} MB. {_HOW_TO_SAVE}")
        is_picture = path.suffix.lower() in (".png", ".webp", ".jpg", ".jpeg")
        return json.loads(_embedded(path) if is_picture else path.read_bytes())
    except OSError as error:
        raise WorkflowError(f"{path} cannot be read ({error.strerror or error}). Check the path.") from None
    except (ValueError, RecursionError, Image.DecompressionBombError) as error:
        raise WorkflowError(f"{path} is not valid JSON ({error}). {_HOW_TO_SAVE}") from None


def _embedded(path: Path) -> str:
    with Image.open(path) as picture:
        texts = dict(picture.info)
        for tag in picture.getexif().values():  # A WebP has them here, as `prompt:{...}`.
            key, _, value = str(tag).partition(":")
            texts.setdefault(key.lower(), value)
    text = texts.get("prompt") or texts.get("workflow")
    if text:
        return str(text)
    raise WorkflowError(f"{path} holds no workflow; editors and websites strip it. {_HOW_TO_SAVE}")


def _clean(path: Path, node: str, body: dict[str, Any]) -> dict[str, Any]:
    """Only what ComfyUI needs. A saved `is_changed` would make it serve stale pictures."""
    if not isinstance(body.get("class_type"), str) or not isinstance(body.get("inputs", {}), dict):
        raise WorkflowError(
            f"{path}: node {node} has no class_type or inputs. That happens when a workflow is exported while one "
            "of its node packs is missing. Install the pack and export again."
        )
    cleaned = {"class_type": body["class_type"], "inputs": dict(body.get("inputs", {}))}
    for name, value in cleaned["inputs"].items():
        if is_link(value):
            cleaned["inputs"][name] = [str(value[0]), value[1]]
    if isinstance(body.get("_meta"), dict):
        cleaned["_meta"] = body["_meta"]
    return cleaned
