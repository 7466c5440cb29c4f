"""The default strategy: greedy steps on every axis at once, guided by the posterior.

Once no more gain is expected, a person who has chosen gets variations of the winner to compare, idle phrases are
trimmed, TPE tries settings and the options that are still in doubt, and then come other studies' renders and fresh
seeds. No render goes to a prompt that is known to be worse.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from bridge.space import SearchSpace, emphasis_param
from comfy_nodes.common.report import Report

from . import priors
from .allowed import AllowedValues
from .choices import Choices
from .confirm import on_fresh_seeds, seeds_change_nothing
from .evidence import Evidence, Name
from .hearsay import Hearsay
from .likeness import Array
from .plain import OptunaStrategy
from .posterior import Choice, Posterior
from .taste import Taste
from .trials import Proposal, Stage, TrialRecord, on_seed
from .trim import trimmed
from .variations import needs_a_rival, variations

TIE_BREAK, RANK_BONUS = 1e-5, 0.01
JOINT_ROUNDS = 2  # Passes over the knobs that share a score, each choosing given the others.


class Guided:
    def __init__(
        self,
        space: SearchSpace,
        reading: Report | None,
        target: float | None,
        allowed: AllowedValues,
        choices: Choices,
        hearsay: Hearsay,
    ) -> None:
        self.evidence, self.allowed, self.choices = Evidence(space, reading, allowed, hearsay), allowed, choices
        self.tpe = OptunaStrategy(space, allowed, Stage.TPE, warm_up=priors.TRIALS_TO_SETTLE)
        self.at_hand = [Proposal(candidate, Stage.SHARED) for candidate in hearsay.at_hand]
        self.target = target or priors.GOOD_MATCH

    def proposals(self, trials: Sequence[TrialRecord], rng: np.random.Generator) -> Iterator[Proposal]:
        table = self.evidence.table(trials)
        taste = Taste(table, self.choices) if self.choices and table.done else None
        decision = _Decision(Posterior(table, rng, taste), self.target, rng)
        choice = decision.greedy()
        if not decision.is_settled(choice):
            for near in decision.around(choice):
                yield decision.proposal(near, Stage.GREEDY)
        if needs_a_rival(trials, self.choices):
            for variation in variations(decision.posterior, decision.best_guess, rng):
                yield decision.proposal(variation, Stage.VARIATION)
        yield from trimmed(self.evidence.space, trials, self.allowed)
        open_values = decision.open_values()
        if open_values:
            for proposal in self.tpe.proposals(trials, rng):
                for screened in decision.screen(proposal, open_values):
                    yield decision.proposal(screened, Stage.TPE)
        for near in decision.one_change_each(open_values):
            yield decision.proposal(near, Stage.TPE)
        yield from self.at_hand
        yield from on_fresh_seeds(self.allowed.among(trials), self.evidence.space.seed)


class _Decision:
    """One decision, from the trials so far."""

    def __init__(self, posterior: Posterior, target: float, rng: np.random.Generator) -> None:
        self.posterior, self.table, self.space = posterior, posterior.table, posterior.table.space
        self.best = posterior.best_so_far()
        self.aim = max(target, self.best + priors.WORTHWHILE_GAIN)
        earlier = on_seed([*self.table.done, *self.table.running], self.space.seed)
        self.tried = {trial.candidate.render_key for trial in earlier}
        # Ties between options are broken at random: the order of a list says nothing.
        self.tie_break = {knob: TIE_BREAK * rng.random(len(mean)) for knob, mean in posterior.mean.items()}
        if self.table.is_our_judge:  # Far down its ranking the chances are too small to sample, but still in order.
            for knob, belief in self.table.beliefs.items():
                if knob in self.tie_break:
                    self.tie_break[knob] += RANK_BONUS * np.log(belief / belief.max())
        for knob, tie_break in self.tie_break.items():
            tie_break += self.table.barred(knob)

        self.promise: dict[Name, Array] = {}
        """Per value, what it could add to the overall score if things go well."""
        for knob, share in posterior.share.items():
            self.promise[knob] = share * (posterior.mean[knob] + posterior.spread[knob]) + self.tie_break[knob]
            if not share:
                self.promise[knob] += posterior.favour.get(knob, 0)
        for name, effect in posterior.settings.items():
            self.promise[name] = effect.promise

    def greedy(self) -> Choice:
        """Explore every unsettled axis, unless a safer choice has a fair chance of being the picture we want."""
        bold_options = self._boldest() if self.tried else self._optimistic(0)
        bold = self._nearest_untried(self._with_settings(bold_options, explore=True))
        if not self.table.done:
            return bold
        chosen = bold
        to_beat = max(priors.WORTH_A_RENDER, priors.SAFER_BY * self.posterior.chance_of_reaching(self.aim, bold))
        for optimism in priors.SAFER_OPTIMISMS:
            is_boldest = optimism == max(priors.SAFER_OPTIMISMS)
            safer = self._nearest_untried(self._with_settings(self._optimistic(optimism), explore=is_boldest))
            chance = self.posterior.chance_of_reaching(self.aim, safer)
            if chance > to_beat:
                chosen, to_beat = safer, chance
        return chosen

    def is_settled(self, choice: Choice) -> bool:
        """Whether even this choice is expected to improve on the best score by next to nothing."""
        gain = float((self.posterior.scores_of(choice) - self.best).clip(0).mean())
        for name, effect in self.posterior.settings.items():
            gain += max(0, effect.promise[choice[name]] - priors.LUCK / 2)
        least_trials = 1 if self.table.is_our_judge else priors.TRIALS_TO_SETTLE
        return gain < priors.NO_MORE_GAIN and len(self.table.done) >= least_trials

    def open_values(self) -> dict[Name, list[int]]:
        """The values, other than those of the best guess, that might yet turn out better."""
        least_chance = priors.IN_DOUBT if self.table.is_our_judge else priors.IN_DOUBT_OF_A_STRANGER
        if (
            seeds_change_nothing(self.table.done)
            and max(trial.score for trial in self.table.done) < priors.NEAR_PERFECT
        ):
            least_chance = 0  # An unlikely option is worth more than the same picture again.
        found: dict[Name, list[int]] = {}
        for knob, samples in self.posterior.likeness.items():
            chances = (samples > samples[:, [self.best_guess[knob]]]).mean(0) + self.table.barred(knob)
            if self.posterior.share[knob]:
                found[knob] = [
                    int(value) for value in np.flatnonzero(chances >= least_chance) if value != self.best_guess[knob]
                ]
        for name, effect in self.posterior.settings.items():
            found[name] = [
                int(value) for value in np.flatnonzero(effect.promise >= 0) if value != self.best_guess[name]
            ]
        return {name: values for name, values in found.items() if values}

    def screen(self, proposal: Proposal, open_values: dict[Name, list[int]]) -> Iterator[Choice]:
        """The best guess with those of TPE's changes that are open and not expected to hurt.

        Failing that, with one open change at a time, and then with ever more, the least harmful first.
        """
        proposed = zip(self.space.params, self.table.evidence.encode(proposal.candidate.params), strict=True)
        changes = sorted((change for change in proposed if change[1] in open_values.get(change[0], ())), key=self._loss)
        yield self.best_guess | dict(change for change in changes if self._loss(change) <= 0)
        for change in changes:
            yield self.best_guess | dict([change])
        for count in range(2, len(changes) + 1):
            yield self.best_guess | dict(changes[:count])

    def one_change_each(self, open_values: dict[Name, list[int]]) -> Iterator[Choice]:
        """The best guess, then with each open value in turn, for those that TPE has not come upon."""
        yield self.best_guess
        changes = [(name, value) for name, values in open_values.items() for value in values]
        for name, value in sorted(changes, key=self._loss):
            yield self.best_guess | {name: value}

    @cached_property
    def best_guess(self) -> Choice:
        return self._with_settings(self._optimistic(0), explore=False)

    def _loss(self, change: tuple[Name, int]) -> float:
        name, value = change
        return float(self.promise[name][self.best_guess[name]] - self.promise[name][value])

    def around(self, choice: Choice) -> Iterator[Choice]:
        """The choice, then every one that differs in one place, the most promising first."""
        yield choice
        names = list(self.promise)
        losses = [self.promise[name][choice[name]] - self.promise[name] for name in names]
        # All values of all names are sorted as one list. `starts` says where each name begins in it.
        starts = np.cumsum([0, *map(len, losses)])
        for position in np.concatenate(losses).argsort(kind="stable"):
            owner = int(starts.searchsorted(position, side="right")) - 1
            name, value = names[owner], int(position - starts[owner])
            if value != choice[name] and np.isfinite(self.promise[name][value]):
                yield choice | {name: value}

    def proposal(self, choice: Choice, stage: Stage) -> Proposal:
        added: dict[str, list[str]] = {}
        for knob, phrase in self.table.phrases:
            if choice[knob, phrase]:
                added.setdefault(knob, []).append(phrase)
        params = {name: values[choice[name]] for name, values in self.space.params.items()}
        return Proposal(self.space.candidate(params, added), stage)

    def _nearest_untried(self, choice: Choice) -> Choice:
        for near in self.around(choice):
            if self.proposal(near, Stage.GREEDY).candidate.render_key not in self.tried:
                return near
        return choice

    def _optimistic(self, optimism: float) -> Choice:
        """Each knob's option with the highest upper bound, that many standard deviations above its mean."""
        choice: Choice = {}
        for knob, mean in self.posterior.mean.items():
            upper_bound = mean + optimism * self.posterior.spread[knob] + self.tie_break[knob]
            choice[knob] = int(upper_bound.argmax())
        return self._holding_idle_knobs(choice)

    def _holding_idle_knobs(self, choice: Choice) -> Choice:
        """Where a knob's score counts for nothing, changing it would only disturb the other axes."""
        for knob, share in self.posterior.share.items():
            if not share:
                choice[knob] = max(int(self.table.choices[knob][-1]), 0) if self.table.done else 0
                if knob in self.posterior.favour or self.table.barred(knob)[choice[knob]]:
                    choice[knob] = self._persons_choice(knob, choice[knob])
        return choice

    def _persons_choice(self, knob: str, current: int) -> int:
        """The allowed option that the person favours; of equals, the current one."""
        is_current = np.arange(len(self.promise[knob])) == current
        return int((self.posterior.favour.get(knob, 0) + self.table.barred(knob) + TIE_BREAK * is_current).argmax())

    def _boldest(self) -> Choice:
        choice = self._optimistic(priors.OPTIMISM)
        for group in self.posterior.groups:
            if len(group.knobs) > 1:
                choice |= self._boldest_together(group.knobs, choice)
        return self._holding_idle_knobs(choice)

    def _boldest_together(self, knobs: list[str], start: Choice) -> Choice:
        """Knobs on one score are correlated, so it is their sum that should have the highest upper bound."""
        likeness = self.posterior.likeness
        choice: Choice = {knob: start[knob] for knob in knobs}
        total = sum(likeness[knob][:, choice[knob]] for knob in knobs)
        for knob in knobs * JOINT_ROUNDS:
            others = total - likeness[knob][:, choice[knob]]
            totals = others[:, None] + likeness[knob]  # (samples, options)
            upper_bound = totals.mean(0) + priors.SHARED_OPTIMISM * totals.std(0)
            choice[knob] = int((upper_bound + self.table.barred(knob)).argmax())
            total = totals[:, choice[knob]]
        return choice

    def _with_settings(self, options: Choice, *, explore: bool) -> Choice:
        choice = dict(options)
        if not self.posterior.settings:
            return choice
        explore = explore and self._is_calm(options)
        for name, effect in self.posterior.settings.items():
            choice[name] = int(effect.promise.argmax()) if explore else effect.safest
        for knob in self._needing_a_push(options):
            choice[emphasis_param(knob)] = len(self.space.knobs[knob].weights) - 1
        return choice

    def _is_calm(self, options: Choice) -> bool:
        """Settings stay put while many options still change, or neither effect could be told from the other."""
        finished = len(self.table.done)
        new_options = sum(options[knob] not in self.table.choices[knob] for knob in self.posterior.mean)
        few_are_new = priors.KNOBS_PER_NEW_OPTION * new_options <= len(options)
        return finished >= priors.TRIALS_BEFORE_SETTINGS or (finished > 0 and few_are_new)

    def _needing_a_push(self, options: Choice) -> Iterator[str]:
        """An option that has never worked may be one that the generator ignores. It gets full emphasis once."""
        for group in self.posterior.groups:
            for knob in group.knobs:
                can_push = self.space.knobs[knob].emphasis and not self.table.barred(emphasis_param(knob))[-1]
                if can_push and self.table.done:
                    had_it = self.table.choices[knob] == options[knob]
                    worked, was_pushed = group.scores > priors.OPTION_WORKED, self.table.unpushed(knob) == 0
                    if not (had_it & (worked | was_pushed)).any():
                        yield knob
