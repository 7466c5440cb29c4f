"""Arrange what the trials show as arrays: which option each knob had, and the score that speaks about it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bridge.space import SearchSpace, Value, emphasis_param
from comfy_nodes.common.report import Report

from . import priors
from .allowed import AllowedValues
from .hearsay import NO_HEARSAY, Hearsay, log_odds_of
from .params import rounded
from .suggestions import Suggestions, first_phrases
from .trials import TrialRecord

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Name = str | tuple[str, str]
"""A param, or a knob with a phrase that is either off (0) or on (1)."""

UNSET = -1  # The choice of a trial that is older than the knob.
ROWS_TO_TELL_THE_FORMULA = 5


def combined(scores: ArrayLike, weights: ArrayLike, power: int) -> Floats:
    """An overall score from those of its parts, which run along the first axis."""
    shortfalls = 1 - np.asarray(scores)
    shares = np.asarray(weights)
    shares = shares.reshape(shares.shape + (1,) * (shortfalls.ndim - shares.ndim))
    overall: Floats = 1 - ((shares * shortfalls**power).sum(0) / shares.sum(0)) ** (1 / power)
    return overall


@dataclass(frozen=True)
class Group:
    """Knobs that share one score."""

    knobs: list[str]
    scores: Floats
    """One per finished trial; NaN where it is missing."""
    weight: float
    is_axis: bool = True
    is_second_opinion: bool = False
    """Some of the knobs have a score of their own too."""


@dataclass(frozen=True)
class _Row:
    """One report, and the choices that led to it."""

    report: Report
    choices: Indices
    suggested_options: list[tuple[str, str]]
    suggested_phrases: list[tuple[str, str]]
    axis_scores: dict[str, float]
    knob_scores: dict[str, float]
    mean_axis_score: float


class Evidence:
    """Kept for the life of a search, so that each trial is read once. It holds nothing that the trials do not."""

    def __init__(
        self,
        space: SearchSpace,
        reading: Report | None,
        allowed: AllowedValues | None = None,
        hearsay: Hearsay = NO_HEARSAY,
    ) -> None:
        self.space, self.allowed = space, allowed or AllowedValues(space)
        self.hearsay = {
            knob: log_odds_of(space.params[knob], scores)
            for knob, scores in hearsay.expected.items()
            if knob in space.params
        }
        self.positions = {name: {value: i for i, value in enumerate(values)} for name, values in space.params.items()}
        self._suggestions = Suggestions(space)
        self._rows: dict[int, _Row] = {}
        self._reading = [self._row({}, reading)] if reading else []
        self.alike: dict[str, list[tuple[int, int, float]]] = {}
        """By knob: the positions of two options, and how alike they are from 0 to 1."""
        for knob, part in reading.options.items() if reading else ():
            known = self.positions.get(knob, {})
            self.alike[knob] = [(known[a], known[b], alike) for a, b, alike in part.alike if a in known and b in known]

    def table(self, trials: Sequence[TrialRecord]) -> "Table":
        done, running = [], []
        for trial in trials:
            if not trial.report:
                running.append(trial)
                continue
            done.append(trial)
            if trial.number not in self._rows:
                self._rows[trial.number] = self._row(trial.candidate.params, trial.report)
        rows = [self._rows[trial.number] for trial in done]
        return Table(self, done, running, rows, [*self._reading, *rows])

    def encode(self, params: Mapping[str, Value]) -> list[int]:
        """The position of each param's value in its list."""
        return [
            positions.get(rounded(params[name]), UNSET) if name in params else UNSET
            for name, positions in self.positions.items()
        ]

    def _row(self, params: Mapping[str, Value], report: Report) -> _Row:
        axis_scores = {name: axis.score for name, axis in report.axes.items()}
        return _Row(
            report,
            choices=np.array(self.encode(params)),
            suggested_options=self._suggestions.options(report),
            suggested_phrases=self._suggestions.phrases(report),
            axis_scores=axis_scores,
            knob_scores={name: knob.score for name, knob in report.options.items() if knob.score is not None},
            mean_axis_score=fmean(axis_scores.values()) if axis_scores else 0,
        )


