"""Hand out a study's trials and take in their results, so that a crash at any moment loses and repeats nothing.

A trial is stored as RUNNING, with a ticket, before its render starts. Its result is then stored in one write,
and spread over the attrs that people read while the next render runs. Whoever finds a trial whose worker is
gone takes it over from wherever it stopped.
"""

import contextlib
import uuid
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

from optuna.exceptions import UpdateFinishedTrialError
from optuna.trial import FrozenTrial, TrialState, create_trial

from bridge import Outcome

from ..search import Attempt, Proposal, distributions
from ..search.attempts import RESULT, report_attrs
from ..space import Candidate
from .record import CLAIM, StoredStudy, artifact_attr


@dataclass(frozen=True)
class Claim:
    attempt: Attempt
    trial_id: int
    ticket: str
    resumed: bool

    @property
    def candidate(self) -> Candidate:
        return self.attempt.candidate


@dataclass(frozen=True)
class Idle:
    """Nothing to render now. It is `final` unless one of this worker's other lanes may change that."""

    reason: str
    final: bool


class Ledger:
    def __init__(self, study: StoredStudy) -> None:
        self.study, self.store, self.storage = study, study.store, study.store.storage
        self.worker = f"worker {uuid.uuid4()}"
        self._distributions = distributions(study.space)
        self._scored: dict[int, Attempt] = {}
        self._open: dict[int, Claim] = {}

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        with self.store.locks.holding(self.worker):
            try:
                yield
            finally:
                for claim in list(self._open.values()):
                    self.complete(claim) if claim.attempt.report else self.release(claim)

    def scored(self) -> list[Attempt]:
        return [attempt for attempt in self._attempts(self.study.trials()) if attempt.report]

    def claim(
        self, lane: str, decide: Callable[[list[Attempt]], Proposal | str], budget: int, other_lanes: Collection[str]
    ) -> Claim | Idle:
        """An orphaned trial if there is one, else whatever `decide` proposes."""
        with self.store.exclusive(self.study.space.name):
            busy = bool(self._open)  # Before the trials are read, since another lane may close one meanwhile.
            trials = self.study.trials()
            orphans = [trial for trial in trials if self._is_orphan(trial)]
            attempts = self._attempts(trials)
            has_room = len(attempts) - sum(RESULT not in trial.system_attrs for trial in orphans) < budget
            reserved = False
            for trial in orphans:
                has_result = RESULT in trial.system_attrs
                if not (has_result or has_room):
                    self.storage.set_trial_state_values(trial._trial_id, TrialState.WAITING)
                elif not has_result and trial.system_attrs[CLAIM]["lane"] in other_lanes:
                    reserved = True  # Its own server may have finished it.
                else:
                    return self._adopt(trial, lane)
            step = decide(attempts)
            if isinstance(step, str):
                return Idle(step, final=not (reserved or busy))
            return self._begin(step, lane, number=len(trials))

    def keep(self, claim: Claim, outcome: Outcome) -> Claim:
        """Make a result safe, in one write."""
        picture_id = claim.ticket if outcome.picture else None
        if outcome.picture:
            self.store.save_picture(claim.ticket, outcome.picture)
        result = {"report": outcome.report.to_dict(), "picture": picture_id}
        self.storage.set_trial_system_attr(claim.trial_id, RESULT, result)
        attempt = replace(claim.attempt, report=outcome.report, picture_id=picture_id)
        self._scored[attempt.number] = attempt
        self._open[claim.trial_id] = replace(claim, attempt=attempt)
        return self._open[claim.trial_id]

    def complete(self, claim: Claim) -> None:
        report = claim.attempt.report
        assert report
        with self._closing(claim):
            for key, value in report_attrs(report).items():
                self.storage.set_trial_user_attr(claim.trial_id, key, value)
            for key, meta in artifact_attr(claim.attempt.picture_id, "render.png").items():
                self.storage.set_trial_system_attr(claim.trial_id, key, meta)
            self.study.write_trial_note(claim.trial_id, claim.candidate.prompt, report)
            self.storage.set_trial_state_values(claim.trial_id, TrialState.COMPLETE, [report.overall_score])

    def fail(self, claim: Claim, reason: str) -> None:
        with self._closing(claim):
            self.storage.set_trial_user_attr(claim.trial_id, "error", reason)
            self.storage.set_trial_state_values(claim.trial_id, TrialState.FAIL)

    def release(self, claim: Claim) -> None:
        """Leave a trial for another lane or a later run."""
        with self.store.exclusive(self.study.space.name), self._closing(claim):
            self.storage.set_trial_state_values(claim.trial_id, TrialState.WAITING)

    @contextlib.contextmanager
    def _closing(self, claim: Claim) -> Iterator[None]:
        # Ctrl-C may have come between the last write and the line that forgets the claim.
        with contextlib.suppress(UpdateFinishedTrialError):
            yield
        self._open.pop(claim.trial_id, None)

    def _attempts(self, trials: list[FrozenTrial]) -> list[Attempt]:
        attempts = []
        for trial in trials:
            if attempt := self._scored.get(trial.number):
                attempts.append(attempt)
            elif trial.state == TrialState.COMPLETE or (CLAIM in trial.system_attrs and not trial.state.is_finished()):
                claim = self._open.get(trial._trial_id)
                attempts.append(attempt := claim.attempt if claim else Attempt.of(trial, self.study.space))
                if attempt.report:
                    self._scored[trial.number] = attempt
        return attempts

    def _is_orphan(self, trial: FrozenTrial) -> bool:
        if trial.state.is_finished() or CLAIM not in trial.system_attrs:
            return False
        worker = trial.system_attrs[CLAIM]["worker"]
        if trial.state == TrialState.WAITING:
            return True
        if worker == self.worker or self.store.locks.is_held_elsewhere(worker):
            return False
        # A worker may have finished the trial, and then ended, since the trials were read.
        return not self.storage.get_trial(trial._trial_id).state.is_finished()

    def _begin(self, proposal: Proposal, lane: str, number: int) -> Claim:
        ticket = str(uuid.uuid4())
        trial = create_trial(
            state=TrialState.RUNNING,
            params=proposal.candidate.params,
            distributions={name: self._distributions[name] for name in proposal.candidate.params},
            user_attrs=proposal.user_attrs(),
            system_attrs={CLAIM: {"worker": self.worker, "lane": lane, "ticket": ticket}},
        )
        trial_id = self.storage.create_new_trial(self.study.id, trial)
        self._open[trial_id] = Claim(
            Attempt(proposal.candidate, proposal.stage, number), trial_id, ticket, resumed=False
        )
        return self._open[trial_id]

    def _adopt(self, trial: FrozenTrial, lane: str) -> Claim:
        trial_id, ticket = trial._trial_id, trial.system_attrs[CLAIM]["ticket"]
        self.storage.set_trial_system_attr(trial_id, CLAIM, {"worker": self.worker, "lane": lane, "ticket": ticket})
        self.storage.set_trial_state_values(trial_id, TrialState.RUNNING)
        self._open[trial_id] = Claim(Attempt.of(trial, self.study.space), trial_id, ticket, resumed=True)
        return self._open[trial_id]
