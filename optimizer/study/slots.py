"""One place where renders are made, and the loop that keeps it busy."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from bridge.renderers import Pending, Render
from bridge.server.stamps import Stamps
from comfy_nodes.common.errors import FilesChanged, JudgeError, RenderError, ServerDown, SetupError, Stopped
from comfy_nodes.common.pictures import is_black
from comfy_nodes.judge.judge import Judge, identify

from ..search import TrialRecord
from .measuring import check_judge, measure_trial
from .sharing import Sharing
from .trial_queue import Claim, TrialQueue

MAX_FAILURES_IN_A_ROW = 3
MAX_OUTAGES_IN_A_ROW = 4
WAITING_SECONDS = 0.02

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RenderSlot:
    """One server, one render function, or one `evaluate` function."""

    name: str
    start: Callable[[Claim], Pending]
    judge: Judge | None = None
    check: Callable[[], Stamps] = dict
    """Raises ServerDown while the server is away. Returns the state of its files."""
    is_spare: bool = False
    """A second slot on one server, for renders that need not wait for the last one to be judged."""


class Crew(Protocol):
    """What a slot's worker needs from the run that it is part of."""

    queue: TrialQueue
    sharing: Sharing | None

    def needs(self, slot: RenderSlot) -> bool: ...

    def claim(self, slot: RenderSlot) -> Claim | None: ...

    def finished(self, trial: TrialRecord) -> None: ...

    def failed(self, claim: Claim, reason: str) -> None: ...

    def announce(self) -> None: ...

    def await_return(self, slot: RenderSlot, error: ServerDown) -> None: ...


class SlotWorker:
    def __init__(self, crew: Crew, slot: RenderSlot, *, is_verified: bool) -> None:
        self.crew, self.slot, self.queue, self.study = crew, slot, crew.queue, crew.queue.study
        self._is_verified = is_verified
        self._failures_in_a_row = self._outages_in_a_row = 0

    def work(self) -> None:
        while self.crew.needs(self.slot):
            try:
                self._verify()
                if claim := self.crew.claim(self.slot):
                    self._see_through(claim)
            except ServerDown as error:
                self._outages_in_a_row += 1
                if self._outages_in_a_row == MAX_OUTAGES_IN_A_ROW:  # Our own render may be what brings it down.
                    raise
                self._is_verified = False  # It may come back with other files, or another judge.
                self.crew.await_return(self.slot, error)

    def _verify(self) -> None:
        """Make sure that this slot draws and judges as the study's others do, before it is paid for a render."""
        if self._is_verified:
            return
        self.queue.check_files(self.slot.name, self.slot.check())
        expected = self.study.record.revision.judge
        if self.slot.judge and expected:
            check_judge(identify(self.slot.judge), expected, self.slot.name)
        self._is_verified = True

    def _see_through(self, claim: Claim) -> None:
        """Render the trial unless that is done, and measure it unless that was done on the way."""
        try:
            if not (claim.is_rendered or self._get_render(claim)):
                return
            trial = self._scored(claim.number)
            if self.crew.sharing:  # Again, now with what the judge has seen in it.
                self.crew.sharing.offer(claim.number)
        except Exception:
            self.queue.release(claim.number)
            raise
        self._failures_in_a_row = self._outages_in_a_row = 0
        if trial.report:
            self.crew.finished(trial)
        else:
            self.queue.release(claim.number)

    def _get_render(self, claim: Claim) -> bool:
        """Whether the trial now has its render: a copy of another study's, or else a new one."""
        sharing, server = self.crew.sharing, self.slot.name
        if not sharing:
            return self._render(claim, claim)
        with self._turn_at(sharing, claim):
            if copy := sharing.take(claim.request, server):
                self._keep(claim, copy)
            else:
                prompt_id = sharing.begin(claim.request, server, claim.prompt_id)
                sent = claim if prompt_id == claim.prompt_id else replace(claim, prompt_id=prompt_id, is_resumed=True)
                if not self._render(claim, sent):
                    return False
            sharing.offer(claim.number)
            return True

    @contextlib.contextmanager
    def _turn_at(self, sharing: Sharing, claim: Claim) -> Iterator[None]:
        """Waits while another study renders the same."""
        while not (release := sharing.try_lock(claim.request)):
            if not self.crew.needs(self.slot):
                raise Stopped("The run was stopped.")
            time.sleep(WAITING_SECONDS)
        try:
            yield
        finally:
            stored = self.study.record.stored_trials[claim.number]
            if stored.rendered or stored.failed:
                sharing.end(claim.request)
            release()

    def _render(self, claim: Claim, sent: Claim) -> bool:
        """`sent` is the claim as the server is to know it."""
        pending = _caught(partial(self.slot.start, sent))
        try:
            self.crew.announce()  # The last trial's bookkeeping is done while the server works on this one.
            if not self.crew.needs(self.slot):  # Whoever heard of that trial may have had enough.
                raise Stopped("The run was stopped.")
        except (KeyboardInterrupt, Stopped):
            if isinstance(pending, Pending):
                pending.cancel()
            raise
        outcome = _caught(pending.wait) if isinstance(pending, Pending) else pending
        if isinstance(outcome, Render) and outcome.pictures and all(map(is_black, outcome.pictures)):
            outcome = RenderError(
                f"{self.slot.name} drew a black picture. That comes from a VAE that overflows in fp16, "
                "or from a safety filter. Run the workflow by itself to see."
            )
        if isinstance(outcome, Render):
            self._keep(claim, outcome)
            return True
        if isinstance(outcome, ServerDown | SetupError | JudgeError | Stopped):  # None of these is the trial's fault.
            raise outcome
        reason = str(outcome) or repr(outcome)
        self.crew.failed(claim, reason)
        self._failures_in_a_row += 1
        if self._failures_in_a_row == MAX_FAILURES_IN_A_ROW:
            raise outcome
        log.warning("Trial %d failed and does not count. %s", claim.number, reason)
        return False

    def _keep(self, claim: Claim, render: Render) -> None:
        with self.study.locked():
            try:
                self.queue.check_files(self.slot.name, render.files)
            except FilesChanged as error:  # Failed, not released, or a later run would collect it from the history.
                self.queue.fail(claim.number, str(error))
                raise
            self.queue.keep(claim, render)

    def _scored(self, number: int) -> TrialRecord:
        with self.study.locked() as record:
            trial, checklist, identity = record.trial(number), record.checklist, record.revision.judge
        if trial.report or not (self.slot.judge and checklist and identity):
            return trial
        self.crew.announce()
        measure_trial(self.study, number, self.slot.judge, identity, checklist)
        with self.study.locked() as record:
            return record.trial(number)


def _caught[T](action: Callable[[], T]) -> T | Exception:
    """A renderer's errors as values, which keeps them apart from those of the storage."""
    try:
        return action()
    except Exception as error:
        return error
