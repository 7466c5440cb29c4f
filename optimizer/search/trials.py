"""A trial as the search sees it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from bridge.space import Candidate
from comfy_nodes.common.report import Report


class Stage(StrEnum):
    GIVEN = "given"
    WARM_START = "warm start"
    GREEDY = "greedy"
    VARIATION = "variation"
    TRIM = "trim"
    TPE = "tpe"
    GP = "gp"
    RANDOM = "random"
    SHARED = "shared"
    SEED = "seed"
    CONFIRM = "confirm"


@dataclass(frozen=True)
class Proposal:
    candidate: Candidate
    stage: str


@dataclass(frozen=True)
class TrialRecord(Proposal):
    """Without a report, it is still under way."""

    number: int
    report: Report | None = None
    picture_id: str | None = None
    correction: float = 0
    """How much better the person is expected to find it than the judge. Only `as_the_person_sees` sets this,"""
    is_chosen: bool = False
    """and this: its prompt is the winner's by the person's own word."""

    @property
    def score(self) -> float:
        assert self.report
        return self.report.overall_score

    @property
    def merit(self) -> float:
        return self.score + self.correction


def ranked(trials: Iterable[TrialRecord]) -> list[TrialRecord]:
    """Those with a score, best first; of equals, the earliest."""
    return sorted((trial for trial in trials if trial.report), key=_standing, reverse=True)


def best_of(trials: Iterable[TrialRecord]) -> TrialRecord | None:
    return max((trial for trial in trials if trial.report), key=_standing, default=None)


def _standing(trial: TrialRecord) -> tuple[bool, float]:
    return trial.is_chosen, trial.merit


def on_seed(trials: Iterable[TrialRecord], seed: int) -> list[TrialRecord]:
    """A score belongs to its seed. Trials on other seeds are evidence about the options, but settle nothing."""
    return [trial for trial in trials if trial.candidate.seed == seed]


def since_seed_changed(trials: Sequence[TrialRecord], seed: int) -> Sequence[TrialRecord]:
    """The trials after the last one that was searched on another seed."""
    for index in reversed(range(len(trials))):
        if trials[index].candidate.seed != seed and trials[index].stage not in (Stage.SEED, Stage.CONFIRM):
            return trials[index + 1 :]
    return trials
