"""A wired workflow, and the graphs made from it. The user's own graph is never changed."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from comfy_nodes.common.errors import WorkflowError

from ..request import Request
from .credentials import credentials_in, without_credentials
from .files import load_graph
from .graph import (
    JUDGE,
    RECEPTOR,
    Graph,
    Point,
    digest,
    downstream,
    find_point,
    in_running_order,
    is_link,
    label,
    links,
    of_class,
    upstream,
    value_at,
)
from .texts import find_rewriters, literal, system_prefix
from .wiring import RECEPTOR_INPUTS, Overrides, Wiring, find_wiring, ignores_negative

RECEPTOR_ID, REFERENCE_ID, JUDGE_ID, PICTURE_ID = "calib_prompt", "calib_reference", "calib_judge", "calib_picture"
_SPELLED_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def judge_inputs(graph: Graph) -> dict[str, Any]:
    """What is typed on the graph's own judge node, if it has one."""
    for node in of_class(graph, JUDGE):
        return {name: value for name, value in graph[node]["inputs"].items() if not is_link(value)}
    return {}


@dataclass(frozen=True)
class Workflow:
    name: str
    graph: Graph
    wiring: Wiring
    rewriters: Sequence[str] = ()
    """Nodes that would put other words in place of ours. Every graph that we make goes round them."""

    @classmethod
    def load(cls, path: Path, object_info: Callable[[], dict[str, Any]], overrides: Overrides | None = None) -> Self:
        graph = load_graph(path, object_info)
        try:
            in_running_order(graph)  # Refuses a loop, before anything follows one.
            wiring = find_wiring(graph, overrides or Overrides(), object_info)
            return cls(path.name, graph, wiring, find_rewriters(graph, wiring.image[0], wiring.positive))
        except WorkflowError as error:
            raise WorkflowError(f"{path}: {error}") from None

    def with_checkpoint(self, checkpoint: str) -> Self:
        loaders = [node for node, body in self.needed.items() if "ckpt_name" in body["inputs"]]
        if len(loaders) != 1:
            raise WorkflowError(f"--checkpoint needs one checkpoint loader, and {self.name} has {len(loaders)}.")
        return replace(self, graph=self._with_inputs({f"{loaders[0]}.ckpt_name": checkpoint}))

    def to_dict(self) -> dict[str, Any]:
        """For storing, so without credentials."""
        return asdict(self._shareable)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        points = {key: [tuple(point) for point in data["wiring"][key]] for key in ("positive", "negative", "seed")}
        wiring = Wiring(**points, image=tuple(data["wiring"]["image"]))
        return cls(data["name"], data["graph"], wiring, data.get("rewriters", ()))

    @cached_property
    def needed(self) -> Graph:
        return upstream(self.graph, self.wiring.image[0])

    @property
    def prompt(self) -> str:
        """The workflow's own prompt; the longest, where encoders hold several."""
        texts = (value_at(self.graph, point) for point in self.wiring.positive)
        longest = max((text for text in texts if isinstance(text, str)), key=len, default="")
        return longest[len(system_prefix(longest)) :]

    @property
    def judge_id(self) -> str:
        return next(iter(of_class(self.graph, JUDGE)), JUDGE_ID)

    @property
    def reference_name(self) -> str | None:
        """The file of the LoadImage behind the judge's reference, or of the workflow's only LoadImage."""
        graph = self.graph
        if self.judge_id in graph and (link := dict(links(graph, self.judge_id)).get("reference_image")):
            graph = upstream(graph, link[0])
        names = {literal(graph, value_at(graph, (node, "image"))) for node in of_class(graph, "LoadImage")}
        return names.pop() if len(names) == 1 else None

    @property
    def credential_inputs(self) -> list[str]:
        return [".".join(point) for point in credentials_in(self.graph)]

    def summary(self) -> str:
        def listed(points: list[Point]) -> str:
            return ", ".join(map(".".join, points)) or "none"

        wiring = self.wiring
        return (
            f"prompt {listed(wiring.positive)}; negative {listed(wiring.negative)}; seed {listed(wiring.seed)}; "
            f"picture from {label(self.graph, wiring.image[0])}"
        )

    def warnings(self, words: str, *, has_negative: bool) -> list[str]:
        """What the user would not expect. `words` is all that the new prompts can say."""
        found = []
        if has_negative and ignores_negative(self.graph, self.wiring):
            reason = "its cfg is 1" if self.wiring.negative else "it has no negative text"
            found.append(f"{self.name} ignores negatives: {reason}.")
        tokens = re.findall(r"<(?:lora|lyco|hypernet):[^>]+>|embedding:[^\s,:)]+", self.prompt)
        if lost := [token for token in dict.fromkeys(tokens) if token not in words]:
            found.append(f"The prompt in {self.name} held {', '.join(lost)}. Add that to yours to keep its effect.")
        for node in self.rewriters:
            found.append(f"{label(self.graph, node)} would rewrite the prompt, so it is left out, in the results too.")
        if not self.wiring.seed:
            found.append(f"{self.name} has no seed to set, so renders may differ by chance.")
        return found

    def fingerprint(self, *, sets_negative: bool) -> str:
        """Changes with whatever shapes the picture, other than the texts and the seed that a study replaces."""
        blank = Request("", "" if sets_negative else None, 0)
        return digest(self._shareable.plain(blank), self.wiring.image)

    def check_inputs(self, request: Request) -> None:
        """Raise unless each of the request's node inputs reaches the picture, and leaves its other values alone."""
        points = {address: find_point(self.needed, address) for address in request.inputs}
        graph = self._with_values(request)
        reached, secret = upstream(graph, self.wiring.image[0]), credentials_in(graph)
        for address, point in points.items():
            if list(points.values()).count(point) > 1:
                raise WorkflowError(f"{address} is set by two knobs. Keep one.")
            if point in secret:
                raise WorkflowError(f"{address} holds a credential, which a study would store. Remove its knob.")
            if key := self._clash(point, request, reached):
                raise WorkflowError(
                    f"{address} is where the study puts its own {key}, so a knob cannot set it too. "
                    f"Remove the knob, or leave that input out of the wiring, as in `wiring: {{{key}: []}}`."
                )
            if point[0] not in reached:
                raise WorkflowError(
                    f"{address} does not reach the picture once the other values are set. Remove its knob."
                )

    def plain(self, request: Request) -> Graph:
        """The whole workflow with the request's values, and without our nodes."""
        graph = self._with_values(request)
        for node in graph:
            for name, (source, slot) in list(links(graph, node)):
                if graph[source]["class_type"] == RECEPTOR:
                    graph[node]["inputs"][name] = value_at(graph, (source, RECEPTOR_INPUTS[slot]))
        ours = [*of_class(graph, JUDGE), *of_class(graph, RECEPTOR)]
        # What serves only the judge goes too, and so does what the judge feeds.
        helpers = upstream(graph, *ours).keys() - self.needed.keys()
        return upstream(graph, *(graph.keys() - helpers - downstream(graph, *ours).keys()))

    def to_keep(self, request: Request) -> Graph:
        """The plain workflow for exporting: without credentials, and sure to save its picture."""
        graph, image = self._shareable.plain(request), list(self.wiring.image)
        if not any(image in body["inputs"].values() for body in graph.values()):
            inputs = {"images": image, "filename_prefix": "calibrated"}
            graph[PICTURE_ID] = {"class_type": "SaveImage", "inputs": inputs}
        return graph

    def to_render(self, request: Request) -> Graph:
        """For a server without our pack: only what the picture needs, shown in a preview that fills no folder."""
        return upstream(self.plain(request) | self._preview(), PICTURE_ID)

    def to_render_and_judge(self, request: Request, reference_name: str, settings: Mapping[str, str]) -> Graph:
        """Receptor in front, preview and judge behind. `settings` override the inputs of the workflow's judge."""
        graph = self._with_inputs(request.inputs)
        receptors = of_class(self.needed, RECEPTOR) or [RECEPTOR_ID]
        graph.setdefault(receptors[0], {"class_type": RECEPTOR, "inputs": {"prompt": "", "negative": "", "seed": 0}})
        for key, points, value in self._values(request):
            slot = ("positive", "negative", "seed").index(key)
            for node, name in points:
                graph[node]["inputs"][name] = [receptors[0], slot]
            for receptor in receptors:
                graph[receptor]["inputs"][RECEPTOR_INPUTS[slot]] = value
                graph[receptor]["inputs"].pop("source_file", None)  # It would override the request.
        pictures = {"reference_image": [REFERENCE_ID, 0], "generated_image": list(self.wiring.image)}
        graph[REFERENCE_ID] = {"class_type": "LoadImage", "inputs": {"image": reference_name}}
        graph[self.judge_id] = {"class_type": JUDGE, "inputs": judge_inputs(self.graph) | dict(settings) | pictures}
        return upstream(graph | self._unrewritten(request) | self._preview(), PICTURE_ID, self.judge_id)

    @cached_property
    def _shareable(self) -> Self:
        return replace(self, graph=without_credentials(self.graph, self.wiring.image[0]))

    def _clash(self, point: Point, request: Request, reached: Graph) -> str | None:
        """The key in the wiring whose value would overwrite this input, or be cut off by setting it."""
        link = dict(links(self.graph, point[0])).get(point[1])
        cut_off = upstream(self.graph, link[0]).keys() - reached.keys() if link else set()
        for key, wired, _ in self._values(request):
            if point in wired or any(node in cut_off for node, _ in wired):
                return key
        return None

    def _preview(self) -> Graph:
        return {PICTURE_ID: {"class_type": "PreviewImage", "inputs": {"images": list(self.wiring.image)}}}

    def _values(self, request: Request) -> list[tuple[str, list[Point], Any]]:
        """What the request sets: the key in the wiring, its points, and the value behind any system prefix."""
        values = []
        for key, value in (("positive", request.prompt), ("negative", request.negative), ("seed", request.seed)):
            points = getattr(self.wiring, key)
            if points and value is not None:
                prefix = system_prefix(value_at(self.graph, points[0]))
                values.append((key, points, f"{prefix}{value}" if prefix else value))
        return values

    def _with_values(self, request: Request) -> Graph:
        graph = self._with_inputs(request.inputs)
        for _, points, value in self._values(request):
            for node, name in points:
                graph[node]["inputs"][name] = value
        return graph | self._unrewritten(request)

    def _unrewritten(self, request: Request) -> Graph:
        """A text box in each rewriter's place, so that what follows it stays as it is."""
        box = "PrimitiveStringMultiline"
        return {node: {"class_type": box, "inputs": {"value": request.prompt}} for node in self.rewriters}

    def _with_inputs(self, inputs: Mapping[str, str | float]) -> Graph:
        graph = {node: body | {"inputs": dict(body["inputs"])} for node, body in self.graph.items()}
        for address, value in inputs.items():
            node, name = point = find_point(self.needed, address)
            graph[node]["inputs"][name] = _like(literal(self.graph, value_at(graph, point)), value, address)
        return graph


def _like(old: Any, new: str | float, address: str) -> Any:
    """Options are text; a node's input keeps the kind of value that it had."""
    if not isinstance(new, str) or not isinstance(old, int | float):
        return new
    try:
        if isinstance(old, bool):
            return _SPELLED_FLAGS[new.lower()]
        return int(new) if new.lstrip("-").isdigit() else float(new)
    except (KeyError, ValueError):
        raise WorkflowError(f"{address} takes a value like {old}, not {new!r}. Change that option.") from None
