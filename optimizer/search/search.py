"""The search: the user's prompts and warm starts, then a strategy, and never the same render twice."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Protocol

import numpy as np

from bridge.space import SearchSpace, Value
from comfy_nodes.common.errors import InputError
from comfy_nodes.common.launch import pip_install
from comfy_nodes.common.report import Report
from comfy_nodes.common.safety import is_unsafe

from .allowed import AllowedValues
from .choices import NO_CHOICES, Choices
from .hearsay import NO_HEARSAY, Hearsay, drafted_first
from .plain import Climb, OptunaStrategy, Random
from .policy import Guided
from .trials import Proposal, Stage, TrialRecord, best_of, on_seed
from .trim import trimmed
from .winner import as_the_person_sees

STRATEGIES = ("guided", "tpe", "gp", "random", "greedy")
COMPLETIONS_OF_A_GUESS = 30  # How many ways to fill in a partial warm start are tried before it is passed over.
MAX_LISTED = 100_000  # How far a space is gone through in order, once no strategy finds anything new.


class Strategy(Protocol):
    def proposals(self, trials: Sequence[TrialRecord], rng: np.random.Generator) -> Iterator[Proposal]:
        """In order of preference. The search takes the first that is new and allowed."""


class Search:
    """Chooses from the trials and the seed alone, so a resumed study goes on as if it had never stopped.

    Args:
        space: What to vary.
        seed: The search's own seed, not the render's.
        strategy: One of `STRATEGIES`.
        reading: The judge's report on the reference itself, which makes the first trial its best guess.
        target: The score to aim for.
        first_guess: One more warm start, after those of the space.
        choices: The person's pick and preferences.
        allowed: The params that the person has limited, each with the only values to propose.
        hearsay: What other studies' renders say.
    """

    def __init__(
        self,
        space: SearchSpace,
        *,
        seed: int = 0,
        strategy: str = "guided",
        reading: Report | None = None,
        target: float | None = None,
        first_guess: Mapping[str, Value] | None = None,
        choices: Choices = NO_CHOICES,
        allowed: Mapping[str, Sequence[Value]] | None = None,
        hearsay: Hearsay = NO_HEARSAY,
    ) -> None:
        self.space, self.seed, self.choices, self.allowed = space, seed, choices, AllowedValues(space, allowed)
        self.hearsay = hearsay
        self.strategy = self._strategy(strategy, reading, target)
        self.warm_starts: list[Mapping[str, Value]] = []
        for guess in [*space.warm_starts, *filter(None, [first_guess])]:
            if (allowed_part := self.allowed.part_of(guess)) or not guess:
                self.warm_starts.append(allowed_part)

    def propose(self, trials: Sequence[TrialRecord], avoid: Collection[str] = ()) -> Proposal | None:
        """The next render, or None when nothing is left. `avoid` holds the keys of renders that keep failing."""
        trials = self._seen(trials)
        proposals = itertools.chain(self._warm_starts(trials), self._by_strategy(trials), self._everything())
        proposal = self._first_new(proposals, trials, avoid)
        if self.allowed and proposal and proposal.stage == Stage.SEED:  # Within limits, seeds alone are no search.
            return proposal if self._first_new(self._everything(), trials, avoid) else None
        return proposal

    def eligible(self, trials: Sequence[TrialRecord]) -> list[TrialRecord]:
        """Those whose prompts may be rendered again, with the person's view of each."""
        return self.allowed.among(self._seen(trials))

    def last_trim(self, trials: Sequence[TrialRecord], avoid: Collection[str]) -> Proposal | None:
        """For a run that ends before its strategy has settled."""
        return self._first_new(trimmed(self.space, self._seen(trials), self.allowed), trials, avoid)

    def expects_no_gain_from(self, proposal: Proposal) -> bool:
        """The default strategy turns to TPE and seeds only once its model sees nothing more to be had."""
        return isinstance(self.strategy, Guided) and proposal.stage in (Stage.TPE, Stage.SHARED, Stage.SEED)

    def _strategy(self, name: str, reading: Report | None, target: float | None) -> Strategy:
        check_strategy(name)
        match name:
            case "guided":
                return Guided(self.space, reading, target, self.allowed, self.choices, self.hearsay)
            case "random":
                return Random(self.space, self.allowed)
            case "greedy":
                return Climb(self.space, self.allowed, reading)
        return OptunaStrategy(self.space, self.allowed, Stage(name))

    def _seen(self, trials: Sequence[TrialRecord]) -> Sequence[TrialRecord]:
        return as_the_person_sees(self.space, trials, self.choices)

    def _first_new(
        self, proposals: Iterable[Proposal], trials: Sequence[TrialRecord], avoid: Collection[str]
    ) -> Proposal | None:
        taken = {(trial.candidate.render_key, trial.candidate.seed) for trial in trials}
        for proposal in proposals:
            candidate = proposal.candidate
            is_new = (candidate.render_key, candidate.seed) not in taken and candidate.render_key not in avoid
            is_safe = not (candidate.added and is_unsafe(candidate.prompt))
            if is_new and is_safe and self.allowed.lets_render(proposal) and self.space.allows(candidate.prompt):
                return proposal
        return None

    def _warm_starts(self, trials: Sequence[TrialRecord]) -> Iterator[Proposal]:
        current = on_seed(trials, self.space.seed)
        best = best_of(self.allowed.among(trials))
        if best and not current:  # The seed has changed, so the winner must prove itself again.
            yield Proposal(replace(best.candidate, seed=self.space.seed), Stage.WARM_START)
        for prompt in self.space.prompts:
            yield Proposal(self.space.as_given(prompt), Stage.GIVEN)
        if self.space.open and not self.warm_starts and not any(trial.candidate.params for trial in trials):
            drafted = {
                name: drafted_first(values, self.hearsay.expected.get(name, {}))
                for name, values in self.allowed.values.items()
            }
            yield Proposal(self.space.candidate(drafted), Stage.WARM_START)
        for guess in self._guesses_left(current):
            for proposal in itertools.islice(self._by_strategy(trials), COMPLETIONS_OF_A_GUESS):
                params = proposal.candidate.params | dict(guess)
                yield Proposal(self.space.candidate(params, proposal.candidate.added), Stage.WARM_START)

    def _guesses_left(self, trials: Sequence[TrialRecord]) -> Iterator[Mapping[str, Value]]:
        """Each guess gets a trial of its own. A whole guess that has been rendered needs none."""
        unclaimed = [trial.candidate.params for trial in trials if trial.stage == Stage.WARM_START]
        for guess in self.warm_starts:
            matching = [params for params in unclaimed if guess.items() <= params.items()]
            if matching:
                unclaimed.remove(matching[0])
            elif not any(guess == trial.candidate.params for trial in trials):
                yield guess

    def _by_strategy(self, trials: Sequence[TrialRecord]) -> Iterator[Proposal]:
        rng = np.random.default_rng([self.seed % 2**64, len(trials)])
        yield from self.strategy.proposals(trials, rng)
        yield from Random(self.space, self.allowed).proposals(trials, rng)

    def _everything(self) -> Iterator[Proposal]:
        names = self.allowed.values
        for values in itertools.islice(itertools.product(*names.values()), MAX_LISTED):
            yield Proposal(self.space.candidate(dict(zip(names, values, strict=True))), Stage.RANDOM)


def check_strategy(name: str) -> None:
    if name not in STRATEGIES:
        raise InputError(f"There is no sampler {name!r}. Use one of: {', '.join(STRATEGIES)}.")
    if name == "gp" and not (find_spec("torch") and find_spec("scipy")):
        raise InputError(f"The gp sampler needs torch and scipy. Run: {pip_install('scipy', 'torch')}")
