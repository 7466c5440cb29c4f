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
        self,
        space: SearchSpace,
        servers: list[str] | None,
        checkpoint: str | None,
        render_timeout: float = bridge.Waiting.render_timeout,
    ) -> None:
        self.space, self.stop = space, threading.Event()
        self.is_local = space.renderer == "sketch" or space.judge.where == "local"
        if space.renderer == "sketch" and (servers or checkpoint or space.workflow):
            raise bridge.InputError(f"{space.name} has `renderer: sketch`, which uses no server or workflow. Drop one.")
        reference = bridge.open_picture(space.reference) if space.reference else None
        if self.is_local:
            bridge.check_libraries()
        clients = [] if space.renderer == "sketch" else clients_for(servers)
        if len(clients) > 1:
            clients.sort(key=_is_down)
        self.workflow = self._open_workflow(clients[0], checkpoint) if clients else None
        reference = reference or bridge.open_reference(None, self.workflow, next(iter(clients), None))
        self.brief = bridge.Brief(reference, space.rubric, self.model)
        judge = bridge.LocalJudge(self.brief)
        self.renderers: list[Renderer] = []
        if self.workflow is None:
            log.info("The sketch renderer is a stand-in that draws clip art. The search and the judge are real.")
            self.renderers.append(bridge.SketchRenderer(judge))
            return
        for client in clients:
            waiting = bridge.Waiting(render_timeout, stop=self.stop)
            self._add(ComfyRenderer(client, self.workflow, self.brief, judge if self.is_local else None, waiting))

    def _open_workflow(self, client: bridge.Client, checkpoint: str | None) -> bridge.Workflow:
        space = self.space
        overrides = bridge.Overrides(**space.wiring.model_dump())
        workflow = bridge.open_workflow(space.workflow, client, overrides, checkpoint)
        log.info("%s: %s.", workflow.name, workflow.summary())
        words = " ".join([space.template, *(option for knob in space.knobs.values() for option in knob.options)])
        for warning in workflow.warnings(words, has_negative=bool(space.negative)):
            log.warning("%s", warning)
        return workflow

    def _add(self, renderer: ComfyRenderer) -> None:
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
        sets_negative, folder = self.space.negative is not None, Path(self.model)
        return {
            "reference": bridge.fingerprint(self.brief.reference),
            "workflow": self.workflow.fingerprint(sets_negative=sets_negative) if self.workflow else "sketch",
            "judge model": folder.resolve().name if self.is_local and folder.is_dir() else self.model,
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
