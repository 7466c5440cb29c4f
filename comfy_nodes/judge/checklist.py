"""What every render is asked, with the reference's answers. It follows from a rubric and a whole reading."""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel

from ..common.measurement import Features, Measurement, Questions
from ..common.rubric import Match, Rubric
from .evidence import ABSENT, BIAS_SHARE, EMBEDDING_SCALE, Vector, chances_of, floor_of, profile_of
from .reading import KnobInReference, OpenQuestion, Reading, knobs_in, open_questions
from .wording import caption, claim, tidy

# The vision model's time goes with its questions. Of a render it is asked only about the reference's likeliest options,
# and about the one of the others that the embedding sees most in that render.
LEADERS = 3


class OptionsMeasure(BaseModel):
    """A knob's shortlist."""

    axis: str
    knob: str
    topic: str
    options: list[str]
    reference: list[float]
    """The evidence for each option."""
    trust: float
    fit: float
    claim_bias: list[float]
    """What is taken off each option's log-odds, and off its match."""
    match_bias: list[float]

    @classmethod
    def of(cls, knob: KnobInReference) -> Self:
        blank, options = knob.reading.blank, list(knob.shortlist)
        worded = list(filter(None, options))
        return cls(
            axis=knob.axis,
            knob=knob.knob,
            topic=knob.topic,
            options=options,
            reference=list(knob.shortlist.values()),
            trust=knob.trust,
            fit=knob.fit,
            claim_bias=[BIAS_SHARE * blank.log_odds[claim(knob.topic, option)] for option in worded],
            match_bias=[BIAS_SHARE * blank.matches[knob.captions[option]] for option in worded],
        )

    @cached_property
    def captions(self) -> list[str]:
        """Of all options but the empty one, which comes last."""
        return [caption(self.topic, option) for option in self.options if option]

    @cached_property
    def claims(self) -> list[str]:
        return [claim(self.topic, option) for option in self.options if option]

    @cached_property
    def best(self) -> str:
        return self.options[int(np.argmax(self.reference))]

    @cached_property
    def floor(self) -> float:
        return floor_of(np.array(self.reference))

    @cached_property
    def profile(self) -> Vector:
        return profile_of(np.array(self.reference), self.floor)

    @cached_property
    def chances(self) -> dict[str, float]:
        return self.by_option(chances_of(np.array(self.reference)))

    def by_option(self, chances: Vector) -> dict[str, float]:
        return dict(zip(self.options, chances.round(4).tolist(), strict=True))

    def asked(self, measurement: Measurement) -> dict[int, float]:
        """The positions of the options that the vision model is asked about, with the embedding's word on each."""
        matches = [measurement.matches[text] - bias for text, bias in zip(self.captions, self.match_bias, strict=True)]
        leaders, others = self._ranking[:LEADERS], self._ranking[LEADERS:]
        if others:
            leaders.append(max(others, key=matches.__getitem__))
        return {index: matches[index] for index in leaders}

    def evidence_in(self, measurement: Measurement, unit: float) -> Vector:
        evidence = np.full(len(self.options), -np.inf)
        evidence[len(self.claims) :] = ABSENT
        for index, match in self.asked(measurement).items():
            vote = (measurement.log_odds[self.claims[index]] - self.claim_bias[index]) / unit
            evidence[index] = self.trust * vote + EMBEDDING_SCALE * match
        return evidence

    @cached_property
    def _ranking(self) -> list[int]:
        """Ties go by the text, so that reordering a list asks nothing new."""
        return sorted(range(len(self.claims)), key=lambda index: (-self.reference[index], self.options[index]))


class DescriptionMeasure(BaseModel):
    """The model's own words for an axis or a knob."""

    axis: str
    knob: str | None
    question: str
    answer: str
    phrase: str
    """The answer's gist. Empty where the model refused."""
    fit: float
    """Of the answer to the reference itself."""
    is_own_finding: bool
    """False where it only stands in for a closed knob's options."""
    is_new: bool
    """Whether the space lacks the phrase, and has a place for it."""

    @classmethod
    def of(cls, question: OpenQuestion, rubric: Rubric, reference: Measurement) -> Self:
        answer, knobs = reference.answers[question.text], rubric.axes[question.axis].knobs
        phrase = tidy(answer)
        is_own_finding, is_new = True, not knobs
        if question.knob:
            asked = knobs[question.knob]
            is_own_finding = asked.open or not any(asked.options)
            is_new = asked.open and phrase not in map(str.lower, asked.options)
        return cls(
            axis=question.axis,
            knob=question.knob,
            question=question.text,
            answer=answer,
            phrase=phrase,
            fit=reference.fits[question.text][answer] if phrase else 0,
            is_own_finding=is_own_finding,
            is_new=is_new,
        )


class Checklist(BaseModel):
    """All that it takes to score a picture's measurement."""

    weights: dict[str, float]
    """By axis."""
    match: Match
    unit: float
    features: Features
    listed: list[OptionsMeasure]
    described: list[DescriptionMeasure]

    @classmethod
    def of(cls, rubric: Rubric, reading: Reading) -> Self:
        assert reading.reference.features
        knobs = knobs_in(rubric, reading)
        questions = open_questions(rubric, [knob for knob in knobs if knob.fit < 1])
        return cls(
            weights=rubric.weights,
            match=rubric.match,
            unit=reading.unit,
            features=reading.reference.features,
            listed=list(map(OptionsMeasure.of, knobs)),
            described=[DescriptionMeasure.of(question, rubric, reading.reference) for question in questions],
        )

    def next_questions(self, measurement: Measurement) -> Questions:
        """What a picture's measurement lacks next: first the embedding's answers, then the vision model's."""
        missing = measurement.lacks(self._for_the_embedding)
        if missing:
            return missing
        claims = [listed.claims[index] for listed in self.listed for index in listed.asked(measurement)]
        descriptions = [(described.question, described.answer) for described in self.described if described.phrase]
        return measurement.lacks(Questions(claims=claims, descriptions=descriptions))

    @cached_property
    def _for_the_embedding(self) -> Questions:
        return Questions(matches=[text for listed in self.listed for text in listed.captions], features=True)
