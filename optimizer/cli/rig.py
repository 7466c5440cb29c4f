"""From a space and the flags to renderers that are known to work."""

import logging
import threading
from pathlib import Path
from typing import Any

import bridge
from bridge import ComfyRenderer, Renderer, Request

from ..space import SearchSpace

log = logging.getLogger(__name__)


def load_space(path: Path, **flags: Any) -> SearchSpace:
    """Flags that are given override the file's keys."""
    return SearchSpace.load(path).model_copy(update={key: value for key, value in flags.items() if value is not None})


def clients_for(servers: list[str] | None) -> list[bridge.Client]:
    return list({client.name: client for client in map(bridge.Client, servers or [bridge.DEFAULT_SERVER])}.values())


class Rig:
    """The first renderer is one that answered."""

    def __init__(
        self, space: SearchSpace, servers: list[str] | None, checkpoint: str | None, render_timeout: float = 1800
    ) -> None:
        self.space, self.stop = space, threading.Event()
        self.is_local = space.renderer == "sketch" or space.judge.where == "local"
        self.workflow: bridge.Workflow | None = None
        self.renderers: list[Renderer] = []
        reference = bridge.open_picture(space.reference) if space.reference else None
        if self.is_local:
            bridge.check_libraries()
        if space.renderer == "sketch":
            if servers or checkpoint or space.workflow:
                raise bridge.InputError(
                    f"{space.name} has `renderer: sketch`, which uses no server or workflow. Drop one."
                )
            log.info(
                "The sketch renderer is a stand-in: it draws clip art, with no ComfyUI. The search and judge are real."
            )
            self.brief = bridge.Brief(reference or bridge.open_reference(None), space.rubric, self.model)
            self.renderers = [bridge.SketchRenderer(bridge.LocalJudge(self.brief))]
            return

        clients = clients_for(servers)
        if len(clients) > 1:
            clients.sort(key=_is_down)
        self.workflow = bridge.open_workflow(
            space.workflow, clients[0], bridge.Overrides(**space.wiring.model_dump()), checkpoint
        )
        log.info("%s: %s.", self.workflow.name, self.workflow.summary())
        words = " ".join([space.template, *(option for knob in space.knobs.values() for option in knob.options)])
        for warning in self.workflow.warnings(words, has_negative=bool(space.negative)):
            log.warning("%s", warning)
        self.brief = bridge.Brief(
            reference or bridge.open_reference(None, self.workflow, clients[0]), space.rubric, self.model
        )
        local = bridge.LocalJudge(self.brief) if self.is_local else None
        for client in clients:
            renderer = ComfyRenderer(
                client, self.workflow, self.brief, local, bridge.Waiting(render_timeout, stop=self.stop)
            )
            try:
                renderer.check(*self._sample_requests())
            except bridge.ServerDown as error:
                if not self.renderers:
                    raise
                log.warning("%s It joins in when it answers.", error)
            self.renderers.append(renderer)

    @property
    def model(self) -> str:
        own = self.workflow.judge_inputs.get("model") if self.workflow else None
        return self.space.judge.model or (own if isinstance(own, str) else "") or bridge.DEFAULT_MODEL

    def fingerprints(self) -> dict[str, str]:
        """What the scores depend on, with no path or address in it."""
        return {
            "reference": bridge.fingerprint(self.brief.reference),
            "workflow": self.workflow.fingerprint(sets_negative=self.space.negative is not None)
            if self.workflow
            else "sketch",
            "judge model": Path(self.model).resolve().name
            if self.is_local and Path(self.model).is_dir()
            else self.model,
        }

    def read_reference(self) -> bridge.Report:
        log.info("The judge (%s) is reading the reference. Its first use downloads it.", self.model)
        reading = self.renderers[0].score(None)
        for note in reading.notes:
            log.warning("%s", note)
        return reading

    def _sample_requests(self) -> list[Request]:
        """One request, and one more for every value that a node might refuse."""
        space = self.space
        first = {name: values[0] for name, values in space.params.items()}
        inputs = {name: knob.options or knob.values[-1:] for name, knob in space.knobs.items() if knob.input}
        variants = [first | {name: value} for name, values in inputs.items() for value in values]
        return [space.request(space.candidate(params)) for params in (first, *variants)]


def _is_down(client: bridge.Client) -> bool:
    try:
        client.version()
    except bridge.ServerDown:
        return True
    return False
