"""A wired workflow, and the graphs made from it. The user's own graph is never changed."""

import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from ..errors import WorkflowError
from .files import load_graph
from .graph import (
    JUDGE,
    RECEPTOR,
    Graph,
    Point,
    digest,
    find_point,
    is_link,
    label,
    links,
    of_class,
    upstream,
    value_at,
)
from .texts import literal, system_prefix
from .wiring import RECEPTOR_INPUTS, Overrides, Wiring, find_wiring, ignores_negative

RECEPTOR_ID, REFERENCE_ID, JUDGE_ID, PICTURE_ID = "calib_prompt", "calib_reference", "calib_judge", "calib_picture"


@dataclass(frozen=True)
class Request:
    """One picture to draw. A negative or a seed of None keeps the workflow's own."""

    prompt: str
    negative: str | None = None
    seed: int | None = None
    inputs: Mapping[str, str | float] = field(default_factory=dict)
    run_tag: str = ""


@dataclass(frozen=True)
class Workflow:
    name: str
    graph: Graph
    wiring: Wiring

    @classmethod
    def load(cls, path: Path, object_info: Callable[[], dict[str, Any]], overrides: Overrides | None = None) -> Self:
        graph = load_graph(path, object_info)
        try:
            return cls(path.name, graph, find_wiring(graph, overrides or Overrides(), object_info))
        except WorkflowError as error:
            raise WorkflowError(f"{path}: {error}") from None
        except RecursionError:
            raise WorkflowError(f"{path}: its links form a loop. Open it in ComfyUI and remove one.") from None

    def with_checkpoint(self, checkpoint: str) -> Self:
        loaders = [node for node, body in self.needed.items() if "ckpt_name" in body["inputs"]]
        if len(loaders) != 1:
            raise WorkflowError(f"--checkpoint needs one checkpoint loader, and {self.name} has {len(loaders)}.")
        return replace(self, graph=self._copy(Request("", inputs={f"{loaders[0]}.ckpt_name": checkpoint})))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        points = {key: [tuple(point) for point in data["wiring"][key]] for key in ("positive", "negative", "seed")}
        return cls(data["name"], data["graph"], Wiring(**points, image=tuple(data["wiring"]["image"])))

    @property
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
    def judge_inputs(self) -> dict[str, Any]:
        return dict(self.graph.get(self.judge_id, {}).get("inputs", {}))

    @property
    def reference_name(self) -> str | None:
        """The file of the LoadImage behind the judge's reference, or of the workflow's only LoadImage."""
        link = self.judge_inputs.get("reference_image")
        graph = upstream(self.graph, link[0]) if link and link[0] in self.graph else self.graph
        names = {literal(graph, value_at(graph, (node, "image"))) for node in of_class(graph, "LoadImage")}
        return names.pop() if len(names) == 1 else None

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
        if not self.wiring.seed:
            found.append(f"{self.name} has no seed to set, so renders may differ by chance.")
        return found

    def fingerprint(self, *, sets_negative: bool) -> str:
        """Changes with whatever shapes the picture, other than the texts and the seed that a study replaces."""
        return digest(self.plain(Request("", "" if sets_negative else None, 0)), self.wiring.image)

    def plain(self, request: Request) -> Graph:
        """The whole workflow with the request's values, and without our nodes."""
        graph = self._copy(request)
        for points, value in self._values(request):
            for node, name in points:
                graph[node]["inputs"][name] = value
        for node in graph:
            for name, (source, slot) in list(links(graph, node)):
                if graph[source]["class_type"] == RECEPTOR:
                    graph[node]["inputs"][name] = value_at(graph, (source, RECEPTOR_INPUTS[slot]))
        ours = {*of_class(graph, JUDGE), *of_class(graph, RECEPTOR)}
        if not ours:
            return graph
        # What serves only the judge goes too, and so does what the judge feeds.
        helpers = upstream(graph, *ours).keys() - self.needed.keys()
        ends = [node for node in graph if node not in helpers and not ours & upstream(graph, node).keys()]
        return upstream(graph, *ends)

    def to_keep(self, request: Request) -> Graph:
        """The plain workflow, sure to save its picture."""
        graph, image = self.plain(request), list(self.wiring.image)
        if not any(image in body["inputs"].values() for body in graph.values()):
            graph[PICTURE_ID] = {
                "class_type": "SaveImage",
                "inputs": {"images": image, "filename_prefix": "calibrated"},
            }
        return graph

    def to_render(self, request: Request) -> Graph:
        """For a server without our pack: only what the picture needs, shown in a preview that fills no folder."""
        return upstream(self.plain(request) | self._preview(), PICTURE_ID)

    def to_render_and_judge(self, request: Request, judge: Graph) -> Graph:
        """Receptor in front, preview and judge behind. `judge` comes from `judge_nodes`."""
        graph = self._copy(request)
        receptors = of_class(self.needed, RECEPTOR) or [RECEPTOR_ID]
        graph.setdefault(receptors[0], {"class_type": RECEPTOR, "inputs": {"prompt": "", "negative": "", "seed": 0}})
        for points, value in self._values(request):
            slot = (self.wiring.positive, self.wiring.negative, self.wiring.seed).index(points)
            for node, name in points:
                graph[node]["inputs"][name] = [receptors[0], slot]
            for receptor in receptors:
                graph[receptor]["inputs"][RECEPTOR_INPUTS[slot]] = value
                graph[receptor]["inputs"].pop("source_file", None)  # It would override the request.
        return upstream(graph | self._preview() | judge, PICTURE_ID, self.judge_id)

    def judge_nodes(self, reference: str, settings: Mapping[str, Any], picture: str | None = None) -> Graph:
        """The judge and its loaders. It looks at the uploaded `picture`, or else at what the workflow draws."""
        own = {name: value for name, value in self.judge_inputs.items() if not is_link(value)}
        images = {"reference_image": [REFERENCE_ID, 0], "generated_image": list(self.wiring.image)}
        nodes: Graph = {REFERENCE_ID: {"class_type": "LoadImage", "inputs": {"image": reference}}}
        if picture:
            nodes[PICTURE_ID] = {"class_type": "LoadImage", "inputs": {"image": picture}}
            images["generated_image"] = [PICTURE_ID, 0]
        return nodes | {self.judge_id: {"class_type": JUDGE, "inputs": own | dict(settings) | images}}

    def _preview(self) -> Graph:
        return {PICTURE_ID: {"class_type": "PreviewImage", "inputs": {"images": list(self.wiring.image)}}}

    def _values(self, request: Request) -> list[tuple[list[Point], Any]]:
        wiring = self.wiring
        pairs = (wiring.positive, request.prompt), (wiring.negative, request.negative), (wiring.seed, request.seed)
        given = [(points, value) for points, value in pairs if points and value is not None]
        prefixes = [system_prefix(value_at(self.graph, points[0])) for points, _ in given]
        return [(points, prefix + str(v) if prefix else v) for (points, v), prefix in zip(given, prefixes, strict=True)]

    def _copy(self, request: Request) -> Graph:
        graph = {node: body | {"inputs": dict(body["inputs"])} for node, body in self.graph.items()}
        for address, value in request.inputs.items():
            point = find_point(self.needed, address)
            graph[point[0]]["inputs"][point[1]] = _like(literal(self.graph, value_at(graph, point)), value, address)
        return graph


def _like(old: Any, new: str | float, address: str) -> Any:
    """Options are text; a node's input keeps the kind of value that it had."""
    if not isinstance(new, str) or not isinstance(old, int | float):
        return new
    try:
        if isinstance(old, bool):
            return {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}[new.lower()]
        return int(new) if new.lstrip("-").isdigit() else float(new)
    except (KeyError, ValueError):
        raise WorkflowError(f"{address} takes a value like {old}, not {new!r}. Change that option.") from None
