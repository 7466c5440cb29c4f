"""What the trials so far say about any choice: the option model and the setting model, joined."""

from statistics import NormalDist

import numpy as np

from . import option_model, priors, setting_model
from .evidence import Table
from .likeness import Array
from .scale import on_full_scale
from .setting_model import Name

Choice = dict[Name, int]
"""The position of a value for every param and added phrase."""


class Posterior:
    def __init__(self, table: Table, rng: np.random.Generator) -> None:
        self.table = table
        # The settings' effects are taken out of the scores first, so that no option is blamed for them.
        self.settings, groups = setting_model.fit(table)
        self.groups = on_full_scale(groups, table)
        self.likeness = option_model.infer(table, self.groups, rng)
        """By knob: (samples, options)."""
        self.mean = {knob: samples.mean(0) for knob, samples in self.likeness.items()}
        self.spread = {knob: samples.std(0) for knob, samples in self.likeness.items()}
        self.share: dict[str, float] = {}
        """Each knob's part in the overall score."""
        for group in self.groups:
            for knob in group.knobs:
                self.share[knob] = group.weight / len(group.knobs)
        self._all_shares = sum(self.share.values()) or 1
        self._discount_running_trials()

    def best_so_far(self) -> float:
        """The highest score on the space's seed, in the terms of `scores_of`."""
        totals = np.zeros(len(self.table.done))
        for group in self.groups:
            if group.knobs:
                totals += group.weight * np.nan_to_num(group.scores.clip(0, 1))
        is_on_seed = [trial.candidate.seed == self.table.space.seed for trial in self.table.done]
        return float(totals[is_on_seed].max(initial=0)) / self._all_shares

    def scores_of(self, choice: Choice) -> Array:
        """Samples of a choice's overall score, taken as the weighted mean over the knobs that the judge reads."""
        total = np.zeros(option_model.SAMPLES)
        for knob, samples in self.likeness.items():
            total += self.share[knob] * samples[:, choice[knob]]
        total += sum(effect.gain[choice[name]] for name, effect in self.settings.items())
        return total / self._all_shares

    def chance_of_reaching(self, aim: float, choice: Choice) -> float:
        scores = self.scores_of(choice)
        spread = np.hypot(scores.std(), priors.LUCK)
        return 1 - NormalDist(float(scores.mean()), float(spread)).cdf(aim)

    def _discount_running_trials(self) -> None:
        """A render under way will settle the doubt about its options. Shrink it now, so others look elsewhere."""
        names = self.table.space.params
        for trial in self.table.running:
            chosen = dict(zip(names, self.table.evidence.encode(trial.candidate.params), strict=True))
            for group in self.groups:
                for knob in group.knobs:
                    option, settled = chosen[knob], priors.SETTLED_BY_A_RUNNING_TRIAL / len(group.knobs)
                    samples = self.likeness[knob][:, option]
                    samples += settled * (self.mean[knob][option] - samples)
                    self.spread[knob][option] *= 1 - settled
