"""How like the reference each option draws, as a posterior.

Of a knob's options, exactly one is right and the others are mostly poor. So a good score for one option is evidence
against all the rest. Likeness lives on a grid, which makes the posterior of a knob with a score of its own exact.
Knobs that share a score depend on each other, and are Gibbs-sampled on parallel chains.

A score of the whole picture is a second opinion on knobs that have scores of their own. It has its own likeness for
each option, but the same option is the right one: what the first scores say about that is its prior.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from . import priors
from .evidence import UNSET, Floats, Group, Table
from .likeness import GRID, NEAR, NOISES, POOR, RIGHT, Array, draw, grid_sum, normalised, score_log_likelihood

TRUSTS = np.linspace(*priors.TRUST_LEVELS)
NOISE_PRIOR = np.exp(-0.5 * (np.log(NOISES / priors.USUAL_NOISE) / priors.NOISE_DOUBT) ** 2)
TRUST_PRIOR = np.exp(-0.5 * ((TRUSTS - priors.USUAL_TRUST) / priors.TRUST_DOUBT) ** 2)

# The effort of sampling. It is bounded so that a choice takes about the same time at any size.
SAMPLES = 256
KNOB_UPDATES = 150  # For one choice, in all.
FEWEST_SWEEPS, MOST_SWEEPS, KEPT_SWEEPS = 6, 20, 4
SECOND_OPINION_SWEEPS = 8  # Its prior has ruled out most options already.
EXACT_SWEEPS = 3  # Where no score is shared, sweeps serve only to fit the judge's traits.
FEWEST_CHAINS, CHAIN_CELLS, KNOBS_AT_FULL_EFFORT = 4, 5000, 20
FIRST_TEMPERATURE = 3
NEVER_QUITE_ZERO = 1e-6


@dataclass
class TraitEvidence:
    """The log-likelihood of each level of the judge's traits, as one score tells it."""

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
    def fitted(cls, evidence: Collection[TraitEvidence]) -> Self:
        noise = _posterior(NOISE_PRIOR, [part.noise for part in evidence])
        trust = _posterior(TRUST_PRIOR, [part.trust for part in evidence])
        return cls(int(noise.argmax()), float(trust @ TRUSTS))


def infer(table: Table, groups: Sequence[Group], rng: np.random.Generator) -> list[dict[str, Array]]:
    """For each group, its knobs' likeness as (samples, options). Within a group, a row is one joint draw."""
    has_second_opinion = any(group.is_second_opinion for group in groups)
    first_opinions = {}
    for index, group in enumerate(groups):
        if group.knobs and not group.is_second_opinion:
            first_opinions[index] = {
                name: _KnobPrior.from_judge(table, group, name, may_tie=has_second_opinion) for name in group.knobs
            }
    models = _fit(table, groups, first_opinions, rng)

    chances = {name: chance for model in models.values() for name, chance in model.chances.items()}
    for index, group in enumerate(groups):
        if group.is_second_opinion:
            knob_priors = {name: _KnobPrior.from_scores(table, group, name, chances.get(name)) for name in group.knobs}
            models |= _fit(table, groups, {index: knob_priors}, rng)
    return [models[index].samples() if index in models else {} for index in range(len(groups))]


