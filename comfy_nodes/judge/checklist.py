"""From a rubric and the judge's reading of the reference to what every render is asked. No model is needed here."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel

from ..common.measurement import Measurement, Questions
from ..common.rubric import Rubric
from .log_odds import OptionLogOdds, unit_of
from .wording import claim, open_question, tidy, topic

# A render is asked only about a knob's likeliest options, so a thousand cost no more than a dozen.
SHORTLIST = 12

# Asked of the grey picture to learn the model's unit. They are fixed, so that no option can move it.
_ANCHORS = [
    *(claim("subject", option) for option in ("dog", "bicycle", "teapot")),
    *(claim("color", option) for option in ("pink", "turquoise", "gold")),
    *(claim("background", option) for option in ("forest", "kitchen", "city street")),
]


@dataclass(frozen=True)
class Reading:
    """The judge's answers about the reference, and about a grey picture, which show its bias."""

    reference: Measurement
    blank: Measurement

    def plus(self, more: "Reading") -> "Reading":
        return Reading(self.reference.plus(more.reference), self.blank.plus(more.blank))


class OptionsMeasure(BaseModel):
    """A knob's shortlist, with its log-odds in units."""

    axis: str
    knob: str
    options: list[str]
    reference: list[float]
    blank: list[float]

    @cached_property
    def claims(self) -> dict[str, str]:
        return _claims(self.axis, self.knob, self.options)

    @cached_property
    def wanted(self) -> OptionLogOdds:
        return OptionLogOdds(np.array(self.reference), np.array(self.blank), may_be_absent="" in self.options)

    def seen_in(self, measurement: Measurement, unit: float) -> OptionLogOdds:
        seen = _in_units(measurement, self.options, self.claims, unit)
        return OptionLogOdds(np.array(seen), self.wanted.blank, self.wanted.may_be_absent)


class DescriptionMeasure(BaseModel):
    """The model's own words for an axis, or for an open knob."""

    axis: str
    knob: str | None
    question: str
    answer: str
    phrase: str
    """The answer's gist."""
    fit: float
    """Of the answer to the reference itself."""
    is_new: bool
    """Whether the space lacks the phrase, and has a place for it."""


class Checklist(BaseModel):
    """All that it takes to score a picture's measurement."""

    weights: dict[str, float]
    """By axis."""
    unit: float
    listed: list[OptionsMeasure]
    described: list[DescriptionMeasure]

    @classmethod
    def of(cls, rubric: Rubric, reading: Reading) -> Self:
        unit = unit_of(np.array([reading.blank.log_odds[anchor] for anchor in _ANCHORS]))
        listed = [_shortlist(axis, knob, options, reading, unit) for axis, knob, options in _option_lists(rubric)]
        weights = {name: axis.weight for name, axis in rubric.axes.items()}
        return cls(weights=weights, unit=unit, listed=listed, described=list(_descriptions(rubric, reading.reference)))

    @cached_property
    def questions(self) -> Questions:
        claims = [claim for measure in self.listed for claim in measure.claims.values()]
        descriptions = [(measure.question, measure.answer) for measure in self.described]
        return Questions(claims=claims, descriptions=descriptions)


def reference_questions(rubric: Rubric) -> Questions:
    claims = [claim for option_list in _option_lists(rubric) for claim in _claims(*option_list).values()]
    return Questions(claims=claims, open=[question for _, _, question in _open_questions(rubric)])


def blank_questions(rubric: Rubric) -> Questions:
    return Questions(claims=[*_ANCHORS, *reference_questions(rubric).claims])


def _option_lists(rubric: Rubric) -> Iterator[tuple[str, str, list[str]]]:
    for name, axis in rubric.axes.items():
        for knob, asked in axis.knobs.items():
            if any(asked.options):
                yield name, knob, asked.options


def _open_questions(rubric: Rubric) -> Iterator[tuple[str, str | None, str]]:
    for name, axis in rubric.axes.items():
        if axis.question or not axis.knobs:
            yield name, None, open_question(topic(name), axis.question)
    for name, axis in rubric.axes.items():
        for knob, asked in axis.knobs.items():
            if asked.open:
                yield name, knob, open_question(topic(name, knob))


def _claims(axis: str, knob: str, options: list[str]) -> dict[str, str]:
    """By option. The empty option is never asked about: it stands at zero, and wins where all others get a no."""
    subject = topic(axis, knob)
    return {option: claim(subject, option) for option in options if option}


def _in_units(measurement: Measurement, options: list[str], claims: dict[str, str], unit: float) -> list[float]:
    return [measurement.log_odds[claims[option]] / unit if option else 0.0 for option in options]


def _shortlist(axis: str, knob: str, options: list[str], reading: Reading, unit: float) -> OptionsMeasure:
    claims = _claims(axis, knob, options)
    reference = np.array(_in_units(reading.reference, options, claims, unit))
    blank = np.array(_in_units(reading.blank, options, claims, unit))
    likeliest = np.argsort(-OptionLogOdds(reference, blank).evidence, kind="stable")[:SHORTLIST]
    kept = np.sort(likeliest)
    return OptionsMeasure(
        axis=axis,
        knob=knob,
        options=[options[index] for index in kept],
        reference=reference[kept].tolist(),
        blank=blank[kept].tolist(),
    )


def _descriptions(rubric: Rubric, reference: Measurement) -> Iterator[DescriptionMeasure]:
    for axis, knob, question in _open_questions(rubric):
        answer, knobs = reference.answers[question], rubric.axes[axis].knobs
        phrase = tidy(answer)
        if phrase:
            is_new = phrase not in map(str.lower, knobs[knob].options) if knob else not knobs
            fit = reference.fits[question][answer]
            yield DescriptionMeasure(
                axis=axis, knob=knob, question=question, answer=answer, phrase=phrase, fit=fit, is_new=is_new
            )
