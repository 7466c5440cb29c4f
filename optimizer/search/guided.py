"""The default strategy: greedy steps on every axis at once, guided by the model; then TPE, screened by it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from bridge import Report

from ..space import SearchSpace
from ..space.space import emphasis_param
from . import words
from .attempts import Attempt, Proposal, Stage
from .evidence import Evidence, Group, Table
from .plain import OptunaStrategy
from .tweaks import Name, find_tweaks, fit

Choice = dict[Name, int]

GOOD_MATCH = 0.87
OPTIMISM, SHARED_OPTIMISM = 3, 2.2  # Standard deviations above the mean, for a knob alone and for knobs on one score.
WORTH_A_RENDER = 0.25  # The chance of reaching the goal at which to render the best guess instead of exploring.
NO_MORE_GAIN = 0.001
LUCK = 0.03  # The spread of an overall score that no knob explains.


class Guided:
    def __init__(self, space: SearchSpace, reading: Report | None) -> None:
        self.evidence = Evidence(space, reading)
        self.tpe = OptunaStrategy(space, Stage.TPE, warm_up=3)

    def proposals(self, attempts: Sequence[Attempt], rng: np.random.Generator) -> Iterator[Proposal]:
        step = _Step(self.evidence.table(attempts), rng)
        choice = step.greedy()
        if not step.is_settled(choice):
            yield from (step.proposal(near, Stage.GREEDY) for near in step.around(choice))
        for proposal in self.tpe.proposals(attempts, rng):
            yield from (step.proposal(screened, Stage.TPE) for screened in step.screen(step.choice_of(proposal)))


class _Step:
    """One decision, from the trials so far."""

    def __init__(self, table: Table, rng: np.random.Generator) -> None:
        self.table, self.space, self.rng = table, table.evidence.space, rng
        self.tweaks = find_tweaks(table)
        self.groups = _on_full_scale(fit(table, self.tweaks), table)
        self.likeness = words.infer(table, self.groups, rng)
        self.share = {knob: group.weight / len(group.knobs) for group in self.groups for knob in group.knobs}
        self.mean = {knob: samples.mean(0) for knob, samples in self.likeness.items()}
        self.spread = {knob: samples.std(0) for knob, samples in self.likeness.items()}
        self._discount_running()
        # Ties between options are broken at random: the order of a list says nothing.
        self.nudge = {knob: 1e-5 * rng.random(len(mean)) for knob, mean in self.mean.items()}
        totals = sum(group.weight * np.nan_to_num(group.scores.clip(0, 1)) for group in self.groups if group.knobs)
        self.reach = sum(self.share.values()) or 1
        self.best = float(np.max(totals, initial=0)) / self.reach
        self.tried = {attempt.candidate.recipe for attempt in [*table.done, *table.running]}
        self.promise: dict[Name, words.Array] = {
            knob: self.share[knob] * (self.mean[knob] + self.spread[knob]) + self.nudge[knob] for knob in self.mean
        }
        self.promise |= {tweak.name: tweak.promise for tweak in self.tweaks}

    def greedy(self) -> Choice:
        """Explore every unsettled axis, unless a safer choice has a fair chance of being the picture we want."""
        bold = self._boldest() if self.tried else self._optimistic(0)
        options = [self._with_tweaks(bold, explore=True)]
        if self.table.done:
            options += [self._with_tweaks(self._optimistic(level), explore=level == 1) for level in (0, 0.5, 1)]
        fresh = [next(filter(self._is_fresh, self.around(choice)), choice) for choice in options]
        chances = [self._chance_of_goal(choice) for choice in fresh]
        safest = int(np.argmax(chances))
        return fresh[safest] if chances[safest] > max(WORTH_A_RENDER, 1.2 * chances[0]) else fresh[0]

    def is_settled(self, choice: Choice) -> bool:
        gain = float((self._total(choice) - self.best).clip(0).mean())
        gain += sum(max(0, tweak.promise[choice[tweak.name]] - LUCK / 2) for tweak in self.tweaks)
        return gain < NO_MORE_GAIN and len(self.table.done) >= 3

    def screen(self, proposed: Choice) -> Iterator[Choice]:
        """Of the changes that TPE wants in the best guess, keep those that the model does not expect to hurt.
        Failing that, offer one at a time, then ever more, the least harmful first."""
        base = self._with_tweaks(self._optimistic(0), explore=False)
        changes = {name: value for name, value in proposed.items() if value != base[name]}
        loss = {name: self.promise[name][base[name]] - self.promise[name][value] for name, value in changes.items()}
        yield base | {name: value for name, value in changes.items() if loss[name] <= 0}
        order = sorted(changes, key=loss.__getitem__)
        yield from (base | {name: changes[name]} for name in order)
        yield from (base | {name: changes[name] for name in order[:count]} for count in range(2, len(order) + 1))

    def around(self, choice: Choice) -> Iterator[Choice]:
        """The choice, then every one that differs in one place, the most promising first."""
        yield choice
        names = list(self.promise)
        losses = [self.promise[name][choice[name]] - self.promise[name] for name in names]
        starts = np.cumsum([0, *map(len, losses)])
        for flat in np.concatenate(losses).argsort(kind="stable"):
            place = int(starts.searchsorted(flat, side="right")) - 1
            if (value := int(flat - starts[place])) != choice[names[place]]:
                yield choice | {names[place]: value}

    def proposal(self, choice: Choice, stage: Stage) -> Proposal:
        added: dict[str, list[str]] = {}
        for knob, phrase in self.table.phrases:
            if choice[knob, phrase]:
                added.setdefault(knob, []).append(phrase)
        params = {name: values[choice[name]] for name, values in self.space.params.items()}
        return Proposal(self.space.candidate(params, added), stage)

    def choice_of(self, proposal: Proposal) -> Choice:
        return dict(zip(self.space.params, self.table.evidence.encode(proposal.candidate.params), strict=True))

    def _is_fresh(self, choice: Choice) -> bool:
        return self.proposal(choice, Stage.GREEDY).candidate.recipe not in self.tried

    def _discount_running(self) -> None:
        """A render under way will settle the doubt about its options, so other workers look elsewhere."""
        for attempt in self.table.running:
            chosen = self.choice_of(attempt)
            for group in self.groups:
                for knob in group.knobs:
                    keep, option = 1 - 0.75 / len(group.knobs), chosen[knob]
                    self.spread[knob][option] *= keep
                    self.likeness[knob][:, option] += (1 - keep) * (
                        self.mean[knob][option] - self.likeness[knob][:, option]
                    )

    def _optimistic(self, level: float) -> Choice:
        return {k: int((self.mean[k] + level * self.spread[k] + self.nudge[k]).argmax()) for k in self.mean}

    def _boldest(self) -> Choice:
        """Per score, the options with the highest upper bound. Knobs that share a score are chosen together."""
        choice = self._optimistic(OPTIMISM)
        for group in self.groups:
            if len(group.knobs) > 1:
                level = SHARED_OPTIMISM
                total = sum(self.likeness[knob][:, choice[knob]] for knob in group.knobs)
                for knob in group.knobs * 2:
                    totals = (total - self.likeness[knob][:, choice[knob]])[:, None] + self.likeness[knob]
                    choice[knob] = int((totals.mean(0) + level * totals.std(0)).argmax())
                    total = totals[:, choice[knob]]
        for knob, share in self.share.items():
            if not share:  # Its score counts for nothing, so changing it would only disturb the other axes.
                choice[knob] = int(self.table.choices[knob][-1].clip(0)) if self.table.done else 0
        return choice

    def _with_tweaks(self, choice: Choice, *, explore: bool) -> Choice:
        """Tweaks stay put while many words still change, or neither effect could be told from the other."""
        table = self.table
        new = sum(choice[knob] not in table.choices[knob] for knob in self.mean) if self.tweaks else 0
        explore = explore and bool(table.done) and (3 * new <= len(self.mean) or len(table.done) >= 12)
        choice = choice | {
            t.name: int((t.promise if explore else t.gain - 1e-9 * (np.arange(t.size) != t.default)).argmax())
            for t in self.tweaks
        }
        for group in self.groups:
            for knob in group.knobs:
                if self.space.knobs[knob].emphasis and table.done:
                    same = table.choices[knob] == choice[knob]
                    # A phrase that has never worked may be one that the model ignores: push it all the way once.
                    if not (same & ((group.scores > 0.8) | (table.unpushed(knob) == 0))).any():
                        choice[emphasis_param(knob)] = len(self.space.knobs[knob].weights) - 1
        return choice

    def _total(self, choice: Choice) -> words.Array:
        total = sum((self.share[k] * self.likeness[k][:, choice[k]] for k in self.mean), np.zeros(words.SAMPLES))
        return (total + sum(tweak.gain[choice[tweak.name]] for tweak in self.tweaks)) / self.reach

    def _chance_of_goal(self, choice: Choice) -> float:
        total, goal = self._total(choice), max(self.space.target or GOOD_MATCH, self.best + 0.02)
        return 1 - NormalDist(float(total.mean()), float(np.hypot(total.std(), LUCK))).cdf(goal)


def _on_full_scale(groups: list[Group], table: Table) -> list[Group]:
    """Stretch the scores of a judge that keeps to a narrow band, as far as the trials so far show that it does."""
    scored = [(len(group.knobs), group.scores[np.isfinite(group.scores)]) for group in groups if group.knobs]
    scored = [(knobs, scores) for knobs, scores in scored if len(scores)]
    if not scored:
        return groups
    # Where the lowest and the highest score so far would lie on a full scale. A shared score keeps to the middle.
    lowest, bottom = min((scores.min(), 0.4 - 0.3 / knobs**0.5) for knobs, scores in scored)
    highest = max(scores.max() for _, scores in scored)
    met = [len(np.unique(table.choices[k])) / len(table.evidence.index[k]) for group in groups for k in group.knobs]
    has_met_right = sum(met) >= min(3, len(met)) and len(table.done) >= 2 * min(knobs for knobs, _ in scored)
    top = 0.4 + 0.6 / min(knobs for knobs, _ in scored) ** 0.5
    span = max(highest - lowest, 0.02) / (top - bottom)
    high = min(1, highest + (1 - top) * span) if has_met_right else 1
    low = max(0, lowest - bottom * (high - lowest) / (1 - bottom))
    low *= 1 - np.exp(-sum(len(scores) for _, scores in scored) / 3)
    if high - low > 0.75:  # Chance alone explains that much.
        return groups
    return [replace(group, scores=(group.scores - low) / max(high - low, 0.02)) for group in groups]
