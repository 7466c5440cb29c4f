"""Whether to search on, to confirm the finalists, or to stop."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bridge import InputError

from ..search import Attempt, CalibratorSampler, Proposal, Stage, finals, ranked

MAX_TRIALS = 100_000


@dataclass(frozen=True)
class Limits:
    trials: int
    target: float | None = None
    patience: int | None = None
    timeout: float | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.trials <= MAX_TRIALS:
            raise InputError(f"trials is {self.trials}. Give a number from 1 to {MAX_TRIALS:,}.")
        if self.target is not None and not 0 < self.target <= 1:
            raise InputError(f"target is {self.target}. Give a score above 0 and up to 1, such as 0.85.")
        for name, value in (("patience", self.patience), ("timeout", self.timeout)):
            if value is not None and not value > 0:
                raise InputError(f"{name} is {value}. Give a number above 0.")


def next_step(
    attempts: Sequence[Attempt], sampler: CalibratorSampler, limits: Limits, avoid: Collection[str], *, sure: bool
) -> Proposal | str:
    """The next render, or why there is none. If `sure`, only one that no pending result could make needless."""
    best = next(iter(ranked(attempts)), None)
    satisfied = ""
    if best and limits.target and best.score >= limits.target:
        satisfied = f"the target of {limits.target:g} was reached"
    elif best and limits.patience:
        searched = [attempt for attempt in attempts if attempt.stage != Stage.CONFIRM]
        leader = ranked(searched)[0].number
        if sum(attempt.number > leader for attempt in searched if attempt.report) >= limits.patience:
            satisfied = f"{limits.patience} trials in a row brought no gain"
    left = limits.trials - len(attempts)
    if left <= 0:
        return satisfied or f"all {limits.trials} trials are done"
    owed = finals.pending(attempts, limits.trials, avoid)
    if owed and (satisfied or left <= len(owed)):
        proposal: Proposal | None = owed[0]
    elif satisfied:
        return satisfied
    else:
        proposal = None if sure and (limits.target or limits.patience) else sampler.propose(attempts, avoid)
    if sure and not (proposal and _needs_no_result(proposal, attempts, sampler)):
        return "the next render depends on the last"
    return proposal or "every prompt of the space has been tried"


def _needs_no_result(proposal: Proposal, attempts: Sequence[Attempt], sampler: CalibratorSampler) -> bool:
    if proposal.stage == Stage.CONFIRM:
        return all(attempt.report or attempt.stage == Stage.CONFIRM for attempt in attempts)
    return proposal.stage == Stage.RANDOM or proposal.candidate.params in sampler.warm_starts