@dataclass
class Table:
    """The evidence at one moment."""

    evidence: Evidence
    done: list[TrialRecord]
    running: list[TrialRecord]
    _rows: list[_Row]
    _reports: list[_Row]
    """The same rows, after that of the judge's report on the reference itself."""

    @property
    def space(self) -> SearchSpace:
        return self.evidence.space

    @property
    def is_our_judge(self) -> bool:
        return bool(self._reports and self._reports[0].report.findings)

    @cached_property
    def power(self) -> int:
        """An overall score is 1 less this power mean of the axes' shortfalls: 2 for our judge, 1 for a plain mean."""
        if self.is_our_judge:
            return 2
        misfit = {1: 0.0, 2: 0.0}
        for row in self._rows[:ROWS_TO_TELL_THE_FORMULA]:
            weights = list(map(self._weight, row.axis_scores))
            for power in misfit:
                if any(weights):
                    derived = combined(list(row.axis_scores.values()), weights, power)
                    misfit[power] += abs(float(derived) - row.report.overall_score)
        return 2 if misfit[2] < misfit[1] / 2 else 1

    @cached_property
    def choices(self) -> dict[str, Indices]:
        """For each param, its position in each finished trial."""
        names = self.evidence.positions
        by_trial = np.array([row.choices for row in self._rows], dtype=np.intp).reshape(-1, len(names))
        return dict(zip(names, by_trial.T, strict=True))

    @cached_property
    def phrases(self) -> list[tuple[str, str]]:
        """Each open knob with a phrase that it may gain. Those that were tried come first, and so keep their place."""
        offered = []
        for trial in self.done:
            for knob, added in trial.candidate.added.items():
                offered += [(knob, phrase) for phrase in added]
        for row in self._reports:
            offered += row.suggested_phrases
        return first_phrases(offered)

    @cached_property
    def groups(self) -> list[Group]:
        """An axis speaks for its knobs, and an axis without knobs for all of them.

        Without such an axis, knobs whose own is never reported share what is left of the overall score.
        """
        knobs_by_axis: dict[str, list[str]] = {}
        for knob in self.space.judged_knobs:
            knobs_by_axis.setdefault(self.space.axis_of(knob), []).append(knob)

        groups, unscored = [], []
        for axis, knobs in knobs_by_axis.items():
            if axis in self._clarity:
                groups += self._split(Group(knobs, self._without_halo(axis), self._weight(axis)))
            else:
                unscored += knobs
        knobless_axes = [axis for axis in self._clarity if axis not in knobs_by_axis]
        if knobless_axes:
            groups.append(self._whole_picture(knobless_axes, has_own_scores=bool(groups)))
        elif unscored or not groups:
            axes = dict.fromkeys(map(self.space.axis_of, unscored))
            weight = sum(map(self._weight, axes)) if axes else 1
            groups.append(Group(unscored, self._remainder(groups, weight or 1), weight, is_axis=False))
        total = sum(group.weight for group in groups) or 1
        return [replace(group, weight=group.weight / total) for group in groups]

    @cached_property
    def beliefs(self) -> dict[str, Floats]:
        """For each knob that the judge has spoken about, the chance of each option being the one it believes in."""
        positions = self.evidence.positions
        log_odds: dict[str, Floats] = {}
        suggested: Counter[tuple[str, str]] = Counter()
        probabilities = {}
        for row in self._reports:
            suggested.update(row.suggested_options)
            probabilities.update(row.report.options)
        for (knob, option), times in suggested.items():
            size = len(positions[knob])
            log_odds.setdefault(knob, np.zeros(size))
            log_odds[knob][positions[knob][option]] = times * np.log1p(priors.SUGGESTION_ODDS * size)
        # Where there are probabilities, the suggestions only repeat the highest.
        for knob, reading in probabilities.items():
            if knob in positions and reading.reference:
                chances = np.array([reading.reference.get(str(option), 0) for option in positions[knob]])
                log_odds[knob] = np.log(chances + priors.UNLISTED_CHANCE / len(chances))
        return {knob: _softmax(odds) for knob, odds in log_odds.items()}

    def barred(self, name: Name) -> Floats:
        """Per value, minus infinity where it is not allowed and else 0. Added to any merit, it rules those out."""
        allowed = self.evidence.allowed
        if isinstance(name, tuple):
            return np.array([0, -np.inf if allowed.is_locked(name[0]) else 0.0])
        values = self.space.params[name]
        if allowed.values[name] is values:
            return np.zeros(len(values))
        return np.array([0.0 if allowed.has(name, value) else -np.inf for value in values])

    def neighbours_say(self, knob: str, scores: Floats) -> Floats:
        """Per option, the log-odds of its being right that follow from the scores of options like it."""
        log_odds = np.zeros(len(self.space.params[knob]))
        pairs = self.evidence.alike.get(knob)
        if not pairs:
            return log_odds
        known = np.isfinite(scores) & (self.choices[knob] != UNSET)
        tries = np.bincount(self.choices[knob][known], minlength=len(log_odds))
        surprise = np.bincount(self.choices[knob][known], scores[known] - priors.NEUTRAL_SCORE, len(log_odds))
        for first, second, alike in pairs:
            for tried, untried in ((first, second), (second, first)):
                if tries[tried] and not tries[untried]:
                    log_odds[untried] += priors.NEIGHBOUR_PULL * alike * surprise[tried] / tries[tried]
        return log_odds

    def others_say(self, knob: str) -> Floats | float:
        """The same from other studies' renders, until this study has a render of its own."""
        if knob not in self.evidence.hearsay:
            return 0
        log_odds = self.evidence.hearsay[knob]
        return np.where(np.isin(np.arange(len(log_odds)), self.choices[knob]), 0, log_odds)

    def unpushed(self, knob: str) -> Floats:
        """Per trial, how far the knob's emphasis was below its highest: 0 to 1."""
        steps = len(self.space.knobs[knob].weights) - 1
        if steps <= 0:
            return np.zeros(len(self.done))
        pushed: Floats = self.choices[emphasis_param(knob)].clip(0) / steps
        return 1 - pushed

    @cached_property
    def _clarity(self) -> dict[str, float]:
        """Of every axis that was ever reported."""
        axes = {}
        for row in self._reports:
            axes.update(row.report.axes)
        return {name: axis.clarity for name, axis in axes.items()}

    def _weight(self, axis: str) -> float:
        return self.space.weight_of(axis) * self._clarity.get(axis, 1)

    def _column(self, axis: str) -> Floats:
        return np.array([row.axis_scores.get(axis, np.nan) for row in self._rows])

    def _without_halo(self, axis: str) -> Floats:
        if self.is_our_judge or len(self._clarity) < priors.HALO_FROM_AXES:
            return self._column(axis)
        means: Floats = np.array([row.mean_axis_score for row in self._rows])
        return (self._column(axis) - priors.HALO * means) / (1 - priors.HALO)

    def _whole_picture(self, axes: list[str], *, has_own_scores: bool) -> Group:
        weights = list(map(self._weight, axes))
        columns = np.array([self._column(axis) for axis in axes]).reshape(len(axes), -1)
        shares = np.array(weights)[:, None] * np.isfinite(columns)
        with np.errstate(invalid="ignore"):  # A trial with none of these axes gets NaN.
            scores = combined(np.nan_to_num(columns), shares, self.power)
        knobs = [knob for knob in self.space.judged_knobs if self.space.weight_of(self.space.axis_of(knob))]
        if has_own_scores and not any(weights):
            knobs = []
        return Group(knobs, scores, sum(weights), is_axis=False, is_second_opinion=has_own_scores and bool(knobs))

    def _split(self, axis: Group) -> list[Group]:
        """Our judge scores each knob of a shared axis by itself, and leaves out those that it cannot read."""
        readable = self._rows[-1].knob_scores.keys() & axis.knobs if self._rows else set()
        if len(axis.knobs) == 1 or not readable:
            return [axis]
        share = axis.weight / len(readable)
        groups = []
        for knob in axis.knobs:
            scores = np.array([row.knob_scores.get(knob, np.nan) for row in self._rows])
            groups.append(Group([knob], scores, share if knob in readable else 0))
        if set(axis.knobs) & set(self.space.open_knobs):  # An added phrase shows only in the axis's own score.
            groups.append(Group([], axis.scores, share))
        return groups

    def _remainder(self, known: list[Group], weight: float) -> Floats:
        """The score that the other knobs must have had, if the overall score is the weighted mean of all."""
        overall = np.array([row.report.overall_score for row in self._rows])
        excess = sum(group.weight * np.nan_to_num(overall - group.scores) for group in known)
        remainder: Floats = np.clip(overall + excess / weight, 0, 1)
        return remainder


def _softmax(log_odds: Floats) -> Floats:
    odds: Floats = np.exp(log_odds - log_odds.max())
    return odds / float(odds.sum())
