"""Run a study's slots side by side until it is over."""

import contextlib
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence

from bridge.server.waiting import retry_delays
from comfy_nodes.common.defaults import OUTAGE_SECONDS
from comfy_nodes.common.errors import CalibratorError, RenderError, ServerDown, SetupError, Stopped

from ..search import Proposal, Search, TrialRecord
from .entries import Revised, RunStopped
from .plan import Ending, Limits, next_step
from .record import Record
from .sharing import Sharing
from .slots import RenderSlot, SlotWorker
from .study import Study
from .trial_queue import Claim, Idle, TrialQueue

TRIES_OF_A_RENDER = 2
REST_SECONDS = 0.5  # How soon an idle slot looks again, if no trial finishes first.
CANCELLING_SECONDS = 10  # How long the slots get to cancel their renders.

log = logging.getLogger(__name__)


class Runner:
    """The first slot is the one that the study was opened with.

    Args:
        make_search: Called again whenever the space, the judge, or the person's choices or limits have changed.
        on_trial: Called with each finished trial, by one thread at a time.
        before_claim: Called by a slot between its trials.
        stop: Ends the run from any thread. The run sets it too, to end its own threads.
        sharing: The renders of other studies, if this one may use them.
    """

    def __init__(
        self,
        study: Study,
        slots: Sequence[RenderSlot],
        limits: Limits,
        make_search: Callable[[Record], Search],
        on_trial: Callable[[TrialRecord], None],
        before_claim: Callable[[RenderSlot], None],
        stop: threading.Event,
        sharing: Sharing | None = None,
    ) -> None:
        self.study, self.queue, self.limits, self.sharing = study, TrialQueue(study), limits, sharing
        self.ending = Ending.ERROR
        """Why the run ended, once it has."""
        self._slots = list(slots)
        self._make_search, self._on_trial, self._before_claim, self._stop = make_search, on_trial, before_claim, stop
        self._search: tuple[Revised, Search] | None = None
        self._started = time.monotonic()
        self._done: Ending | None = None
        self._error: BaseException | None = None
        self._unannounced: list[TrialRecord] = []
        self._changed = threading.Condition()
        self._down_since: dict[str, float] = {}
        self._failures: Counter[str] = Counter()

    def run(self) -> None:
        message = ""
        try:
            with self.queue.working(), contextlib.suppress(Stopped):
                self._work()
            self.ending = self._done or Ending.STOPPED
        except KeyboardInterrupt:
            self.ending = Ending.INTERRUPTED
            raise
        except Exception as error:
            # Only our own messages are known to hold no credential.
            message = str(error) if isinstance(error, CalibratorError) else type(error).__name__
            raise
        finally:
            self.study.append(RunStopped(reason=self.ending.worded(self.limits), error=message))
            self.announce()

    def needs(self, slot: RenderSlot) -> bool:
        return slot in self._slots and not (self._done or self._stop.is_set())

    def claim(self, slot: RenderSlot) -> Claim | None:
        """None after a rest, if there is nothing to do."""
        self._before_claim(slot)
        is_late = bool(self.limits.timeout and time.monotonic() - self._started >= self.limits.timeout)

        def decide(record: Record, trials: list[TrialRecord]) -> Proposal | Ending:
            if is_late:
                return Ending.TIMEOUT
            avoid = {key for key, count in list(self._failures.items()) if count >= TRIES_OF_A_RENDER}
            search, first = self._search_for(record), record.first_since_edit
            return next_step(trials, search, self.limits, avoid, sure=slot.is_spare, first_since_edit=first)

        others = {other.name for other in self._slots} - {slot.name, *self._down_since}
        claim = self.queue.claim(slot.name, decide, 0 if is_late else self.limits.budget, others)
        if isinstance(claim, Claim):
            return claim
        self._rest(claim, slot)
        return None

    def finished(self, trial: TrialRecord) -> None:
        with self._changed:
            self._unannounced.append(trial)

    def failed(self, claim: Claim, reason: str) -> None:
        self._failures[claim.candidate.render_key] += 1
        self.queue.fail(claim.number, reason)

    def announce(self) -> None:
        """Bring the mirror up to date, and tell of the trials that have finished since the last time."""
        with self._changed:
            self.study.update_mirror()
            while self._unannounced:
                self._on_trial(self._unannounced.pop(0))
                self._changed.notify_all()

    def await_return(self, slot: RenderSlot, error: ServerDown) -> None:
        """Wait for as long as any server answers, and a while longer."""
        self._down_since.setdefault(slot.name, time.monotonic())
        log.warning("%s Waiting for it to come back.", error)
        self.announce()
        for delay in retry_delays():
            if self._stop.wait(delay):
                return
            with contextlib.suppress(ServerDown):
                slot.check()
                self._down_since.pop(slot.name, None)
                log.info("%s is back.", slot.name)
                return
            now = time.monotonic()
            last_answer = max((self._down_since.get(other.name, now) for other in self._slots), default=now)
            if now - last_answer > OUTAGE_SECONDS:
                raise error

    def _search_for(self, record: Record) -> Search:
        if not self._search or self._search[0] is not record.revision or self._search[1].choices != record.choices:
            self._search = record.revision, self._make_search(record)
        return self._search[1]

    def _rest(self, idle: Idle, slot: RenderSlot) -> None:
        with self._changed:
            if self._unannounced:  # Whoever hears of the trial may add options, so the ending is not sure yet.
                self.announce()
            elif idle.final and not slot.is_spare:
                self._done = idle.ending
                self._changed.notify_all()
            else:
                self._changed.wait(REST_SECONDS)

    def _work(self) -> None:
        workers = [SlotWorker(self, slot, is_verified=slot.name == self._slots[0].name) for slot in self._slots]
        if len(workers) == 1:  # In the caller's thread, as the author of a render function would expect.
            workers[0].work()
            return
        threads = [threading.Thread(target=self._work_or_retire, args=(worker,), daemon=True) for worker in workers]
        try:
            for thread in threads:
                thread.start()
            while not self._done and any(thread.is_alive() for thread in threads):
                time.sleep(0.02)  # Unlike a join, this lets Ctrl-C through on Windows.
        finally:
            self._stop.set()
            # At a proper ending no render is under way, and a slot that waits for a silent server is left behind.
            deadline = time.monotonic() + (0.1 if self._done else CANCELLING_SECONDS)
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join(max(0, deadline - time.monotonic()))
        if self._error and not self._done:
            raise self._error

    def _work_or_retire(self, worker: SlotWorker) -> None:
        """A server's own trouble ends only its slots, as long as others are left."""
        try:
            worker.work()
        except Stopped:
            pass
        except BaseException as error:
            with self._changed:
                self._slots = [slot for slot in self._slots if slot.name != worker.slot.name]
            if self._slots and isinstance(error, SetupError | RenderError | ServerDown):
                log.warning("%s\nGoing on without %s.", error, worker.slot.name)
            else:
                self._error = self._error or error
                self._stop.set()
