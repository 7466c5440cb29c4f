"""Which values of each knob scored well, and how sure that is."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean

from ..search import Attempt
from ..space import SearchSpace, Value

MAX_SHOWN = 8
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


def knob_effects(space: SearchSpace, attempts: Sequence[Attempt]) -> list[KnobEffect]:
    effects = []
    for name, values in space.params.items():
        knob = name.removesuffix(".emphasis")
        axis = space.axis_of(knob) if knob in space.words else None
        scored = [(a.candidate.params[name], a.report) for a in attempts if a.report and name in a.candidate.params]
        on_axis = [(value, report) for value, report in scored if axis in report.axes]
        by_value: dict[Value, list[float]] = {}
        for value, report in on_axis or scored:
            own = report.options[knob].score if knob in report.options else None
            shared = report.axes[axis].score if axis and on_axis else report.overall_score
            by_value.setdefault(value, []).append(shared if own is None else own)
        if by_value:
            found = _ranked_values(by_value)
            measure = f"{axis} score" if on_axis else "overall score"
            effects.append(KnobEffect(name, measure, found[:MAX_SHOWN], len(values) - len(found), _verdict(found)))
    return effects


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
    return "clear winner" if ahead > 0.975 else "likely winner" if ahead > 0.8 else "too close to call"
