"""A wired workflow, and the graphs made from it. The user's own graph is never changed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from comfy_nodes.common.errors import WiringQuestion, WorkflowError

from ..request import Request
from . import packs
from .credentials import credentials_in, without_credentials
from .definitions import Definitions
from .editor.document import Document
from .editor.form import EditorForm
from .editor.rewriting import with_values_of
from .file_names import respelled
from .files import Source, read_workflow
from .graph import (
    JUDGE,
    RECEPTOR,
    Graph,
    Point,
    digest,
    downstream,
    find_point,
    is_link,
    links,
    of_class,
    upstream,
    value_at,
)
from .wiring import RECEPTOR_INPUTS, Overrides, Wiring, literal, survey, system_prefix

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
    reads_lora_tags: bool = False
    notes: Sequence[str] = ()
    definitions: Definitions = field(default_factory=Definitions, compare=False)
    document: Document | None = None
    """The editor's own form of it, where the user gave one."""

    @classmethod
    def load(
        cls,
        path: Source,
        object_info: Callable[[], dict[str, Any]],
        overrides: Overrides | None = None,
        *,
        needs_server: bool = False,
    ) -> Self:
        """Without a server, an API graph is wired by its names alone: enough to look at, but not to render from."""
        file = read_workflow(path, object_info, needs_server=needs_server)
        try:
            found = survey(file.graph, overrides or Overrides(), file.definitions)
        except WorkflowError as error:
            file.check_nodes(path, file.unreadable_sources())  # A question about a misread graph is no use.
            if isinstance(error, WiringQuestion):
                raise WiringQuestion(error.reason, error.key, error.choices, str(path)) from None
            raise WorkflowError(f"{path}: {error}") from None
        workflow = cls(path.name, file.graph, **vars(found), definitions=file.definitions, document=file.document)
        file.check_nodes(path, [node for node in workflow.to_render(Request("")) if node in file.problems])
        return workflow

    def with_checkpoint(self, checkpoint: str) -> Self:
        loaders = [node for node, body in self.needed.items() if "ckpt_name" in body["inputs"]]
        if len(loaders) != 1:
            raise WorkflowError(f"--checkpoint needs one checkpoint loader, and {self.name} has {len(loaders)}.")
        return replace(self, graph=self._with_inputs({f"{loaders[0]}.ckpt_name": checkpoint}))

    def to_dict(self) -> dict[str, Any]:
        """For storing, so without credentials."""
        shareable = {"name": self.name, "graph": self._shareable.graph, "wiring": asdict(self.wiring)}
        return shareable | {"rewriters": self.rewriters, **vars(self._editor_form)}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        points = {key: [tuple(point) for point in data["wiring"][key]] for key in ("positive", "negative", "seed")}
        return cls(
            data["name"],
            data["graph"],
            Wiring(**points, image=tuple(data["wiring"]["image"])),
            data.get("rewriters", ()),
            definitions=Definitions(data.get("object_info")),
            document=data.get("document"),
        )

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

    def fingerprint(self, *, sets_negative: bool) -> str:
        """Changes with whatever shapes the picture, other than the texts and the seed that a study replaces."""
        return self.fingerprint_of(Request("", "" if sets_negative else None, 0))

    def fingerprint_of(self, request: Request) -> str:
        """The same for any two workflows and requests that make the same graph."""
        return digest(self._shareable.plain(request), self.wiring.image)

    def values_of(self, request: Request) -> list[tuple[str, list[Point], Any]]:
        """What the request sets: the key in the wiring, its points, and the value behind any system prefix."""
        values = []
        for key, value in (("positive", request.prompt), ("negative", request.negative), ("seed", request.seed)):
            points = getattr(self.wiring, key)
            if points and value is not None:
                prefix = system_prefix(value_at(self.graph, points[0]))
                values.append((key, points, f"{prefix}{value}" if prefix else value))
        return values

    def with_values(self, request: Request) -> Graph:
        graph = self._with_inputs(request.inputs)
        for _, points, value in self.values_of(request):
            for point in points:
                _write(graph, point, value)
        return graph | self._unrewritten(request)

    def plain(self, request: Request | None) -> Graph:
        """The whole workflow with the request's values, or with its own, and without our nodes."""
        graph = self.with_values(request) if request else self._with_inputs({})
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
        graph, image = respelled(self._shareable.plain(request), self.definitions), list(self.wiring.image)
        if self.definitions.object_info:  # One node that the server lacks makes it refuse the whole graph.
            unknown = {node for node, body in graph.items() if body["class_type"] not in self.definitions}
            spare = downstream(graph, *(unknown - self.needed.keys()))
            graph = {node: body for node, body in graph.items() if node not in spare}
        if not any(image in body["inputs"].values() for body in graph.values()):
            inputs = {"images": image, "filename_prefix": "calibrated"}
            graph[PICTURE_ID] = {"class_type": "SaveImage", "inputs": inputs}
        return graph

    def to_show(self) -> Graph:
        """What a render runs, with the workflow's own values and without credentials."""
        return respelled(upstream(self._shareable.plain(None), self.wiring.image[0]), self.definitions)

    def for_the_editor(self, request: Request) -> Document | None:
        """The user's own document with the request's values, or else a new one. Neither holds credentials."""
        return self.own_document_with(request) or self._editor_form.new_for(self.to_keep(request))

    def own_document_with(self, request: Request) -> Document | None:
        """None where the user gave none, or where it cannot be made to queue these values."""
        return self._editor_form.own_with(self._shareable._to_queue(request))

    def document_as_it_is_with(self, request: Request) -> Document | None:
        """The same with its credentials, for the canvas that it came from."""
        return with_values_of(self._to_queue(request), self.document, self.definitions) if self.document else None

    def is_wired_like(self, graph: Graph) -> bool:
        """Whether the picture's nodes are there too, of the same classes and with the same links."""

        def shapes(some: Graph) -> list[object]:
            return [(some[node]["class_type"], dict(links(some, node))) for node in self.needed if node in some]

        return shapes(graph) == shapes(self.graph)

    def to_render(self, request: Request) -> Graph:
        """For a server without our pack: only what the picture needs, shown in a preview that fills no folder."""
        return upstream(self.plain(request) | self._preview(), PICTURE_ID)

    def to_render_and_judge(self, request: Request, reference_name: str, settings: Mapping[str, Any]) -> Graph:
        """Receptor in front, preview and judge behind. `settings` override the inputs of the workflow's judge."""
        graph = self._with_inputs(request.inputs)
        receptors = of_class(self.needed, RECEPTOR) or [RECEPTOR_ID]
        graph.setdefault(receptors[0], {"class_type": RECEPTOR, "inputs": {"prompt": "", "negative": "", "seed": 0}})
        for key, points, value in self.values_of(request):
            slot = ("positive", "negative", "seed").index(key)
            for point in points:
                _write(graph, point, [receptors[0], slot])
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

    @cached_property
    def _editor_form(self) -> EditorForm:
        return EditorForm.of(self.graph, self.document, self.definitions)

    def _to_queue(self, request: Request) -> Graph:
        """What the picture needs, as the user's own nodes must hold it."""
        graph = respelled(self.with_values(request), self.definitions)
        for node, body in graph.items():
            rewritten = [name for name, (source, _) in links(graph, node) if source in self.rewriters]
            body["inputs"].update(dict.fromkeys(rewritten, request.prompt))
            if body["class_type"] == RECEPTOR and "source_file" in body["inputs"]:
                body["inputs"]["source_file"] = ""
        return upstream(graph, self.wiring.image[0])

    def _preview(self) -> Graph:
        return {PICTURE_ID: {"class_type": "PreviewImage", "inputs": {"images": list(self.wiring.image)}}}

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


def _write(graph: Graph, point: Point, value: Any) -> None:
    inputs = graph[point[0]]["inputs"]
    inputs |= {point[1]: value} | packs.held_fixed(inputs, point[1])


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
