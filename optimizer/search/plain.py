"""The plain strategies: Optuna's own samplers, and a climb that takes the judge at its word."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution
from optuna.trial import TrialState, create_trial

from bridge import Report

from ..space import SearchSpace, Value
from .attempts import Attempt, Proposal, Stage, distributions, ranked
from .suggestions import Suggestions


class _SharedChoices(CategoricalDistribution):
    """Optuna deep-copies every trial, and with it each list of options, which never changes."""

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class OptunaStrategy:
    """Asks on a scratch copy of the study, so that a repeat or a screened-out proposal leaves no trial behind."""

    def __init__(self, space: SearchSpace, stage: Stage, warm_up: int = 10) -> None:
        self.space, self.stage, self.warm_up = space, stage, warm_up
        self.distributions = {
            name: _SharedChoices(found.choices) if isinstance(found, CategoricalDistribution) else found
            for name, found in distributions(space).items()
        }
        self._start_scratch(0)

    def _start_scratch(self, window_start: int) -> None:
        self.window_start = window_start
        self.copied: set[int] = set()
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)  # Or Optuna announces a study that is not the user's.
        self.scratch = optuna.create_study(direction="maximize")
        optuna.logging.set_verbosity(verbosity)

    def _copy(self, attempts: Sequence[Attempt]) -> None:
        """The last 200 to 300 trials and the best of the rest, so that a proposal costs the same in a long study."""
        if (start := max(0, len(attempts) // 100 - 2) * 100) != self.window_start:
            self._start_scratch(start)
        for attempt in [*ranked(attempts[:start])[:25], *attempts[start:]]:
            params = attempt.candidate.params
            if attempt.report and attempt.number not in self.copied and params.keys() == self.distributions.keys():
                self.copied.add(attempt.number)
                trial = create_trial(params=params, distributions=self.distributions, value=attempt.score)
                self.scratch.add_trial(trial)

    def proposals(self, attempts: Sequence[Attempt], rng: np.random.Generator, tries: int = 8) -> Iterator[Proposal]:
        self._copy(attempts)
        make = optuna.samplers.GPSampler if self.stage == Stage.GP else optuna.samplers.TPESampler
        varied = {name: found for name, found in self.distributions.items() if not found.single()}
        for _ in range(tries):
            # Seeded for each proposal: a sampler seeded once would replay its first trials after a restart.
            seed = int(rng.integers(2**32))
            self.scratch.sampler = optuna.samplers.RandomSampler(seed)
            self.scratch.ask(self.distributions)
            trial = self.scratch.get_trials(deepcopy=False)[-1]
            # Called directly, since through `ask` it would work out the search space from every trial each time.
            params = trial.params | make(seed=seed, n_startup_trials=self.warm_up).sample_relative(
                self.scratch, trial, varied
            )
            self.scratch.tell(trial.number, state=TrialState.FAIL)
            rounded = {name: round(value, 10) if isinstance(value, float) else value for name, value in params.items()}
            yield Proposal(self.space.candidate(rounded), self.stage)


class Random:
    def __init__(self, space: SearchSpace) -> None:
        self.space = space

    def proposals(self, attempts: Sequence[Attempt], rng: np.random.Generator, tries: int = 200) -> Iterator[Proposal]:
        for _ in range(tries):
            params = {name: values[int(rng.integers(len(values)))] for name, values in self.space.params.items()}
            yield Proposal(self.space.candidate(params), Stage.RANDOM)


class Climb:
    """From the best trial, apply its untried suggestions; else try a new value on its worst axis."""

    def __init__(self, space: SearchSpace, reading: Report | None) -> None:
        self.space, self.reading, self.suggestions = space, reading, Suggestions(space)

    def proposals(self, attempts: Sequence[Attempt], rng: np.random.Generator) -> Iterator[Proposal]:
        space, best = self.space, next(iter(ranked(attempts)), None)
        params: dict[str, Value] = {name: values[0] for name, values in space.params.items()}
        for knob, part in self.reading.options.items() if self.reading else ():
            params[knob] = max(part.reference, key=part.reference.__getitem__)
        params |= best.candidate.params if best else {}
        report = best.report if best and best.report else Report(overall_score=0)
        tried = {pair for attempt in attempts for pair in attempt.candidate.params.items()}
        hints = {knob: option for knob, option in self.suggestions.options(report) if (knob, option) not in tried}
        yield Proposal(space.candidate(params | hints), Stage.GREEDY)

        scores = {knob: axis.score for knob in space.words if (axis := report.axes.get(space.axis_of(knob)))}
        changes = [(name, value) for name, values in space.params.items() for value in values]
        shuffled = (changes[index] for index in rng.permutation(len(changes)))
        for name, value in sorted(
            shuffled, key=lambda change: (change in tried, scores.get(change[0], report.overall_score))
        ):
            yield Proposal(space.candidate(params | {name: value}), Stage.GREEDY)
