"""From a space and the settings to renderers and a judge that are known to work."""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from bridge import sketch
from bridge.inputs import open_reference, open_workflow
from bridge.judge_server.judge import ServerJudge
from bridge.judges import GraphJudge, LocalJudge, open_judge
from bridge.references import References
from bridge.renderers import ComfyRenderer, Draw, FunctionRenderer, Pending, Render, Renderer
from bridge.request import Request
from bridge.server.client import Client
from bridge.server.waiting import Waiting
from bridge.space import Candidate, SearchSpace
from bridge.workflow import Overrides, Workflow
from bridge.workflow.knob_inputs import check_inputs
from bridge.workflow.remarks import warnings_for, wiring_line
from bridge.workflow.wiring import LORA_TAG
from comfy_nodes.common.defaults import DEFAULT_SERVER
from comfy_nodes.common.errors import InputError, ServerDown, SpaceError
from comfy_nodes.common.goal import Goal
from comfy_nodes.common.report import Report
from comfy_nodes.judge.judge import Judge

from ..study.identity import StudyIdentity
from ..study.revising import Judging
from ..study.sharing import Generator
from ..study.slots import RenderSlot
from ..study.trial_queue import Claim
from .settings import Settings

Evaluate = Callable[[Candidate], Mapping[str, Any]]
"""Renders and judges a candidate, and returns a report."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Equipment:
    slots: list[RenderSlot]
    """The first is one that answered."""
    identity: StudyIdentity = field(default_factory=StudyIdentity)
    judging: Judging | None = None
    judge_model: str = ""
    judge_remark: str = ""
    generator: Generator | None = None
    workflow: Workflow | None = None
    clients: Sequence[Client] = ()


def for_evaluate(evaluate: Evaluate) -> Equipment:
    def start(claim: Claim) -> Pending:
        return Pending(lambda: Render(report=Report.parse(evaluate(claim.candidate))))

    return Equipment([RenderSlot("evaluate", start)])


@dataclass
class Outfitter:
    """Opens what a run needs. The draft and the study share its connections and its references."""

    settings: Settings
    stop: threading.Event
    stop_of_the_judge: threading.Event
    """A judge on a judge server outlasts the run, if others follow that use it too."""

    @cached_property
    def clients(self) -> list[Client]:
        return open_clients(self.settings.servers, Waiting(self.settings.render_timeout, stop=self.stop))

    def named_references(self, space: SearchSpace) -> References | None:
        return self._given_references or (References.open(space.references) if space.references else None)

    def references_in(self, workflow: Workflow | None) -> References:
        """Where the user names none."""
        picture = open_reference(None, workflow, self.clients[0] if workflow else None)
        name = workflow.reference_name if workflow else None
        return References.of_one(name or "the reference", picture)

    def workflow(self, space: SearchSpace, *, to_render: bool = False) -> Workflow:
        source, overrides = self.settings.export or space.workflow, Overrides(**space.wiring.model_dump())
        return open_workflow(source, self.clients[0], overrides, self.settings.checkpoint, to_render=to_render)

    def judge(
        self, space: SearchSpace, workflow: Workflow | None, earlier: str | None = None, *, is_here: bool = False
    ) -> LocalJudge | GraphJudge | ServerJudge:
        client = self.clients[0] if workflow and not is_here else None
        return open_judge(space.judge, workflow.graph if workflow else {}, client, self.stop_of_the_judge, earlier)

    def for_function(
        self, space: SearchSpace, earlier_judge: str | None, draw: Draw, name: str = "render"
    ) -> Equipment:
        for knob_name, knob in space.knobs.items():
            if knob.input:
                raise SpaceError(f"knobs.{knob_name}.input: a render function has no nodes to set. Remove this knob.")
        references = self.named_references(space) or self.references_in(None)
        judge, known_as = self.judge(space, None, earlier_judge), self.settings.generator
        return Equipment(
            [_slot(FunctionRenderer(name, draw), judge, [])],
            StudyIdentity({"reference": references.fingerprint, "workflow": known_as or name}),
            Judging(judge, references, {judge_place(space, has_comfyui=False): judge.model}),
            judge.model,
            judge.remark,
            Generator.named(known_as or name),
        )

    def for_sketch(self, space: SearchSpace, earlier_judge: str | None) -> Equipment:
        if self.settings.servers or self.settings.checkpoint or space.workflow:
            raise InputError(f"{space.name} has `renderer: sketch`, which uses no server or workflow. Drop one.")
        equipment = self.for_function(space, earlier_judge, lambda prompt, _, seed: sketch.draw(prompt, seed), "sketch")
        log.info("The sketch renderer is a stand-in that draws clip art. The search and the judge are real.")
        return equipment

    def for_comfyui(self, space: SearchSpace, earlier_judge: str | None) -> Equipment:
        references = self.named_references(space)  # A bad file should not have to wait for a server.
        workflow = self.workflow(space, to_render=True)
        _check_workflow(space, workflow)
        references = references or self.references_in(workflow)
        requests = _sample_requests(space)
        check_inputs(workflow, requests[0])
        if workflow.document and not workflow.own_document_with(requests[0]):
            log.warning("The layout of %s cannot hold the study's values, so the results get a new one.", workflow.name)

        judge, goal, slots = self.judge(space, workflow, earlier_judge), Goal(references.pictures, space.rubric), []
        for client in self.clients:
            own_judge = replace(judge, client=client) if isinstance(judge, GraphJudge) else judge
            slots.append(_slot(ComfyRenderer(client, workflow, goal, own_judge), own_judge, requests))
        files = slots[0].check()
        for slot in slots[1:]:
            try:
                slot.check()
            except ServerDown as error:
                log.warning("%s It joins in when it answers.", error)
        if space.judges_locally:
            slots += [replace(slot, is_spare=True) for slot in slots]

        fingerprints = {
            "reference": references.fingerprint,
            "workflow": workflow.fingerprint(sets_negative=space.negative is not None),
        }
        return Equipment(
            slots,
            StudyIdentity(fingerprints, slots[0].name, files),
            Judging(judge, references, {judge_place(space, has_comfyui=True): judge.model}),
            judge.model,
            judge.remark,
            Generator.of_workflow(workflow),
            workflow,
            self.clients,
        )

    @cached_property
    def _given_references(self) -> References | None:
        settings = self.settings
        return References.open(settings.references) if settings.references else settings.stored_references


def judge_place(space: SearchSpace, *, has_comfyui: bool) -> str:
    return "local" if space.judge.where == "graph" and not has_comfyui else space.judge.where


def open_clients(servers: Sequence[str], waiting: Waiting | None = None) -> list[Client]:
    """One for each distinct address, with those that answer first."""
    by_name = {}
    for address in servers or [DEFAULT_SERVER]:
        client = Client(address, replace(waiting or Waiting()))  # Each learns the pace of its own server.
        by_name[client.name] = client
    clients = list(by_name.values())
    return sorted(clients, key=is_down) if len(clients) > 1 else clients


def is_down(client: Client) -> bool:
    try:
        client.version()
    except ServerDown:
        return True
    return False


def _slot(renderer: Renderer, judge: Judge, requests: Sequence[Request]) -> RenderSlot:
    def start(claim: Claim) -> Pending:
        return renderer.start(claim.request, claim.prompt_id, claim.checklist, resumed=claim.is_resumed)

    return RenderSlot(renderer.name, start, judge, check=lambda: renderer.check(requests))


def _check_workflow(space: SearchSpace, workflow: Workflow) -> None:
    _check_lora_knobs(space, workflow)
    log.info("%s: %s.", workflow.name, wiring_line(workflow))
    for warning in warnings_for(workflow, _all_words(space), has_negative=bool(space.negative)):
        log.warning("%s", warning)
    if secret := workflow.credential_inputs:
        log.info("What looks like a key or password in %s is used to render, but never stored.", ", ".join(secret))


def _check_lora_knobs(space: SearchSpace, workflow: Workflow) -> None:
    for name, knob in space.knobs.items():
        tags = [sorted(LORA_TAG.findall(option)) for option in knob.options]
        if knob.is_words and not workflow.reads_lora_tags and any(some != tags[0] for some in tags):
            raise SpaceError(
                f"knobs.{name}: no node in {workflow.name} loads {max(tags)[0]}, so those renders would test nothing. "
                "Add a LoRA loader, and give the knob `input: LoraLoader.lora_name` or `LoraLoader.strength_model`."
            )


def _all_words(space: SearchSpace) -> str:
    options = [option for knob in space.knobs.values() for option in knob.options]
    return " ".join([space.template, *options])


def _sample_requests(space: SearchSpace) -> list[Request]:
    """Requests that between them hold every word of the space, and every value that a node might refuse."""
    first = {name: values[0] for name, values in space.params.items()}
    requests = [replace(space.request(space.candidate(first)), prompt=_all_words(space))]
    for name, knob in space.knobs.items():
        if knob.input:
            for value in knob.options or knob.values[-1:]:
                requests.append(space.request(space.candidate(first | {name: value})))
    return requests
