"""One user's panel: what they have open, what they are running, and what their requests do to that."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bridge.workflow import Workflow
from comfy_nodes.common.errors import CalibratorError, InputError, WiringQuestion
from comfy_nodes.common.pictures import open_picture
from comfy_nodes.panel import requests

from ..calibration import Calibration
from ..each import Batch
from ..results.exports import BEST_PICTURE
from ..results.previews import THUMBNAIL_PIXELS
from .run import Run
from .shelf import ListedStudy, key_of, spaces_in, studies_in
from .shown import ShownStudy, data_url, preview_url
from .starting import keep_the_layout, new_work, resumed_calibration, save_reference

PREVIEW_PIXELS = 400 * 400
QUIET_SECONDS = 0.2  # The analysis waits so long for a change that would outdate it.

log = logging.getLogger(__name__)


class Desk:
    """`publish` is given the whole state after every change, from a thread of the desk's own."""

    def __init__(self, folder: Path, turn: threading.Lock, publish: Callable[[dict[str, Any]], None]) -> None:
        self.folder, self._turn, self._publish = folder, turn, publish
        self._lock = threading.RLock()
        self._studies: dict[str, ListedStudy] = {}
        self._uploads: dict[str, Path] = {}
        self._shown: ShownStudy | None = None
        self._run: Run | None = None
        self._run_key: str | None = None
        """Of the study that the run is for, once that is known."""
        self._start: requests.Start | None = None
        """Kept for a question about its wiring."""
        self._answers: dict[str, object] = {}
        self._preview: str | None = None
        self._is_first_visit = True
        self._changed = threading.Event()
        threading.Thread(target=self._keep_publishing, daemon=True).start()

    def handle(self, request: requests.Request, server: str) -> dict[str, Any] | None:
        if isinstance(request, requests.Picture):
            return {"url": self._picture(request)}
        if isinstance(request, requests.Upload):
            path = save_reference(request, self.folder)
            self._uploads[key_of(path)] = path
            return {"key": key_of(path)}
        if isinstance(request, requests.Apply):
            return {"document": self._study(request.study).on_canvas(request.trial, request.canvas, server)}
        try:
            with self._lock:
                self._change(request, server)
        finally:
            self._changed.set()
        return None

    def close(self) -> None:
        if self._is_running and self._run:
            self._run.stop(waits=True)
        self._show(None)

    @property
    def _is_running(self) -> bool:
        return bool(self._run and not self._run.is_over)

    def _change(self, request: requests.Request, server: str) -> None:
        match request:
            case requests.Refresh():
                self._list_studies()
                if self._is_first_visit:  # As after a restart: where the user left off.
                    self._is_first_visit = False
                    self._show(next(iter(self._studies), None))
            case requests.Show():
                if not self._is_running:
                    self._run = None
                self._list_studies()
                self._show(request.study)
            case requests.Start():
                self._begin(request, {}, server)
            case requests.Answer():
                self._answer(request.choices, server)
            case requests.Stop() if self._run:
                self._run.stop()
            case requests.Continue():
                self._resume(request.study, request.canvas, server).start()
            case requests.AddOption():
                self._add_option(request, server)
            case requests.Allow():
                self._study(request.study).allow(request.knob, request.value, is_allowed=request.is_allowed)
            case requests.Lock():
                self._study(request.study).lock(request.knob, request.value)
            case requests.Pick():
                self._study(request.study).study.pick(request.trial)
                self._update_results(request.study)
            case requests.Prefer():
                self._study(request.study).study.prefer(request.winner, request.loser)
                self._update_results(request.study)

    def _begin(self, start: requests.Start, answers: dict[str, object], server: str) -> None:
        spaces = spaces_in(self.folder)
        if start.space and start.space not in spaces:
            raise InputError("That space is no longer there. Choose another.")
        space_file = spaces[start.space][1] if start.space else None
        if not self._uploads.keys() >= set(start.references):
            raise InputError("Those pictures are no longer there. Press Calibrate again.")
        references = [self._uploads[key] for key in start.references]
        run = self._new_run(lambda: new_work(start, references, space_file, answers, server), None)
        self._start, self._answers = start, answers
        self._preview = None if start.each else preview_url(open_picture(self.folder / references[0]), PREVIEW_PIXELS)
        self._show(None)
        run.start()

    def _answer(self, positions: list[int], server: str) -> None:
        question = self._run and self._run.error
        if not (self._start and isinstance(question, WiringQuestion) and max(positions) < len(question.choices)):
            raise InputError("That question is no longer open. Start again.")
        addresses = [question.choices[position].address for position in positions]
        answer = addresses[0] if question.key == "image" else addresses
        self._begin(self._start, self._answers | {question.key: answer}, server)

    def _resume(self, key: str, canvas: requests.Canvas, server: str) -> Run:
        study = self._study(key).study
        return self._new_run(lambda: resumed_calibration(study, canvas, server), key)

    def _new_run(self, prepare: Callable[[], Calibration | Batch], key: str | None) -> Run:
        self._run = Run(self.folder, self._turn, prepare, self._opened, self._list_studies, self._changed.set)
        self._run_key, self._start, self._preview = key, None, None
        return self._run

    def _list_studies(self) -> None:
        self._studies = studies_in(self.folder)

    def _opened(self, name: str) -> None:
        """From the run's thread. Its study is shown, unless the user has turned to another."""
        with self._lock:
            self._list_studies()
            is_followed = not self._shown or self._shown.listed.key == self._run_key
            self._run_key = next(key for key, listed in self._studies.items() if listed.name == name)
            if is_followed:
                self._show(self._run_key)
            if is_followed and self._start and self._run and (file := self._run.work.settings.workflow):
                keep_the_layout(file, Workflow.from_dict(self._study(self._run_key).study.record.workflow or {}))
            self._start = self._preview = None

    def _add_option(self, request: requests.AddOption, server: str) -> None:
        """The judge must be asked about it, so a study that is at rest goes on."""
        shown = self._study(request.study)
        with shown.study.locked() as record:
            space = record.space
        new = space.new_options(request.knob, [request.option])  # Bad words should start nothing.
        if not new:
            raise InputError(f"{request.knob} has that option already.")
        shown.allow_later(request.knob, new, instead_of=request.replaces)
        is_at_rest = not (self._is_running and self._run_key == request.study)
        run = self._resume(request.study, request.canvas, server) if is_at_rest else self._run
        assert run
        assert isinstance(run.work, Calibration)
        try:
            run.work.add_options(request.knob, [request.option], space)
        finally:
            if is_at_rest:
                run.start()

    def _update_results(self, key: str) -> None:
        if not (self._is_running and self._run_key == key):  # A run writes them as it ends.
            self._study(key).write_results()

    def _show(self, key: str | None) -> None:
        with self._lock:
            if self._shown and self._shown.listed.key == key:
                return
            shown = ShownStudy(self._listed(key)) if key else None
            if self._shown:
                self._shown.close()
            self._shown = shown

    def _listed(self, key: str) -> ListedStudy:
        if key not in self._studies:
            raise InputError("That study is no longer there.")
        return self._studies[key]

    def _study(self, key: str) -> ShownStudy:
        if (shown := self._shown) and shown.listed.key == key:
            return shown
        raise InputError("That study is no longer open, perhaps because of another tab. Open it again.")

    def _picture(self, request: requests.Picture) -> str | None:
        if request.id:
            return data_url(self._study(request.study).picture(request.id, request.size))
        best = self._listed(request.study).results / BEST_PICTURE
        return preview_url(open_picture(best), THUMBNAIL_PIXELS) if best.is_file() else None

    def _keep_publishing(self) -> None:
        """A new render is shown first, and what takes longer to work out follows."""
        while self._changed.wait():
            self._changed.clear()
            self._publish(self._state(with_analysis=False))
            if self._shown and not self._changed.wait(QUIET_SECONDS):
                self._publish(self._state(with_analysis=True))

    def _state(self, *, with_analysis: bool) -> dict[str, Any]:
        with self._lock:
            run, shown, is_running = self._run, self._shown, self._is_running
            state: dict[str, Any] = {
                "run": run.progress() | {"study": self._run_key, "reference": self._preview}
                if run and is_running
                else None,
                "notes": run.notes[:] if run else [],
                "lines": run.lines[:] if run else [],
                "folder": str(self.folder),
            }
        error = run.error if run else None
        try:
            if shown:
                state["study"] = shown.to_dict(with_analysis=with_analysis)
            else:
                state["studies"] = [listed.to_dict() for listed in self._studies.values()]
                state["spaces"] = [{"key": key, "label": label} for key, (label, _) in spaces_in(self.folder).items()]
        except Exception as failure:  # This thread must go on, or the panel would freeze.
            if not isinstance(failure, CalibratorError):
                log.exception("The panel's state could not be made.")
            error = failure
        if isinstance(error, WiringQuestion) and _can_be_chosen(error) and self._start:
            choices = [choice._asdict() for choice in error.choices]
            state["question"] = {"reason": error.reason, "key": error.key, "choices": choices}
        elif isinstance(error, WiringQuestion):
            state["error"] = f"The workflow cannot be used: {error.reason.removesuffix(' Or:')}"
        elif error:
            state["error"] = str(error)
        return state


def _can_be_chosen(question: WiringQuestion) -> bool:
    """Where an address needs more than a node, as an output's slot does, a click cannot give it."""
    return bool(question.choices) and not any("<" in choice.address for choice in question.choices)
