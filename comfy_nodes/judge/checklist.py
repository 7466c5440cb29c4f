"""What every render is asked, with the reference's answers. It follows from a rubric and a whole reading."""

from functools import cached_property
from typing import NamedTuple, Self

from pydantic import BaseModel

from ..common.measurement import Features, Measurement, Questions
from ..common.rubric import Match, Rubric
from .evidence import ABSENT, BIAS_SHARE, EMBEDDING_SCALE, Evidence, chances_of, floor_of
from .reading import KnobInReference, OpenQuestion, Reading, knobs_in, open_questions
from .wording import claim, tidy

# The vision model's time goes with its questions. Of a render it is asked only about the reference's likeliest option,
# and about the one of the others that the embedding sees most in that render.
LEADERS = 1


class Option(NamedTuple):
    """How the two witnesses are asked about an option, and what is taken off their answers as their bias."""

    text: str
    claim: str
    claim_bias: float
    caption: str
    match_bias: float

    def match_in(self, measurement: Measurement) -> float:
        return measurement.matches[self.caption] - self.match_bias


class OptionsMeasure(BaseModel):
    """A knob's shortlist."""

    axis: str
    knob: str
    reference: Evidence
    options: list[Option]
    """All but the empty one, the reference's likeliest first."""
    trust: float
    fit: float

    @classmethod
    def of(cls, knob: KnobInReference) -> Self:
        blank, options = knob.reading.blank, []
        # Ties go by the text, so that reordering a list asks nothing new.
        for text in sorted(filter(None, knob.shortlist), key=lambda text: (-knob.shortlist[text], text)):
            asked, caption = claim(knob.topic, text), knob.captions[text]
            options.append(
                Option(text, asked, BIAS_SHARE * blank.log_odds[asked], caption, BIAS_SHARE * blank.matches[caption])
            )
        return cls(
            axis=knob.axis, knob=knob.knob, reference=knob.shortlist, options=options, trust=knob.trust, fit=knob.fit
        )

    @cached_property
    def best(self) -> str:
        return max(self.reference, key=self.reference.__getitem__)

    @cached_property
    def floor(self) -> float:
        return floor_of(self.reference)

    @cached_property
    def chances(self) -> dict[str, float]:
        return chances_of(self.reference)

    def asked(self, measurement: Measurement) -> list[Option]:
        """The options that the vision model is asked about in this picture."""
        leaders, others = self.options[:LEADERS], self.options[LEADERS:]
        if others:
            leaders.append(max(others, key=lambda option: option.match_in(measurement)))
        return leaders

    def evidence_in(self, measurement: Measurement, unit: float) -> Evidence:
        evidence = {"": ABSENT} if "" in self.reference else {}
        for option in self.asked(measurement):
            vote = (measurement.log_odds[option.claim] - option.claim_bias) / unit
            evidence[option.text] = self.trust * vote + EMBEDDING_SCALE * option.match_in(measurement)
        return evidence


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
        claims = [option.claim for listed in self.listed for option in listed.asked(measurement)]
        descriptions = [(described.question, described.answer) for described in self.described if described.phrase]
        return measurement.lacks(Questions(claims=claims, descriptions=descriptions))

    @cached_property
    def _for_the_embedding(self) -> Questions:
        return Questions(matches=[option.caption for listed in self.listed for option in listed.options], features=True)
