"""What every render is asked, with the reference's answers. It follows from a rubric and a whole reading."""

import math
from functools import cached_property
from typing import NamedTuple, Self

from pydantic import BaseModel

from ..common.measurement import Features, Measurement, Questions
from ..common.rubric import Match, Rubric
from .evidence import (
    ABSENT,
    BIAS_SHARE,
    EMBEDDING_SCALE,
    Evidence,
    agreement_of,
    chances_of,
    floor_of,
    kept_of,
    nearness_of,
    profile_of,
)
from .likeness import likeness, likeness_to_all
from .reading import KnobInReference, OpenQuestion, Reading, knobs_in, open_questions
from .wording import claim, open_question

# The vision model's time goes with its questions. Of a render it is asked only about the reference's likeliest option,
# and about the one of the others that the embedding sees most in that render. Of an open knob, also about
# the one that the embedding misses most.
LEADERS = 1
AS_PLAIN = 0.8  # An option this close to the best is as plainly in the reference.
TOLERATED_GAP = 0.7  # The loss of fit, in units, at which a description scores one half.


class Option(NamedTuple):
    """How the two witnesses are asked about an option, and what is taken off their answers as their bias."""

    text: str
    claim: str
    claim_bias: float
    caption: str
    match_bias: float
    match_in_reference: float

    def match_in(self, measurement: Measurement) -> float:
        return measurement.matches[self.caption] - self.match_bias


class OptionsMeasure(BaseModel):
    """A knob's shortlist."""

    axis: str
    knob: str
    question: str
    """Asked of a render that shows none of the options."""
    reference: Evidence
    options: list[Option]
    """All but the empty one, the reference's likeliest first."""
    trust: float
    fit: float
    is_open: bool
    is_a_list_of_looks: bool = False

    @classmethod
    def of(cls, knob: KnobInReference) -> Self:
        blank, options = knob.reading.blank, []
        # Ties go by the text, so that reordering a list asks nothing new.
        for text in sorted(filter(None, knob.shortlist), key=lambda text: (-knob.shortlist[text], text)):
            asked, caption = claim(knob.topic, text), knob.captions[text]
            claim_bias, match_bias = BIAS_SHARE * blank.log_odds[asked], BIAS_SHARE * blank.matches[caption]
            match = knob.reading.reference.matches[caption] - match_bias
            options.append(Option(text, asked, claim_bias, caption, match_bias, match))
        return cls(
            axis=knob.axis,
            knob=knob.knob,
            question=open_question(knob.topic),
            reference=knob.shortlist,
            options=options,
            trust=knob.trust,
            fit=knob.fit,
            is_open=knob.is_open,
            is_a_list_of_looks=knob.is_a_list_of_looks,
        )

    @cached_property
    def best(self) -> str:
        return max(self.reference, key=self.reference.__getitem__)

    @property
    def has_a_fitting_option(self) -> bool:
        return self.fit >= 0.5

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
        if others and self.is_open:
            leaders.append(
                max(self._plain_to_see, key=lambda option: option.match_in_reference - option.match_in(measurement))
            )
        return leaders

    def agreement_in(self, measurement: Measurement, unit: float) -> float:
        """An open knob's options are not rivals: a render should show each one that the reference shows."""
        evidence = self.evidence_in(measurement, unit)
        agreement = agreement_of(self.reference, evidence, self.floor)
        return min(agreement, kept_of(self.reference, self._to_keep(evidence))) if self.is_open else agreement

    def nearness(self, matches: dict[str, float], look: float) -> float:
        """The score on a list of looks, from a picture's match with each, and its likeness in style."""
        in_reference = {option.text: EMBEDDING_SCALE * option.match_in_reference for option in self.options}
        in_picture = {option: EMBEDDING_SCALE * match for option, match in matches.items()}
        # A picture that shows none of the looks is still nearest to some, so its likeness counts too.
        return nearness_of(self.reference, in_reference, in_picture) * math.sqrt(look)

    def most_missed_in(self, measurement: Measurement, unit: float) -> str:
        evidence = self._to_keep(self.evidence_in(measurement, unit))
        return max(evidence, key=lambda option: self.reference[option] - evidence[option])

    @cached_property
    def _plain_to_see(self) -> list[Option]:
        least = self.reference[self.options[0].text] - AS_PLAIN
        return [option for option in self.options if self.reference[option.text] >= least]

    def _to_keep(self, evidence: Evidence) -> Evidence:
        return {option.text: evidence[option.text] for option in self._plain_to_see if option.text in evidence}

    def evidence_in(self, measurement: Measurement, unit: float) -> Evidence:
        evidence = {"": ABSENT} if "" in self.reference else {}
        for option in self.asked(measurement):
            vote = (measurement.log_odds[option.claim] - option.claim_bias) / unit
            evidence[option.text] = self.trust * vote + EMBEDDING_SCALE * option.match_in(measurement)
        return evidence

    def drawn_in(self, measurement: Measurement, unit: float) -> str | None:
        """None for something else than the options."""
        profile = profile_of(self.evidence_in(measurement, unit), self.floor)
        return max(profile, key=profile.__getitem__)


