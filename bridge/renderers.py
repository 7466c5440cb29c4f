"""Turn a request into pictures: by ComfyUI, or by any function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from PIL import Image

from comfy_nodes.common.errors import RenderError, ReportError
from comfy_nodes.common.goal import Goal
from comfy_nodes.common.measurement import Measurement, Questions
from comfy_nodes.common.pictures import as_rgb, png_bytes, without_metadata
from comfy_nodes.common.report import Report
from comfy_nodes.judge.checklist import Checklist
from comfy_nodes.judge.judge import Judge

from .judges import GraphJudge
from .request import Request
from .server import faults
from .server.client import Client
from .server.extra_data import extra_data_for
from .server.job import Job
from .server.stamps import FileWatch, Stamps
from .workflow import Workflow
from .workflow.file_names import respelled
from .workflow.graph import Graph
from .workflow.workflow import PICTURE_ID

Draw = Callable[[str, str, int], Image.Image]
"""From a prompt, a negative and a seed to a picture."""


@dataclass(frozen=True)
class Render:
    pictures: list[bytes] = field(default_factory=list)
    """The batch, as PNGs without metadata."""
    measurements: list[Measurement] = field(default_factory=list)
    """One for each picture, if they were judged on the way."""
    report: Report | None = None
    """Of whoever judged them on the way."""
    files: Stamps = field(default_factory=dict)
    """The state of the renderer's files when it had finished."""
    prompt_id: str = ""
    shared_from: str = ""
    """The study and trial that it is a copy of."""


@dataclass(frozen=True)
class Pending:
    wait: Callable[[], Render]
    cancel: Callable[[], None] = lambda: None


class Renderer(Protocol):
    @property
    def name(self) -> str: ...

    def check(self, requests: Sequence[Request]) -> Stamps:
        """Raise if it is away, or would refuse one of these. Returns the state of the files that they would use."""

    def start(
        self, request: Request, prompt_id: str, checklist: Checklist | None = None, *, resumed: bool = False
    ) -> Pending:
        """Begin a render. A `resumed` one may be under way or done. It may be judged on the way, by the checklist."""


@dataclass(frozen=True)
class FunctionRenderer:
    name: str
    draw: Draw

    def check(self, requests: Sequence[Request]) -> Stamps:
        return {}

    def start(
        self, request: Request, prompt_id: str, checklist: Checklist | None = None, *, resumed: bool = False
    ) -> Pending:
        return Pending(lambda: self._render(request))

    def _render(self, request: Request) -> Render:
        picture: object = self.draw(request.prompt, request.negative or "", request.seed or 0)
        if not isinstance(picture, Image.Image):
            raise RenderError(f"{self.name} returned {type(picture).__name__}. Have it return one PIL picture.")
        return Render([png_bytes(as_rgb(picture))])


class ComfyRenderer:
    """A judge in the same server gets its nodes into each render's graph, so that a trial is one POST."""

    def __init__(self, client: Client, workflow: Workflow, goal: Goal, judge: Judge) -> None:
        self.client, self.workflow, self.goal = client, workflow, goal
        self.name = client.name
        self._judge = judge if isinstance(judge, GraphJudge) else None
        self._files = FileWatch(client)

    def check(self, requests: Sequence[Request]) -> Stamps:
        self.client.version()  # The rest may be answered from memory.
        graphs = [self._graph(request, "", None) for request in requests]
        if self._judge:
            graphs[0] |= {f"ask {node}": body for node, body in self._judge.graph("", Questions()).items()}
        for graph in graphs:
            faults.check_installed(graph, self.client.definitions, self.name)
        extra_data_for(self.workflow, requests[0], self.client.definitions)
        self._files = FileWatch(self.client, [self.workflow.to_render(request) for request in requests])
        return self._files.stamps()

    def start(
        self, request: Request, prompt_id: str, checklist: Checklist | None = None, *, resumed: bool = False
    ) -> Pending:
        def build() -> Graph:
            reference_name = self.client.keep(self.goal.reference_png) if self._judge else ""
            return self._graph(request, reference_name, checklist)

        targets = [PICTURE_ID, self.workflow.judge_id] if self._judge else [PICTURE_ID]
        definitions = self.client.waiting.persist(lambda: self.client.definitions)
        extra_data = extra_data_for(self.workflow, request, definitions)
        job = Job(self.client, build, targets, prompt_id, resumed=resumed, extra_data=extra_data)
        job.start()
        # A resumed job may have been queued by another study, under its own tag.
        return Pending(lambda: self._collect(job, None if resumed else request.run_tag), job.cancel)

    def _collect(self, job: Job, run_tag: str | None) -> Render:
        outputs = job.outputs()
        pictures = [self._download(file) for file in outputs[PICTURE_ID].get("images") or []]
        if not pictures:
            raise RenderError(f"{self.name} finished without a picture. Check the workflow in ComfyUI.")
        files = self.client.waiting.persist(self._files.stamps)
        if not self._judge:
            return Render(pictures, files=files, prompt_id=job.id)
        judged = outputs[self.workflow.judge_id]
        measurements = self._judge.measurements_in(judged)
        if len(measurements) != len(pictures):
            measurements = []
        return Render(pictures, measurements, self._report(judged, run_tag), files, job.id)

    def _graph(self, request: Request, reference_name: str, checklist: Checklist | None) -> Graph:
        if not self._judge:
            return respelled(self.workflow.to_render(request), self.client.definitions)
        settings = {"run_tag": request.run_tag, "prompt": request.prompt, **self._judge.inputs}
        if checklist:
            settings["checklist"] = checklist.model_dump_json()
        else:
            settings["axes"] = self.goal.rubric.model_dump_json(exclude_defaults=True)
        return respelled(self.workflow.to_render_and_judge(request, reference_name, settings), self.client.definitions)

    def _report(self, output: dict[str, Any], run_tag: str | None) -> Report | None:
        """None where the pictures came as a list: the judge then ran once for each, and no report is of them all."""
        reports = output.get("report") or [None]
        report = Report.parse(reports[0])
        if run_tag is not None and report.run_tag not in (run_tag, ""):
            raise ReportError(f"{self.name} sent the report of {report.run_tag}, not of {run_tag}. Restart ComfyUI.")
        return report if len(reports) == 1 else None

    def _download(self, file: dict[str, str]) -> bytes:
        def download() -> bytes:
            return self.client.download(file["filename"], file["subfolder"], file["type"])

        return without_metadata(self.client.waiting.persist(download))
