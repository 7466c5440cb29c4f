"""Which values of each knob scored well, and how sure that is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from statistics import NormalDist, fmean

from bridge.space import SearchSpace, Value
from comfy_nodes.common.report import Report

from ..search import TrialRecord

MAX_SHOWN = 8
CLEAR_CHANCE, LIKELY_CHANCE = 0.975, 0.8  # Of the first value being truly ahead of the second.
USUAL_NOISE, ITS_WEIGHT = 0.1, 3  # Stands in for the spread until values have been repeated.


@dataclass(frozen=True)
class ValueEffect:
    value: Value
    mean: float
    error: float
    n: int


@dataclass(frozen=True)
class KnobEffect:
    name: str
    measure: str
    values: list[ValueEffect]
    untried: int
    verdict: str


def knob_effects(space: SearchSpace, trials: Sequence[TrialRecord]) -> list[KnobEffect]:
    effects = []
    for name, values in space.params.items():
        knob = name.removesuffix(".emphasis")
        axis = space.axis_of(knob) if knob in space.judged_knobs else None
        measure, by_value = f"{axis} score", _scores_by_value(trials, name, partial(_own_score, knob, axis))
        if not by_value:
            measure, by_value = "overall score", _scores_by_value(trials, name, attrgetter("overall_score"))
        if by_value:
            found = _ranked_values(by_value)
            effects.append(KnobEffect(name, measure, found[:MAX_SHOWN], len(values) - len(found), _verdict(found)))
    return effects


def _own_score(knob: str, axis: str | None, report: Report) -> float | None:
    """The knob's own score where the judge gives one, else that of its axis."""
    if axis not in report.axes:
        return None
    if knob in report.options and report.options[knob].score is not None:
        return report.options[knob].score
    return report.axes[axis].score


def _scores_by_value(
    trials: Sequence[TrialRecord], param: str, score_of: Callable[[Report], float | None]
) -> dict[Value, list[float]]:
    by_value: dict[Value, list[float]] = {}
    for trial in trials:
        score = score_of(trial.report) if trial.report else None
        if score is not None and param in trial.candidate.params:
            by_value.setdefault(trial.candidate.params[param], []).append(score)
    return by_value


def _ranked_values(by_value: dict[Value, list[float]]) -> list[ValueEffect]:
    means = {value: fmean(scores) for value, scores in by_value.items()}
    squares = sum((score - means[value]) ** 2 for value, scores in by_value.items() for score in scores)
    repeats = sum(len(scores) - 1 for scores in by_value.values())
    variance = (squares + ITS_WEIGHT * USUAL_NOISE**2) / (repeats + ITS_WEIGHT)
    found = (ValueEffect(v, means[v], (variance / len(scores)) ** 0.5, len(scores)) for v, scores in by_value.items())
    return sorted(found, key=lambda effect: -effect.mean)


def _verdict(found: list[ValueEffect]) -> str:
    if len(found) == 1:
        return "only one tried"
    first, second = found[:2]
    ahead = NormalDist().cdf((first.mean - second.mean) / (first.error**2 + second.error**2) ** 0.5)
    if ahead > CLEAR_CHANCE:
        return "clear winner"
    return "likely winner" if ahead > LIKELY_CHANCE else "too close to call"
