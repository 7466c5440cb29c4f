"""What numbers, node inputs, emphasis and added phrases do to the scores: an additive Gaussian process per score.

Unlike options, these have no one right answer, and a node input may move every axis.
"""

from dataclasses import dataclass, field

import numpy as np

from ..space.space import emphasis_param
from .evidence import Floats, Group, Indices, Table

RECENT_TRIALS = 150
WORD_VARIANCE, TWEAK_VARIANCE, NOISE_VARIANCE = 0.08, 0.03, 0.06**2
SMOOTHNESS = 0.3
OPTIMISM = 1.5

Name = str | tuple[str, str]
"""A param, or a knob with a phrase that is either off (0) or on (1)."""


@dataclass
class Tweak:
    name: Name
    size: int
    ordered: bool
    default: int
    knob: str | None
    """The knob whose score alone it moves, or None for every score."""
    choices: Indices
    gain: Floats = field(init=False)
    """Per value, the expected change of the overall score against the best value."""
    doubt: Floats = field(init=False)

    def kernel(self, ours: Indices, theirs: Indices) -> Floats:
        if not self.ordered:
            return TWEAK_VARIANCE * np.equal.outer(ours, theirs)
        distance = np.subtract.outer(ours, theirs) / max(self.size - 1, 1)
        return TWEAK_VARIANCE * np.exp(-0.5 * (distance / SMOOTHNESS) ** 2)

    @property
    def promise(self) -> Floats:
        return self.gain + OPTIMISM * self.doubt


def find_tweaks(table: Table) -> list[Tweak]:
    space = table.evidence.space
    emphasised = {emphasis_param(name): name for name in space.words}
    tweaks = []
    for name, values in space.params.items():
        if name not in space.words:
            ordered = not isinstance(values[0], str)
            default = len(values) // 2 if ordered else 0
            if name not in space.knobs:
                default = int(np.abs(np.array(values) - 1).argmin())
            elif name in table.beliefs:
                default = int(table.beliefs[name].argmax())
            choices = np.where(table.choices[name] < 0, default, table.choices[name])
            tweaks.append(Tweak(name, len(values), ordered, default, emphasised.get(name), choices))
    for knob, phrase in table.phrases:
        used = np.array([phrase in attempt.candidate.added.get(knob, ()) for attempt in table.done], dtype=np.intp)
        tweaks.append(Tweak((knob, phrase), 2, False, 0, None, used))
    return tweaks


def fit(table: Table, tweaks: list[Tweak]) -> list[Group]:
    """Set each tweak's `gain` and `doubt`. Returns the groups as they would have scored with the best tweaks."""
    if not tweaks:
        return table.groups
    recent = np.arange(len(table.done))[-RECENT_TRIALS:]
    across = {t.name: t.kernel(np.arange(t.size), t.choices[recent]) for t in tweaks}  # (values, trials)
    solved = []
    for group in table.groups:
        own = [tweak for tweak in tweaks if _moves(tweak, group, table)]
        known = np.isfinite(group.scores[recent])
        rows = recent[known]
        covariance = WORD_VARIANCE + NOISE_VARIANCE * np.eye(len(rows))
        for knob in group.knobs:
            same = np.equal.outer(table.choices[knob][rows], table.choices[knob][rows])
            covariance += WORD_VARIANCE / len(group.knobs) ** 2 * same
        for tweak in own:
            covariance += across[tweak.name][tweak.choices[rows]][:, known]
        inverse = np.linalg.inv(covariance)
        weights = inverse @ (group.scores[rows] - 0.5)
        solved.append((group, {tweak.name: across[tweak.name][:, known] @ weights for tweak in own}, known, inverse))

    adjusted = [Group(group.knobs, group.scores.copy(), group.weight, group.is_axis) for group in table.groups]
    for tweak in tweaks:
        moved = [(number, *parts) for number, parts in enumerate(solved) if tweak.name in parts[1]]
        effect = sum((group.weight * effects[tweak.name] for _, group, effects, _, _ in moved), np.zeros(tweak.size))
        best = int(effect.argmax()) if np.ptp(effect) > 1e-9 else tweak.default
        tweak.gain, tweak.doubt = effect - effect[best], np.zeros(tweak.size)
        prior = 2 * (TWEAK_VARIANCE - tweak.kernel(np.arange(tweak.size), np.array([best]))[:, 0])
        for number, group, effects, known, inverse in moved:
            contrast = (across[tweak.name] - across[tweak.name][best])[:, known]
            tweak.doubt += group.weight**2 * (prior - ((contrast @ inverse) * contrast).sum(1)).clip(0)
            adjusted[number].scores += effects[tweak.name][best] - effects[tweak.name][tweak.choices]
        tweak.doubt = np.sqrt(tweak.doubt)
    return adjusted


def _moves(tweak: Tweak, group: Group, table: Table) -> bool:
    if isinstance(tweak.name, tuple):  # A phrase may show in any knob of its axis, or in the axis's description.
        axis_of = table.evidence.space.axis_of
        return not group.knobs or axis_of(tweak.name[0]) in map(axis_of, group.knobs)
    return tweak.knob is None or tweak.knob in group.knobs
