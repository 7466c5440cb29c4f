"""How like the reference each option draws, as a posterior. docs/search.md explains the model.

Of a knob's options, one is right and the others are mostly poor. A score is the mean likeness of its knobs'
options plus noise, except when the render slips and ignores one. Likeness lives on a grid, which makes a knob
with a score of its own exact; knobs that share a score are Gibbs-sampled on parallel chains.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .evidence import Floats, Group, Table

Array = NDArray[Any]

GRID = np.linspace(0, 1, 11, dtype=np.float32)
NOISES = np.array([0.03, 0.04, 0.055, 0.08, 0.11, 0.16], dtype=np.float32)
TRUSTS = np.linspace(0.02, 0.95, 12)
NOISE_PRIOR = np.exp(-2 * np.log(NOISES / 0.055) ** 2)
TRUST_PRIOR = np.exp(-8 * (TRUSTS - 0.55) ** 2)
SLIP = 0.06
IGNORED = 0.3  # The further chance of a slip where an emphasis could have been higher.
CURVE = 0.2  # An axis is only right when all its knobs are, so its score bends below their mean.
TYPICAL = 0.35
SAMPLES, KEPT_SWEEPS = 256, 4
WORK = 150  # Knob updates for one choice, in all.

# Along an axis as short as the grid, a matrix product sums several times faster than numpy's reductions do.
_UP_TO = np.triu(np.ones((len(GRID), len(GRID)), dtype=np.float32))


def _normal(mean: float, spread: float) -> Array:
    return _normalised(np.exp(-0.5 * ((GRID - mean) / spread) ** 2))


def _normalised(weights: Array) -> Array:
    shares: Array = (weights / weights.sum(-1, keepdims=True)).astype(np.float32)
    return shares


RIGHT = 0.96 * _normal(0.98, 0.06) + 0.04 * _normal(0.7, 0.2)
NEAR = _normal(0.64, 0.08)
POOR = 0.97 * _normal(0.2, 0.17) + 0.03 / len(GRID)


@dataclass
class Fit:
    """The log-likelihood of each level of the judge's traits."""

    noise: Array = field(default_factory=lambda: np.zeros(len(NOISES)))
    trust: Array = field(default_factory=lambda: np.zeros(len(TRUSTS)))


@dataclass(frozen=True)
class Traits:
    """What the study has taught about its judge."""

    noise: int
    """An index into NOISES."""
    trust: float
    """The chance that the option which it suggests is the right one."""

    @classmethod
    def fitted(cls, fits: Collection[Fit]) -> "Traits":
        def posterior(prior: Array, parts: Iterable[Array]) -> Array:
            total = sum(parts, np.log(prior))
            return _normalised(np.exp(total - total.max()))

        return cls(
            int(posterior(NOISE_PRIOR, (fit.noise for fit in fits)).argmax()),
            float(posterior(TRUST_PRIOR, (fit.trust for fit in fits)) @ TRUSTS),
        )


