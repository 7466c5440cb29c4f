"""Turn one request into one picture and one report."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from comfy_nodes.errors import ReportError
from comfy_nodes.pictures import open_picture, png_bytes
from comfy_nodes.report import Report

from . import sketch
from .judging import Brief, LocalJudge
from .server import faults
from .server.client import Client
from .server.job import Job, Waiting
from .workflow import Request, Workflow
from .workflow.graph import Graph
from .workflow.workflow import PICTURE_ID


@dataclass(frozen=True)
class Outcome:
    report: Report
    picture: bytes | None = None
    prompt_id: str = ""


@dataclass(frozen=True)
class Pending:
    wait: Callable[[], Outcome]
    cancel: Callable[[], None] = lambda: None


class Renderer(Protocol):
    @property
    def name(self) -> str: ...

    def start(self, request: Request, ticket: str, *, resumed: bool = False) -> Pending:
        """Begin a render. A `resumed` ticket may be under way or done."""

    def score(self, picture: bytes | None, prompt: str = "") -> Report:
        """Judge a picture that exists, or with None the reference alone. Nothing is rendered."""


@dataclass
class SketchRenderer:
    judge: LocalJudge
    name: str = "sketch"

    def start(self, request: Request, ticket: str, *, resumed: bool = False) -> Pending:
        def finish() -> Outcome:
            picture = sketch.draw(request.prompt, request.seed or 0)
            return Outcome(self.judge.score([picture], request.prompt, request.run_tag), png_bytes(picture))

        return Pending(finish)

    def score(self, picture: bytes | None, prompt: str = "") -> Report:
        return self.judge.score_png(picture, prompt)


@dataclass
class ComfyRenderer:
    """The judge runs in the graph, unless `local` is given."""

    client: Client
    workflow: Workflow
    brief: Brief
    local: LocalJudge | None = None
    waiting: Waiting = field(default_factory=Waiting)

    @property
    def name(self) -> str:
        return self.client.name

    def check(self, *requests: Request) -> None:
        """Raise if the server lacks a node or a model, or would refuse a value of these requests."""
        for request in requests:
            faults.check_installed(self._graph(request, reference=""), self.client.object_info(), self.name)

    def start(self, request: Request, ticket: str, *, resumed: bool = False) -> Pending:
        targets = [PICTURE_ID] if self.local else [PICTURE_ID, self.workflow.judge_id]
        job = self._start(lambda reference: self._graph(request, reference), targets, ticket, resumed=resumed)

        def finish() -> Outcome:
            outputs = job.outputs()
            files = outputs[PICTURE_ID].get("images") or []
            if self.local:
                pictures = [self._download(file) for file in files]
                report = self.local.score([*map(open_picture, pictures)], request.prompt, request.run_tag)
                return Outcome(report, pictures[report.batch_index], job.id)
            report = self._report(outputs, request.run_tag)
            return Outcome(report, self._download(files[report.batch_index]), job.id)

        return Pending(finish, job.cancel)

    def score(self, picture: bytes | None, prompt: str = "") -> Report:
        if self.local:
            return self.local.score_png(picture, prompt)
        request = Request(prompt, run_tag="stored" if picture else "reference")

        def build(reference: str) -> Graph:
            name = self.client.upload(picture) if picture else reference
            return self.workflow.judge_nodes(reference, self._settings(request), name)

        return self._report(self._start(build, [self.workflow.judge_id], str(uuid.uuid4())).outputs(), request.run_tag)

    def _start(self, build: Callable[[str], Graph], targets: list[str], ticket: str, *, resumed: bool = False) -> Job:
        job = Job(self.client, self.waiting, lambda: build(self._reference()), targets, ticket, resumed=resumed)
        job.start()
        return job

    def _reference(self) -> str:
        return "" if self.local else self.client.keep(self.brief.reference_png)

    def _graph(self, request: Request, reference: str) -> Graph:
        if self.local:
            return self.workflow.to_render(request)
        return self.workflow.to_render_and_judge(request, self.workflow.judge_nodes(reference, self._settings(request)))

    def _settings(self, request: Request) -> dict[str, str]:
        rubric, model = self.brief.rubric, self.brief.model
        settings = {"run_tag": request.run_tag, "prompt": request.prompt}
        settings |= {"axes": rubric.model_dump_json(exclude_defaults=True)} if rubric else {}
        return settings | ({"model": model} if model else {})

    def _report(self, outputs: dict[str, Any], run_tag: str) -> Report:
        report = Report.parse(next(iter(outputs[self.workflow.judge_id].get("report") or []), None))
        if report.run_tag not in (run_tag, ""):
            raise ReportError(f"{self.name} sent the report of {report.run_tag}, not of {run_tag}. Restart ComfyUI.")
        return report

    def _download(self, file: dict[str, str]) -> bytes:
        return self.waiting.persist(lambda: self.client.download(file["filename"], file["subfolder"], file["type"]))
