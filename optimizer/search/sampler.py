"""The Optuna sampler: the user's warm starts, then a strategy, and never the same render twice."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from importlib.util import find_spec
from typing import Any, Protocol

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, RandomSampler
from optuna.trial import FrozenTrial, TrialState

from bridge import InputError, Report

from ..space import SearchSpace, Value
from .attempts import Attempt, Proposal, Stage, distributions
from .guided import Guided
from .plain import Climb, OptunaStrategy, Random

MAX_LISTED = 100_000


class Strategy(Protocol):
    def proposals(self, attempts: Sequence[Attempt], rng: np.random.Generator) -> Iterator[Proposal]:
        """In order of preference. The sampler takes the first that is new and allowed."""


class CalibratorSampler(BaseSampler):
    """Chooses from the stored trials and the seed alone, so a resumed study goes on as if it had never stopped.

    Args:
        space: What to vary.
        seed: The search seed.
        strategy: `guided`, or one of the plain `tpe`, `gp`, `random` and `greedy`.
        reading: The judge's report on the reference alone, which makes the first trial its best guess.
    """

    def __init__(
        self, space: SearchSpace, *, seed: int = 0, strategy: str = "guided", reading: Report | None = None
    ) -> None:
        self.space, self.seed = space, seed
        self.strategy = _strategy(strategy, space, reading)
        self.warm_starts: list[Mapping[str, Value]] = list(space.warm_starts)

    def propose(self, attempts: Sequence[Attempt], avoid: Collection[str] = ()) -> Proposal | None:
        """The next render, or None when nothing is left. `avoid` holds recipes that keep failing."""
        taken = {a.candidate.recipe for a in attempts if a.candidate.seed == self.space.seed}.union(avoid)

        def proposals() -> Iterator[Proposal]:
            rng = np.random.default_rng([self.seed % 2**64, len(attempts)])
            yield from self.strategy.proposals(attempts, rng)
            yield from Random(self.space).proposals(attempts, rng)

        warm = (
            Proposal(self.space.candidate(p.candidate.params | dict(guess), p.candidate.added), Stage.WARM_START)
            for guess in self._guesses_left(attempts)
            for p in itertools.islice(proposals(), 30)
        )
        every = itertools.chain(warm, proposals(), self._everything())
        return next(
            (p for p in every if p.candidate.recipe not in taken and self.space.allows(p.candidate.prompt)), None
        )

    def _guesses_left(self, attempts: Sequence[Attempt]) -> Iterator[Mapping[str, Value]]:
        """Each guess gets a trial of its own. A whole guess that has been rendered needs none."""
        unclaimed = [attempt.candidate.params for attempt in attempts if attempt.stage == Stage.WARM_START]
        for guess in self.warm_starts:
            if match := next((params for params in unclaimed if guess.items() <= params.items()), None):
                unclaimed.remove(match)
            elif not any(guess == attempt.candidate.params for attempt in attempts):
                yield guess

    def _everything(self) -> Iterator[Proposal]:
        for values in itertools.islice(itertools.product(*self.space.params.values()), MAX_LISTED):
            yield Proposal(self.space.candidate(dict(zip(self.space.params, values, strict=True))), Stage.RANDOM)

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return distributions(self.space)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        """For Optuna's own `ask` and `optimize`. The trial's attrs get the prompt to render."""
        others = study.get_trials(deepcopy=False, states=(TrialState.COMPLETE, TrialState.RUNNING))
        proposal = self.propose([Attempt.of(other, self.space) for other in others if other.number != trial.number])
        if proposal is None:
            raise InputError("Every prompt of the space has been tried. Add options to go on.")
        for key, value in proposal.user_attrs().items():
            study._storage.set_trial_user_attr(trial._trial_id, key, value)
            trial.set_user_attr(key, value)  # The copy that the caller's Trial reads.
        return proposal.candidate.params

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        return RandomSampler((self.seed + trial.number) % 2**32).sample_independent(
            study, trial, param_name, param_distribution
        )


def _strategy(name: str, space: SearchSpace, reading: Report | None) -> Strategy:
    match name:
        case "guided":
            return Guided(space, reading)
        case "gp" if not (find_spec("torch") and find_spec("scipy")):
            raise InputError(
                'The gp sampler needs torch and scipy. In the project\'s folder, run: pip install ".[judge]"'
            )
        case "tpe" | "gp":
            return OptunaStrategy(space, Stage(name))
        case "random":
            return Random(space)
        case "greedy":
            return Climb(space, reading)
    raise InputError(f"There is no sampler {name!r}. Use guided, tpe, gp, random or greedy.")
