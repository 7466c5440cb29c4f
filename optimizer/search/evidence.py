"""Arrange what the trials show as arrays: which option each knob had, and the score that speaks about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bridge import Report

from ..space import SearchSpace
from ..space.space import emphasis_param
from .attempts import Attempt
from .suggestions import Suggestions, first_phrases

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

HALO = 0.15  # The share of an axis's score that a judge takes from the picture's other axes.
SUGGESTION_ODDS = 5  # How much likelier a judge is to name the option it believes in than some other.


@dataclass
class Group:
    """Knobs that share one score."""

    knobs: list[str]
    scores: Floats
    """One per finished trial; NaN where it is missing."""
    weight: float
    is_axis: bool = True


class Evidence:
    """Kept for the life of a sampler, so that each trial is parsed once. It holds nothing that the trials do not."""

    def __init__(self, space: SearchSpace, reading: Report | None) -> None:
        self.space, self.reading = space, reading
        self.suggestions = Suggestions(space)
        self.index = {name: {value: i for i, value in enumerate(values)} for name, values in space.params.items()}
        self._parsed: dict[int, _Parsed] = {}
        self._first = _Parsed(self, {}, reading) if reading else None

    def table(self, attempts: Sequence[Attempt]) -> "Table":
        for attempt in attempts:
            if attempt.report and attempt.number not in self._parsed:
                self._parsed[attempt.number] = _Parsed(self, attempt.candidate.params, attempt.report)
        done = [attempt for attempt in attempts if attempt.report]
        running = [attempt for attempt in attempts if not attempt.report]
        return Table(self, done, running, [self._parsed[attempt.number] for attempt in done], self._first)

    def encode(self, params: dict[str, str | float]) -> list[int]:
        """The index of each param's value, or -1 where a trial has none."""
        return [
            index.get(round(value, 10) if isinstance(value := params.get(name, np.nan), float) else value, -1)
            for name, index in self.index.items()
        ]


class _Parsed:
    def __init__(self, evidence: Evidence, params: dict[str, str | float], report: Report) -> None:
        self.report, self.choices = report, np.array(evidence.encode(params))
        self.options = list(evidence.suggestions.options(report))
        self.phrases = list(evidence.suggestions.phrases(report))
        self.axis_scores = {name: axis.score for name, axis in report.axes.items()}
        self.knob_scores = {name: knob.score for name, knob in report.options.items() if knob.score is not None}


@dataclass
class Table:
    evidence: Evidence
    done: list[Attempt]
    running: list[Attempt]
    _rows: list[_Parsed]
    _reading: _Parsed | None

    @property
    def _all_rows(self) -> list[_Parsed]:
        return [self._reading, *self._rows] if self._reading else self._rows

    @cached_property
    def choices(self) -> dict[str, Indices]:
        index = self.evidence.index
        rows = np.array([row.choices for row in self._rows], dtype=np.intp).reshape(-1, len(index))
        return dict(zip(index, rows.T, strict=True))

    @cached_property
    def phrases(self) -> list[tuple[str, str]]:
        used = ((knob, p) for attempt in self.done for knob, added in attempt.candidate.added.items() for p in added)
        return first_phrases([*used, *(phrase for row in self._all_rows for phrase in row.phrases)])

    @cached_property
    def groups(self) -> list[Group]:
        """An axis speaks for its knobs. Knobs whose axis is never reported share what is left of the overall score."""
        space, rows = self.evidence.space, self._rows
        clarity = {name: axis.clarity for row in self._all_rows for name, axis in row.report.axes.items()}
        columns = {name: np.array([row.axis_scores.get(name, np.nan) for row in rows]) for name in clarity}
        by_axis: dict[str, list[str]] = {}
        for knob in space.words:
            by_axis.setdefault(space.axis_of(knob), []).append(knob)

        halo = HALO if len(columns) > 2 else 0
        means = np.array([np.mean([*row.axis_scores.values()] or [0]) for row in rows]) if halo else 0
        groups: list[Group] = []
        unscored = []
        for axis, knobs in by_axis.items():
            if axis not in columns:
                unscored += knobs
                continue
            weight = space.weight_of(axis) * clarity[axis]
            groups += self._split(Group(knobs, (columns[axis] - halo * means) / (1 - halo), weight))
        others = [name for name in columns if name not in by_axis]
        if unscored or others or not groups:
            rest = others or list(dict.fromkeys(map(space.axis_of, unscored))) or [""]
            weight = sum(space.weight_of(name) * clarity.get(name, 1) for name in rest)
            scores = _mean([columns[name] for name in others]) if others else self._remainder(groups, weight or 1)
            groups.append(Group(unscored, scores, weight, is_axis=False))
        total = sum(group.weight for group in groups) or 1
        return [Group(group.knobs, group.scores, group.weight / total, group.is_axis) for group in groups]

    def _split(self, axis: Group) -> list[Group]:
        """Our judge scores each knob of a shared axis by itself, and leaves out those that it cannot read."""
        read = [knob for knob in axis.knobs for row in self._rows[-1:] if knob in row.knob_scores]
        if len(axis.knobs) == 1 or not read:
            return [axis]
        share = axis.weight / len(read)
        groups = [
            Group([knob], np.array([row.knob_scores.get(knob, np.nan) for row in self._rows]), share * (knob in read))
            for knob in axis.knobs
        ]
        is_open = any(self.evidence.space.knobs[knob].open for knob in axis.knobs)
        return [*groups, Group([], axis.scores, share)] if is_open else groups  # A phrase shows only in the axis.

    def _remainder(self, known: list[Group], weight: float) -> Floats:
        overall = np.array([row.report.overall_score for row in self._rows])
        excess = sum(group.weight * np.nan_to_num(overall - group.scores) for group in known)
        remainder: Floats = np.clip(overall + excess / weight, 0, 1)
        return remainder

    @cached_property
    def beliefs(self) -> dict[str, Floats]:
        """For each knob that the judge has spoken about, the chance of each option being the one it believes in."""
        index = self.evidence.index
        log_odds: dict[str, Floats] = {}
        for row in self._all_rows:
            for knob, option in row.options:
                odds = log_odds.setdefault(knob, np.zeros(len(index[knob])))
                odds[index[knob][option]] += np.log1p(SUGGESTION_ODDS * len(odds))
        # Where there are probabilities, the suggestions only repeat the highest.
        read = {knob: part.reference for row in self._all_rows for knob, part in row.report.options.items()}
        for knob, chances in read.items():
            if knob in index and chances:
                log_odds[knob] = np.log(
                    [chances.get(str(option), 0) + 0.02 / len(index[knob]) for option in index[knob]]
                )
        odds_by_knob = {knob: np.exp(odds - odds.max()) for knob, odds in log_odds.items()}
        return {knob: odds / odds.sum() for knob, odds in odds_by_knob.items()}

    def unpushed(self, knob: str) -> Floats:
        """Per trial, how far the knob's emphasis was below its highest: 0 to 1."""
        steps = len(self.evidence.space.knobs[knob].weights) - 1
        return 1 - self.choices[emphasis_param(knob)].clip(0) / steps if steps > 0 else np.zeros(len(self.done))


def _mean(columns: list[Floats]) -> Floats:
    known = np.isfinite(columns).sum(axis=0)
    return np.where(known, np.nansum(columns, axis=0) / known.clip(1), np.nan)
