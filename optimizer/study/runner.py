"""Keep every lane busy until the study is over. A lane is one server, or one `evaluate` function."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import optuna

from bridge import JudgeError, Outcome, Pending, RenderError, ServerDown, SetupError

from ..search import Attempt, CalibratorSampler, Proposal
from .ledger import Claim, Idle, Ledger
from .plan import Limits, next_step
from .record import FIRST_GUESS, STOP_KEY

T = TypeVar("T")
MAX_FAILURES_IN_A_ROW = 3
MAX_OUTAGES_IN_A_ROW = 4
OUTAGE_SECONDS = 60.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lane:
    name: str
    start: Callable[[Claim], Pending]
    probe: Callable[[], object] = lambda: None
    """Raises ServerDown while the server is away."""
    is_spare: bool = False
    """A second lane to one server, for renders that need not wait for the last one to be judged."""


def run(
    ledger: Ledger,
    lanes: Sequence[Lane],
    limits: Limits,
    *,
    search_seed: int = 0,
    strategy: str = "guided",
    on_trial: Callable[[Attempt], None] = lambda attempt: None,
    stop: threading.Event | None = None,
) -> optuna.Study:
    """`stop` is set on Ctrl-C, for lanes that wait in other threads."""
    study = ledger.study
    space = study.space.model_copy(update={"target": limits.target})
    sampler = CalibratorSampler(space, seed=search_seed, strategy=strategy, reading=study.reading)
    sampler.warm_starts += filter(None, [study.attrs.get(FIRST_GUESS)])
    crew = _Crew(ledger, sampler, limits, list(lanes), on_trial, stop or threading.Event())
    ledger.storage.set_study_user_attr(study.id, STOP_KEY, "")
    reason = "of an error"
    try:
        with ledger.working():
            crew.work()
        reason = crew.reason
    except KeyboardInterrupt:
        reason = "it was interrupted"
        raise
    finally:
        ledger.storage.set_study_user_attr(study.id, STOP_KEY, reason)
    return study.as_optuna(sampler)


@dataclass
class _Crew:
    ledger: Ledger
    sampler: CalibratorSampler
    limits: Limits
    lanes: list[Lane]
    on_trial: Callable[[Attempt], None]
    stop: threading.Event
    reason: str = ""
    started: float = field(default_factory=time.monotonic)
    changed: threading.Condition = field(default_factory=threading.Condition)
    down_since: dict[str, float] = field(default_factory=dict)
    failures: Counter[str] = field(default_factory=Counter)
    errors: list[BaseException] = field(default_factory=list)

    def work(self) -> None:
        if len(self.lanes) == 1:  # In the caller's thread, as the author of an `evaluate` would expect.
            self._work(self.lanes[0])
            return
        threads = [threading.Thread(target=self._work_or_retire, args=(lane,), daemon=True) for lane in self.lanes]
        try:
            for thread in threads:
                thread.start()
            while not self.reason and any(thread.is_alive() for thread in threads):
                time.sleep(0.02)  # Unlike a join, this lets Ctrl-C through on Windows.
        finally:
            self.stop.set()
            deadline = time.monotonic() + (0.1 if self.reason else 10)
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join(max(0, deadline - time.monotonic()))
        if not self.reason:
            raise self.errors[-1]

    def _work_or_retire(self, lane: Lane) -> None:
        try:
            self._work(lane)
        except BaseException as error:
            self.lanes = [other for other in self.lanes if other.name != lane.name]
            if not isinstance(error, KeyboardInterrupt):
                self.errors.append(error)
            if not self.lanes or not isinstance(error, SetupError | RenderError | ServerDown):
                self.stop.set()
            elif not self.stop.is_set():
                log.warning("%s\nGoing on without %s.", error, lane.name)

    def _work(self, lane: Lane) -> None:
        kept: list[Claim] = []
        streak = outages = 0
        while not (self.reason or self.stop.is_set()) and lane in self.lanes:
            claim = self._claim(lane)
            if isinstance(claim, Idle):
                if not self._complete(kept):
                    self._rest(claim, lane)
                continue
            if claim.attempt.report:
                self._complete([claim])
                continue
            outcome = self._render(lane, claim, kept)
            if isinstance(outcome, Outcome):
                kept.append(self.ledger.keep(claim, outcome))
                streak = outages = 0
            elif isinstance(outcome, ServerDown):
                self.down_since.setdefault(lane.name, time.monotonic())
                self.ledger.release(claim)
                if (outages := outages + 1) == MAX_OUTAGES_IN_A_ROW:  # Our own render may be what brings it down.
                    raise outcome
                self._await_return(lane, outcome)
            elif isinstance(outcome, SetupError | JudgeError):
                self.ledger.release(claim)
                raise outcome
            else:
                streak += 1
                self._fail(claim, outcome, last=streak == MAX_FAILURES_IN_A_ROW)

    def _render(self, lane: Lane, claim: Claim, kept: list[Claim]) -> Outcome | Exception:
        """The last trial's bookkeeping is done while the server works on this one."""
        pending = _attempt(partial(lane.start, claim))
        try:
            self._complete(kept)
        except KeyboardInterrupt:
            if isinstance(pending, Pending):
                pending.cancel()
            raise
        return _attempt(pending.wait) if isinstance(pending, Pending) else pending

    def _claim(self, lane: Lane) -> Claim | Idle:
        timed_out = self.limits.timeout and time.monotonic() - self.started >= self.limits.timeout

        def decide(attempts: list[Attempt]) -> Proposal | str:
            if timed_out:
                return f"the time limit of {self.limits.timeout:g} s was reached"
            avoid = {recipe for recipe, count in list(self.failures.items()) if count >= 2}
            return next_step(attempts, self.sampler, self.limits, avoid, sure=lane.is_spare)

        others = {other.name for other in self.lanes} - {lane.name} - self.down_since.keys()
        return self.ledger.claim(lane.name, decide, 0 if timed_out else self.limits.trials, others)

    def _complete(self, kept: list[Claim]) -> bool:
        if not kept:
            return False
        self.ledger.complete(claim := kept.pop())
        with self.changed:
            self.on_trial(claim.attempt)
            self.changed.notify_all()
        return True

    def _rest(self, idle: Idle, lane: Lane) -> None:
        with self.changed:
            if idle.final and not lane.is_spare:
                self.reason = idle.reason
                self.changed.notify_all()
            else:
                self.changed.wait(0.5)

    def _fail(self, claim: Claim, error: Exception, *, last: bool) -> None:
        self.failures[claim.candidate.recipe] += 1
        self.ledger.fail(claim, str(error) or repr(error))
        if last:
            raise error
        log.warning("Trial %d failed and does not count. %s", claim.attempt.number, str(error) or repr(error))

    def _await_return(self, lane: Lane, error: ServerDown) -> None:
        log.warning("%s Waiting for it to come back.", error)
        delay = 0.25
        while not self.stop.wait(delay):
            if not isinstance(_attempt(lane.probe), ServerDown):
                self.down_since.pop(lane.name, None)
                log.info("%s is back.", lane.name)
                return
            since = [self.down_since.get(other.name, time.monotonic()) for other in self.lanes]
            if time.monotonic() - max(since, default=0) > OUTAGE_SECONDS:
                raise error
            delay = min(2 * delay, 3)


def _attempt(action: Callable[[], T]) -> T | Exception:
    """A renderer's errors as values, which keeps them apart from those of the storage."""
    try:
        return action()
    except Exception as error:
        return error