class DescriptionMeasure(BaseModel):
    """The model's own words for an axis or a knob."""

    axis: str
    knob: str | None
    question: str
    phrase: str
    """Empty where the model had no words."""
    fit: float
    """Of the phrase to the reference itself."""
    is_own_finding: bool
    """False where it only stands in for a knob's options."""

    @classmethod
    def of(cls, question: OpenQuestion, rubric: Rubric, reference: Measurement) -> Self:
        phrase, knobs = reference.answers[question.text], rubric.axes[question.axis].knobs
        return cls(
            axis=question.axis,
            knob=question.knob,
            question=question.text,
            phrase=phrase,
            fit=reference.fits[question.text][phrase] if phrase else 0,
            is_own_finding=not (question.knob and any(knobs[question.knob].options)),
        )

    def loss_in(self, measurement: Measurement, unit: float) -> float:
        """How much less readily the model would say the phrase of this picture, in tolerated gaps."""
        return max(0, self.fit - measurement.fits[self.question][self.phrase]) / unit / TOLERATED_GAP


class Checklist(BaseModel):
    """All that it takes to score a picture's measurement."""

    weights: dict[str, float]
    """By axis."""
    match: Match
    unit: float
    features: Features
    """Of several references, their middle."""
    each: list[Features] = []
    """Of several, each one's own."""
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
            each=[one.features for one in reading.references if one.features and len(reading.references) > 1],
            listed=list(map(OptionsMeasure.of, knobs)),
            described=[DescriptionMeasure.of(question, rubric, reading.reference) for question in questions],
        )

    def likeness_of(self, picture: Features) -> float:
        """A style's or a subject's vectors hold little else, so there the references' middle is the surest measure."""
        if self.each and self.match == "all":
            return likeness_to_all(self.each, picture)
        return likeness(self.features, picture, self.match)

    def next_questions(self, measurement: Measurement) -> Questions:
        """What a picture's measurement lacks next: the embedding's answers, the vision model's, then its own words."""
        missing = measurement.lacks(self._for_the_embedding)
        if missing:
            return missing
        claims = [option.claim for listed in self.listed for option in listed.asked(measurement)]
        descriptions = [(described.question, described.phrase) for described in self.described if described.phrase]
        missing = measurement.lacks(Questions(claims=claims, descriptions=descriptions))
        return missing or measurement.lacks(Questions(open=self._unnamed_in(measurement)))

    def _unnamed_in(self, measurement: Measurement) -> list[str]:
        """The questions on which the picture differs, in a way that no option names."""
        fitting = [listed for listed in self.listed if listed.has_a_fitting_option]
        questions = [listed.question for listed in fitting if listed.drawn_in(measurement, self.unit) is None]
        for described in self.described:
            if described.is_own_finding and described.phrase and described.loss_in(measurement, self.unit) > 1:
                questions.append(described.question)
        return questions

    @cached_property
    def _for_the_embedding(self) -> Questions:
        return Questions(matches=[option.caption for listed in self.listed for option in listed.options], features=True)
