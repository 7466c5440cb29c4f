"""A trial as the search sees it, and how one is written into Optuna's params and attrs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial

from bridge import Report

from ..space import Candidate, SearchSpace

RESULT = "calibrator:result"
"""The system attr that holds a trial's report and the id of its picture."""


class Stage(StrEnum):
    WARM_START = "warm start"
    GREEDY = "greedy"
    TPE = "tpe"
    GP = "gp"
    RANDOM = "random"
    CONFIRM = "confirm"


@dataclass(frozen=True)
class Proposal:
    candidate: Candidate
    stage: str

    def user_attrs(self) -> dict[str, Any]:
        candidate = self.candidate
        attrs = {
            "prompt": candidate.prompt,
            "negative": candidate.negative,
            "seed": candidate.seed,
            "stage": str(self.stage),
        }
        return attrs | ({"added": candidate.added} if candidate.added else {})


@dataclass(frozen=True)
class Attempt(Proposal):
    """Without a report, it is still being rendered."""

    number: int
    report: Report | None = None
    picture_id: str | None = None

    @classmethod
    def of(cls, trial: FrozenTrial, space: SearchSpace) -> "Attempt":
        attrs, result = trial.user_attrs, trial.system_attrs.get(RESULT, {})
        candidate = space.candidate(trial.params, attrs.get("added"), attrs.get("seed"))
        candidate = replace(candidate, prompt=attrs.get("prompt", candidate.prompt))
        report = Report.parse(result["report"]) if result else None
        if report is None and trial.value is not None:  # Told by someone else's loop.
            axes = {key.removeprefix("score_"): {"score": v} for key, v in attrs.items() if key.startswith("score_")}
            suggestions = attrs.get("fix_suggestions")
            report = Report.parse({"overall_score": trial.value, "axes": axes, "fix_suggestions": suggestions})
        return cls(candidate, attrs.get("stage", ""), trial.number, report, result.get("picture"))

    @property
    def score(self) -> float:
        assert self.report
        return self.report.overall_score


def ranked(attempts: Iterable[Attempt]) -> list[Attempt]:
    """Those with a score, best first; of equals, the earliest."""
    return sorted((attempt for attempt in attempts if attempt.report), key=lambda attempt: -attempt.score)


def report_attrs(report: Report) -> dict[str, Any]:
    """Flat, since the dashboard plots only attrs that are plain numbers."""
    attrs: dict[str, Any] = {"fix_suggestions": report.fix_suggestions}
    for name, axis in report.axes.items():
        attrs |= {f"score_{name}": axis.score, f"diff_{name}": axis.diff}
    return attrs


def distributions(space: SearchSpace) -> dict[str, BaseDistribution]:
    found: dict[str, BaseDistribution] = {}
    for name, values in space.params.items():
        low, high = values[0], values[-1]
        if isinstance(low, str) or isinstance(high, str) or len(values) == 1:
            found[name] = CategoricalDistribution(values)
        elif isinstance(low, int):
            found[name] = IntDistribution(low, int(high), step=int(values[1]) - low)
        else:
            found[name] = FloatDistribution(low, high, step=round(float(values[1]) - low, 10))
    return found
