"""What the judge is asked about the reference, and what its answers say about each knob. No model is needed here.

The questions come in rounds, since each depends on the last: the embedding ranks every option, the vision model is
asked about the best of them, and then for its own words where none of them fits.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..common.measurement import Measurement, Questions
from ..common.rubric import LIKENESS, WHOLE_LOOK, KnobQuestion, Match, Rubric
from .evidence import ABSENT, BIAS_SHARE, EMBEDDING_SCALE, LEAST_TRUST, Evidence, Vector, fit_of, trust_in, unit_of
from .pooling import phrases_for, pooled
from .wording import caption, claim, open_question, topic

CANDIDATES = 32  # The vision model reads at most this many of a knob's options, so 10,000 cost little more than 50.
SHORTLIST = 12  # A render is compared on this many.
TRUST_IN_WORDINGS = 0.5  # An open knob gathers wordings of one thing, so there a yes to many is no sign of guessing.

# Asked of the grey picture to learn the model's unit. They are fixed, so that no option can move it.
ANCHORS = [
    *(claim("subject", option) for option in ("dog", "bicycle", "teapot")),
    *(claim("color", option) for option in ("pink", "turquoise", "gold")),
    *(claim("background", option) for option in ("forest", "kitchen", "city street")),
]


@dataclass(frozen=True)
class Reading:
    """The judge's answers about each reference, and about a grey picture, which show its bias."""

    references: Sequence[Measurement]
    blank: Measurement

    @classmethod
    def empty(cls, judge: str, references: int) -> "Reading":
        return cls([Measurement(judge=judge)] * references, Measurement(judge=judge))

    def plus(self, more: "Reading") -> "Reading":
        references = [ours.plus(theirs) for ours, theirs in zip(self.references, more.references, strict=True)]
        return Reading(references, self.blank.plus(more.blank))

    @cached_property
    def reference(self) -> Measurement:
        """The references as one."""
        return pooled(self.references)

    @property
    def unit(self) -> float:
        return unit_of(np.array([self.blank.log_odds[anchor] for anchor in ANCHORS]))


class Round(NamedTuple):
    references: list[Questions]
    blank: Questions


class OpenQuestion(NamedTuple):
    axis: str
    knob: str | None
    text: str


class KnobInReference:
    """One knob as far as the reading goes. A property can be used once the round that it needs has been answered."""

    def __init__(self, axis: str, knob: str, asked: KnobQuestion, reading: Reading, match: Match) -> None:
        self.axis, self.knob, self.reading, self.is_open = axis, knob, reading, asked.open
        self.topic = topic(axis, knob)
        self.may_be_absent = "" in asked.options
        self.is_a_list_of_looks = match == "style" and knob in WHOLE_LOOK and not (asked.open or self.may_be_absent)
        self.captions = {option: caption(self.topic, option) for option in asked.options if option}

    @cached_property
    def candidates(self) -> list[str]:
        """After the first round."""
        options = list(self.captions)
        return [options[index] for index in _best(self._matches(self.reading.reference, options), CANDIDATES)]

    @cached_property
    def claims(self) -> list[str]:
        return [claim(self.topic, option) for option in self.candidates]

    @cached_property
    def trust(self) -> float:
        """After the second round, as are the rest."""
        return self._trust_in(self._votes(self.reading.reference))

    @cached_property
    def shortlist(self) -> Evidence:
        """The likeliest options with their evidence. The empty option is never asked about, and always there."""
        evidence = self.evidence_in(self.reading.reference)
        best = _best(np.array([evidence[option] for option in self.candidates]), SHORTLIST)
        likeliest = {self.candidates[index]: evidence[self.candidates[index]] for index in best}
        return likeliest | {"": ABSENT} if self.may_be_absent else likeliest

    @cached_property
    def fit(self) -> float:
        return 1 if self.may_be_absent else fit_of(self.shortlist)

    def evidence_in(self, reference: Measurement) -> Evidence:
        votes = self._votes(reference)
        values = self._trust_in(votes) * votes + EMBEDDING_SCALE * self._matches(reference, self.candidates)
        evidence = dict(zip(self.candidates, values.tolist(), strict=True))
        return evidence | {"": ABSENT} if self.may_be_absent else evidence

    def _trust_in(self, votes: Vector) -> float:
        if self.is_a_list_of_looks:  # The embedding is the better witness of those.
            return LEAST_TRUST
        return max(trust_in(votes), TRUST_IN_WORDINGS if self.is_open else 0)

    def _votes(self, reference: Measurement) -> Vector:
        seen, blank = reference.log_odds, self.reading.blank.log_odds
        votes: Vector = np.array([seen[claim] - BIAS_SHARE * blank[claim] for claim in self.claims])
        return votes / self.reading.unit

    def _matches(self, reference: Measurement, options: list[str]) -> Vector:
        seen, blank = reference.matches, self.reading.blank.matches
        return np.array([seen[text] - BIAS_SHARE * blank[text] for text in map(self.captions.__getitem__, options)])


def knobs_in(rubric: Rubric, reading: Reading) -> list[KnobInReference]:
    knobs = []
    for name, axis in rubric.axes.items():
        for knob, asked in axis.knobs.items():
            if any(asked.options):
                knobs.append(KnobInReference(name, knob, asked, reading, rubric.match))
    return knobs


def next_round(rubric: Rubric, reading: Reading) -> Round | None:
    """What the reading lacks next, or None once it is whole."""
    for of_each, of_blank in _rounds(rubric, reading):
        missing = Round([reference.lacks(of_each) for reference in reading.references], reading.blank.lacks(of_blank))
        if missing.blank or any(missing.references):
            return missing
    return None


def open_questions(rubric: Rubric, doubted: list[KnobInReference]) -> list[OpenQuestion]:
    """For axes without options, and for those knobs on which perhaps no option fits."""
    doubted_names = {knob.knob for knob in doubted}
    questions = []
    for name, axis in rubric.axes.items():
        if axis.question or not (axis.knobs or name == LIKENESS):
            questions.append(OpenQuestion(name, None, open_question(topic(name), axis.question)))
        for knob, asked in axis.knobs.items():
            if knob in doubted_names or not any(asked.options):
                questions.append(OpenQuestion(name, knob, open_question(topic(name, knob))))
    return questions


def _rounds(rubric: Rubric, reading: Reading) -> Iterator[tuple[Questions, Questions]]:
    """What is asked of each reference, and of the grey picture."""
    knobs = knobs_in(rubric, reading)
    captions = [text for knob in knobs for text in knob.captions.values()]
    yield Questions(matches=captions, features=True), Questions(matches=captions)

    claims = [claim for knob in knobs for claim in knob.claims]
    sure_to_be_asked = [question.text for question in open_questions(rubric, [])]
    yield Questions(claims=claims, open=sure_to_be_asked), Questions(claims=[*ANCHORS, *claims])

    doubted = [knob for knob in knobs if knob.fit < 1]
    shortlisted = [knob.captions[option] for knob in knobs for option in knob.shortlist if option]
    questions = [question.text for question in open_questions(rubric, doubted)]
    yield Questions(open=questions), Questions(meanings=shortlisted)

    said = [(question, phrase) for question in questions for phrase in phrases_for(question, reading.references)]
    yield Questions(descriptions=said), Questions()


def _best(values: Vector, count: int) -> list[int]:
    """The positions of the highest values, in the order of the list."""
    return sorted(np.argsort(-values, kind="stable")[:count].tolist())