def _fit(
    table: Table, groups: Sequence[Group], knob_priors: dict[int, dict[str, "_KnobPrior"]], rng: np.random.Generator
) -> dict[int, "_OwnScore | _SharedScore"]:
    """The models of some groups. Between sweeps, the judge's traits are fitted again to all their knobs together."""
    shared_knobs = sum(len(knobs) for knobs in knob_priors.values() if len(knobs) > 1)
    models: dict[int, _OwnScore | _SharedScore] = {}
    for index, knobs in knob_priors.items():
        if len(knobs) == 1:
            models[index] = _OwnScore(table, groups[index], knobs, rng)
        else:
            models[index] = _SharedScore(table, groups[index], knobs, rng, shared_knobs)

    sweeps = int(np.clip(KNOB_UPDATES // shared_knobs, FEWEST_SWEEPS, MOST_SWEEPS)) if shared_knobs else EXACT_SWEEPS
    if any(groups[index].is_second_opinion for index in models):
        sweeps = min(sweeps, SECOND_OPINION_SWEEPS)
    evidence: dict[int, TraitEvidence] = {}
    for sweep in range(sweeps):
        traits = Traits.fitted(evidence.values())
        for index, model in models.items():
            if isinstance(model, _SharedScore):
                evidence[index] = model.sweep(traits, _temperature(sweep, sweeps), keep=sweep >= sweeps - KEPT_SWEEPS)
            elif sweep in (0, sweeps // 2, sweeps - 1):  # It changes only with the traits, which move slowly.
                evidence[index] = model.solve(traits)
    return models


def _temperature(sweep: int, sweeps: int) -> float:
    """The first half of the sweeps cools down to 1. Heat flattens the likelihood, so chains can leave their start."""
    heat_left = max(0, 1 - 2 * sweep / sweeps)
    return 1 + (FIRST_TEMPERATURE - 1) * heat_left


def _posterior(prior: Array, log_likelihoods: list[Array]) -> Array:
    total = sum(log_likelihoods, np.log(prior))
    return normalised(np.exp(total - total.max()))


class _Weighed(NamedTuple):
    if_right: Array
    """(chains, options, grid): each option's likeness if it is the right one, not normalised."""
    if_wrong: Array
    chance: Array
    """(chains, options): each option's chance of being the right one."""


@dataclass(frozen=True)
class _KnobPrior:
    """What is known of a knob's options before one score is heard."""

    belief: Floats | None
    """The chance of each being the one that the judge believes in."""
    odds: Floats
    """Of each being the right one, from anything other than the judge's belief."""
    tie: Floats
    """The chance that a wrong one scores as the right one does."""

    @classmethod
    def from_judge(cls, table: Table, group: Group, knob: str, *, may_tie: bool) -> Self:
        belief, odds = (
            table.beliefs.get(knob),
            np.exp(table.neighbours_say(knob, group.scores) + table.others_say(knob)),
        )
        tie = np.full(len(odds), priors.TIE if may_tie else 0.0)
        if belief is not None and len(belief) > 1:  # It takes two plausible options to tie.
            runner_up = np.partition(belief, -2)[-2]
            tie *= np.minimum(belief, runner_up) / belief.max()
        return cls(belief, odds, tie)

    @classmethod
    def from_scores(cls, table: Table, group: Group, knob: str, chance: Floats | None) -> Self:
        if chance is None:
            return cls.from_judge(table, group, knob, may_tie=False)
        return cls(None, chance + NEVER_QUITE_ZERO, np.zeros(len(chance)))


class _KnobModel:
    def __init__(self, choices: Array, prior: _KnobPrior) -> None:
        self.choices, self.size = choices, len(prior.odds)
        self.prior_odds = prior.odds.astype(np.float32)
        self.tried = (choices == np.arange(self.size)[:, None]).astype(np.float32)  # (options, trials)
        near_miss = np.full(self.size, min(priors.MOST_NEAR_MISSES, 1 / max(self.size - 1, 1)))
        self.belief = None
        """(2, options): each option's chance of being the right one, if the judge is right and if it is wrong."""
        if prior.belief is not None:
            near_miss += priors.BELIEVED_NEAR_MISS * prior.belief
            if self.size > 1:
                self.belief = np.stack([prior.belief, (1 - prior.belief) / (self.size - 1)])
        missed = np.outer(1 - near_miss, POOR) + np.outer(near_miss, NEAR)
        self.wrong_prior = normalised((1 - prior.tie)[:, None] * missed + np.outer(prior.tie, RIGHT))  # (options, grid)

    def weigh(self, log_likelihood: Array, traits: Traits, evidence: TraitEvidence) -> _Weighed:
        """Bayes' rule, from each trial's log-likelihood of each level: (chains, trials, grid). Adds to `evidence`."""
        per_option = self.tried @ log_likelihood  # (chains, options, grid)
        highest = np.moveaxis(per_option, -1, 0).copy().max(0)  # Quicker than a reduction along the short axis.
        likelihood = np.exp(per_option - highest[..., None])
        if_right, if_wrong = likelihood * RIGHT, likelihood * self.wrong_prior
        # If one option is right, all others are wrong. Their terms cancel, which leaves each option's own ratio.
        odds = self.prior_odds * (likelihood @ RIGHT) / grid_sum(if_wrong)
        if self.belief is None:
            return _Weighed(if_right, if_wrong, normalised(odds))

        hit_rate = self._hit_rate(traits.trust)
        prior = np.array([hit_rate, 1 - hit_rate]) @ self.belief
        chance = normalised(odds * prior)
        # How well the scores fit a judge that is right about this knob, and one that is wrong.
        if_trusted, if_doubted = self.belief @ (chance.mean(0) / prior)
        evidence.trust += np.log(if_doubted + self._hit_rate(TRUSTS) * (if_trusted - if_doubted))
        return _Weighed(if_right, if_wrong, chance)

    def _hit_rate(self, trust: Any) -> Any:
        """On a short list there are fewer ways to be wrong, so the same judge is right more often."""
        odds = trust / (1 - trust) * max(1, (priors.TRUSTED_LIST - 1) / (self.size - 1))
        return odds / (1 + odds)


class _GroupModel:
    def __init__(
        self, table: Table, group: Group, knob_priors: dict[str, _KnobPrior], rng: np.random.Generator
    ) -> None:
        self.rng = rng
        self.chances: dict[str, Floats] = {}
        """By knob: each option's chance of being the right one."""
        usable = np.isfinite(group.scores)
        for name in group.knobs:
            usable &= table.choices[name] != UNSET
        self.knobs: dict[str, _KnobModel] = {}
        slips = []
        for name, prior in knob_priors.items():
            self.knobs[name] = _KnobModel(table.choices[name][usable], prior)
            slips.append(priors.SLIP + priors.SLIP_WITHOUT_EMPHASIS * table.unpushed(name)[usable])
        self.log_likelihood = score_log_likelihood(group.scores[usable], slips, is_axis=group.is_axis)


class _OwnScore(_GroupModel):
    """One knob with a score of its own."""

    posterior: Array
    """(options, grid)"""

    def solve(self, traits: Traits) -> TraitEvidence:
        evidence = TraitEvidence()
        ((name, knob),) = self.knobs.items()
        weighed = knob.weigh(self.log_likelihood[traits.noise][None], traits, evidence)
        self.chances[name] = weighed.chance[0]
        is_right = weighed.chance[0, :, None]
        self.posterior = is_right * normalised(weighed.if_right[0]) + (1 - is_right) * normalised(weighed.if_wrong[0])
        evidence.noise += (self.log_likelihood * self.posterior[knob.choices]).sum((1, 2))
        return evidence

    def samples(self) -> dict[str, Array]:
        """Evenly spaced quantiles in a random order. Unlike random draws, they let equal options tie exactly."""
        (name,) = self.knobs
        cumulative = self.posterior.cumsum(1) / self.posterior.sum(1, keepdims=True)
        bounds = np.rint(cumulative * SAMPLES).astype(int)
        bounds[:, -1] = SAMPLES
        counts = np.diff(bounds, prepend=0)  # (options, grid): how many of the samples have each level
        ordered = np.repeat(np.tile(GRID, len(counts)), counts.ravel()).reshape(-1, SAMPLES)
        return {name: ordered.T[self.rng.permutation(SAMPLES)]}


class _SharedScore(_GroupModel):
    """Several knobs on one score. A chain holds one grid level for every option of every knob."""

    def __init__(
        self,
        table: Table,
        group: Group,
        knob_priors: dict[str, _KnobPrior],
        rng: np.random.Generator,
        shared_knobs: int,
    ) -> None:
        super().__init__(table, group, knob_priors, rng)
        self.trials = np.arange(self.log_likelihood.shape[1])
        longest_list = max(knob.size for knob in self.knobs.values())
        cells = (len(self.trials) + 2 * longest_list) * max(1, shared_knobs / KNOBS_AT_FULL_EFFORT)
        self.chains = np.arange(int(np.clip(CHAIN_CELLS / cells, FEWEST_CHAINS, SAMPLES // KEPT_SWEEPS)))

        self.levels: dict[str, Array] = {}
        """By knob: (chains, options)."""
        self.total: Array = np.zeros((len(self.chains), len(self.trials)), dtype=np.intp)
        """(chains, trials): the sum of the levels of each trial's options."""
        for name, knob in self.knobs.items():
            prior = np.broadcast_to(knob.wrong_prior, (len(self.chains), *knob.wrong_prior.shape))
            self.levels[name] = draw(prior, rng)
            self.total += self.levels[name][:, knob.choices]
        self.kept: dict[str, list[Array]] = {name: [] for name in self.knobs}

    def sweep(self, traits: Traits, temperature: float, *, keep: bool) -> TraitEvidence:
        """Draw each knob anew, given the others: first which option is right, then every option's level."""
        evidence = TraitEvidence()
        tempered = self.log_likelihood[traits.noise] * np.float32(1 / temperature)
        # Given the others' sum, a knob's eleven levels are a window into the table of sums.
        windows = sliding_window_view(tempered, len(GRID), axis=1)
        for name, knob in self.knobs.items():
            others = self.total - self.levels[name][:, knob.choices]
            if_right, weights, chance = knob.weigh(windows[self.trials, others], traits, evidence)
            self.chances[name] = chance.mean(0)
            right = draw(chance, self.rng)
            weights[self.chains, right] = if_right[self.chains, right]
            self.levels[name] = draw(weights, self.rng)
            self.total = others + self.levels[name][:, knob.choices]
            if keep:
                self.kept[name].append(self.levels[name])
        if temperature == 1:
            evidence.noise += self.log_likelihood[:, self.trials, self.total].sum(2).mean(1)
        return evidence

    def samples(self) -> dict[str, Array]:
        """With few chains, the draws are repeated to make up the number."""
        samples = {}
        for name, kept in self.kept.items():
            levels = np.concatenate(kept)
            samples[name] = GRID[levels[np.arange(SAMPLES) % len(levels)]]
        return samples