def infer(table: Table, groups: Sequence[Group], rng: np.random.Generator) -> dict[str, Array]:
    """Each knob's likeness as (samples, options); within a group, a row is one joint draw.

    Between sweeps, the judge's traits are fitted again to all knobs together.
    """
    shared = sum(len(group.knobs) for group in groups if len(group.knobs) > 1)
    sweeps = int(np.clip(WORK // shared, KEPT_SWEEPS + 2, 20)) if shared else 3
    models = [_GroupModel(table, group, shared, rng) for group in groups if group.knobs]
    fits: dict[_GroupModel, Fit] = {}
    for sweep in range(sweeps):
        traits = Traits.fitted(fits.values())
        # Early sweeps are tempered, so that chains can leave their random start.
        heat = 1 / (1 + 2 * max(0, 1 - 2 * sweep / sweeps))
        for model in models:
            if len(model.knobs) > 1 or sweep in (0, sweeps // 2, sweeps - 1):
                fits[model] = model.sweep(traits, heat, keep=sweep >= sweeps - KEPT_SWEEPS)
    return {name: samples for model in models for name, samples in model.samples().items()}


class _KnobModel:
    def __init__(self, choices: Array, size: int, belief: Floats | None) -> None:
        self.choices, self.size = choices, size
        self.tried = (choices == np.arange(size)[:, None]).astype(np.float32)  # (options, trials)
        # The chance of each option being the right one, if the judge is right and if it is wrong.
        self.belief = None if belief is None or size == 1 else np.stack([belief, (1 - belief) / (size - 1)])
        # A judge's mistake is often a near miss.
        near = min(0.4, 1 / max(size - 1, 1)) + 0.35 * (np.zeros(size) if belief is None else belief)
        self.wrong = _normalised(np.outer(1 - near, POOR) + np.outer(near, NEAR))  # (options, grid)

    def weigh(self, log_likelihood: Array, traits: Traits, fit: Fit) -> tuple[Array, Array, Array]:
        """From (chains, trials, grid): each option's likeness if right, if wrong, and its chance of being right."""
        per_option = self.tried @ log_likelihood  # (chains, options, grid)
        likelihood = np.exp(per_option - np.moveaxis(per_option, -1, 0).copy().max(0)[..., None])
        if_right, if_wrong = likelihood * RIGHT, likelihood * self.wrong
        odds = (likelihood @ RIGHT) / (if_wrong @ _UP_TO[:, -1])
        if self.belief is None:
            return if_right, if_wrong, _normalised(odds)
        prior = np.array([hit := self._hit_rate(traits.trust), 1 - hit]) @ self.belief
        chance = _normalised(odds * prior)
        believed, doubted = self.belief @ (chance.mean(0) / prior)
        fit.trust += np.log(doubted + self._hit_rate(TRUSTS) * (believed - doubted))
        return if_right, if_wrong, chance

    def _hit_rate(self, trust: Any) -> Any:
        """Trust is the rate on a list of eight or more. On a shorter one, the same judge is right more often."""
        odds = trust / (1 - trust) * max(1, 7 / (self.size - 1))
        return odds / (1 + odds)


class _GroupModel:
    def __init__(self, table: Table, group: Group, shared: int, rng: np.random.Generator) -> None:
        self.rng = rng
        usable = np.isfinite(group.scores) & np.all([table.choices[name] >= 0 for name in group.knobs], axis=0)
        self.knobs = {
            name: _KnobModel(table.choices[name][usable], len(table.evidence.index[name]), table.beliefs.get(name))
            for name in group.knobs
        }
        slips = {name: SLIP + IGNORED * table.unpushed(name)[usable] for name in group.knobs}
        self.table = _score_table(group.scores[usable], slips, is_axis=group.is_axis)
        self.trials = np.arange(usable.sum())
        self.draws: dict[str, list[Array]] = {name: [] for name in self.knobs}
        if len(self.knobs) > 1:
            # Fewer chains on a large problem, so that a choice takes about the same time at any size.
            cells = (len(self.trials) + 2 * max(knob.size for knob in self.knobs.values())) * max(1, shared / 20)
            self.chains = np.arange(int(np.clip(5000 / cells, 4, SAMPLES // KEPT_SWEEPS)))
            self.levels = {
                name: _draw(np.broadcast_to(knob.wrong, (len(self.chains), *knob.wrong.shape)), rng)
                for name, knob in self.knobs.items()
            }
            self.total: Array = np.sum([self.levels[n][:, knob.choices] for n, knob in self.knobs.items()], axis=0)

    def sweep(self, traits: Traits, heat: float, *, keep: bool) -> Fit:
        """Update every knob once."""
        fit = Fit()
        if len(self.knobs) == 1:
            (knob,) = self.knobs.values()
            if_right, if_wrong, chance = knob.weigh(self.table[traits.noise][None], traits, fit)
            right = chance[0, :, None]
            self.exact = right * _normalised(if_right[0]) + (1 - right) * _normalised(if_wrong[0])
            fit.noise += (self.table * self.exact[knob.choices]).sum((1, 2))
            return fit
        windows = sliding_window_view(self.table[traits.noise] * np.float32(heat), len(GRID), axis=1)
        for name, knob in self.knobs.items():
            others = self.total - self.levels[name][:, knob.choices]  # (chains, trials)
            if_right, weights, chance = knob.weigh(windows[self.trials, others], traits, fit)
            right = _draw(chance, self.rng)
            weights[self.chains, right] = if_right[self.chains, right]
            self.levels[name] = _draw(weights, self.rng)
            self.total = others + self.levels[name][:, knob.choices]
            if keep:
                self.draws[name].append(self.levels[name])
        if heat == 1:
            fit.noise += self.table[:, self.trials, self.total].sum(2).mean(1)
        return fit

    def samples(self) -> dict[str, Array]:
        if len(self.knobs) > 1:
            draws = {name: np.concatenate(kept) for name, kept in self.draws.items()}
            return {name: GRID[levels[np.arange(SAMPLES) % len(levels)]] for name, levels in draws.items()}
        # Evenly spaced quantiles instead of random draws: equal options then tie exactly.
        bounds = np.rint(self.exact.cumsum(1) / self.exact.sum(1, keepdims=True) * SAMPLES).astype(int)
        bounds[:, -1] = SAMPLES
        counts = np.diff(bounds, prepend=0)
        ordered = np.repeat(np.tile(GRID, len(counts)), counts.ravel()).reshape(-1, SAMPLES)
        return {name: ordered.T[self.rng.permutation(SAMPLES)] for name in self.knobs}


def _score_table(scores: Floats, slips: Mapping[str, Floats], *, is_axis: bool) -> Array:
    """(noises, trials, sums): the log-likelihood of each score, given the sum of its knobs' grid levels."""
    count = len(slips)
    mean = np.linspace(0, 1, count * (len(GRID) - 1) + 1, dtype=np.float32)
    curve = CURVE if is_axis and count > 1 else 0
    noise = NOISES[:, None, None] / (1 if is_axis else count**0.5)
    slip = 1 - np.prod([1 - chance for chance in slips.values()], axis=0).astype(np.float32)[:, None]
    observed = scores.clip(0, 1).astype(np.float32)[:, None]

    def density(level: Array, spread: Array) -> Array:
        value: Array = np.exp(-0.5 * ((observed - level * (1 - curve + curve * level)) / spread) ** 2) / spread
        return value

    slipped = density(mean - (mean - TYPICAL) / count, np.sqrt(noise**2 + (0.3 / count) ** 2 * (0.85 + 0.15 * count)))
    table: Array = np.log((1 - slip) * density(mean, noise) + slip * slipped + 1e-3)
    return table


def _draw(weights: Array, rng: np.random.Generator) -> Array:
    """One index along the last axis, in proportion to the weights."""
    steps = weights @ _UP_TO if weights.shape[-1] == len(GRID) else weights.cumsum(-1)
    drawn: Array = (steps >= rng.random((*steps.shape[:-1], 1), dtype=np.float32) * steps[..., -1:]).argmax(-1)
    return drawn
