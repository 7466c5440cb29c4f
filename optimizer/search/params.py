"""A space's params in Optuna's terms."""

from collections.abc import Sequence

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from bridge.space import SearchSpace, Value

DIGITS = 10  # A range's numbers are rounded to this, so that 0.1 + 0.2 is one of them.


def distributions(space: SearchSpace) -> dict[str, BaseDistribution]:
    return {name: _distribution(values) for name, values in space.params.items()}


def rounded(value: Value) -> Value:
    return round(value, DIGITS) if isinstance(value, float) else value


def _distribution(values: Sequence[Value]) -> BaseDistribution:
    low, high = values[0], values[-1]
    if isinstance(low, str) or isinstance(high, str) or len(values) == 1:
        return CategoricalDistribution(values)
    if isinstance(low, int):
        return IntDistribution(low, int(high), step=int(values[1]) - low)
    return FloatDistribution(low, high, step=round(float(values[1]) - low, DIGITS))
